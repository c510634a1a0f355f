/* Parquet and Arrow IPC files as a frame. A batch is a row group, and a window has enough of them to keep the
 * threads busy, each of which decodes one field of one group. The next window is decoded while this one is
 * read. Fields are matched by name among the files. */
#include <pthread.h>

#include "base/memory.h"
#include "base/system.h"
#include "io/arrow/frame.h"
#include "io/arrow/partitions.h"
#include "io/plugins/plugins.h"

enum { THREAD_ROWS = 1 << 18, MOST_GROUPS = 1 << 8, LEAST_ROW_BYTES = 8 };

typedef struct row_group {
    int32_t part, number;
    int64_t rows, first_line;
} row_group;

typedef struct decoded {
    arrow_schema type;
    arrow_array cells;
} decoded;

typedef struct window_batch {
    row_group group;
    partition partitions[MOST_PARTITIONS];
    int32_t partition_count;
} window_batch;

typedef struct window {
    window_batch *groups;
    frame_batch *batches;
    frame_column *columns; /* a task for each */
    decoded *arrays;       /* likewise */
    int64_t count, rows, tasks, claimed;
    sparsum_error fault; /* the first in the files */
    int64_t failed_task;
} window;

typedef struct file_source {
    const arrow_plugin *plugin;
    arrow_file **files;
    int32_t file_count;
    row_group *groups; /* that have rows */
    int64_t group_count, next_group;
    const char **stored_names;             /* of the frame's fields */
    partition partitions[MOST_PARTITIONS]; /* of the first file */

    window current, next;
    const bool *wanted;
    pthread_mutex_t lock; /* over the next window's fault */
} file_source;

static sparsum_status refuse_file(const frame *opened, int32_t part, const arrow_fault *fault,
                                  sparsum_error *error)
{
    const char *path = opened->parts->paths[part];
    if (fault->out_of_memory)
        return fail(error, SPARSUM_NO_MEMORY, "out of memory while reading %s, or the file is damaged", path);
    return fail_at(error, path, 0, "this is no whole %s file, so it may be damaged or cut short: %s",
                   opened->container, fault->text);
}

static bool is_index(const char *name)
{
    return strncmp(name, "__index_level_", strlen("__index_level_")) == 0;
}

/* It is likely at the same place as in the first file. */
static int32_t find_field(const arrow_file *file, const char *name, int32_t likely)
{
    if (likely < file->width && strcmp(file->names[likely], name) == 0)
        return likely;
    for (int32_t at = 0; at < file->width; at++)
        if (strcmp(file->names[at], name) == 0)
            return at;
    return -1;
}

static const partition *find_partition(const partition *all, int32_t count, const char *name)
{
    for (const partition *each = all; each < all + count; each++)
        if (strcmp(each->name, name) == 0)
            return each;
    return NULL;
}

static void add_field(frame *opened, file_source *own, const char *name)
{
    own->stored_names[opened->width] = name;
    opened->names[opened->width++] = is_index(name) ? "" : name;
}

static sparsum_status name_fields(frame *opened, file_source *own, bool with_index)
{
    const arrow_file *first = own->files[0];
    int32_t partitions = find_partitions(opened->parts, 0, own->partitions);
    opened->width = first->width + partitions;
    own->stored_names = memory_new(opened->width, sizeof *own->stored_names, opened->fields.context->error);
    sparsum_status status = frame_reserve_fields(opened);
    opened->width = 0;
    if (status != SPARSUM_OK)
        return status;
    if (with_index && find_field(first, "__index_level_0__", 0) >= 0)
        add_field(opened, own, "__index_level_0__");
    for (int32_t at = 0; at < first->width; at++)
        if (!is_index(first->names[at]))
            add_field(opened, own, first->names[at]);
    for (int32_t at = 0; at < partitions; at++)
        if (find_field(first, own->partitions[at].name, 0) < 0)
            add_field(opened, own, own->partitions[at].name);
    return opened->width > 0 ? SPARSUM_OK
                             : fields_fail(&opened->fields, "there is no data: the file has no fields");
}

static sparsum_status require_same_fields(const frame *opened, const file_source *own, int32_t part)
{
    const arrow_file *file = own->files[part];
    partition partitions[MOST_PARTITIONS];
    int32_t count = find_partitions(opened->parts, part, partitions);
    const char *lacked = NULL;
    const char *added = NULL;
    for (int32_t at = 0; at < opened->width; at++) {
        const char *name = own->stored_names[at];
        lacked = find_field(file, name, at) < 0 && !find_partition(partitions, count, name) ? name : lacked;
    }
    for (int32_t at = 0; at < file->width; at++)
        added = !is_index(file->names[at]) && find_field(own->files[0], file->names[at], at) < 0
                    ? file->names[at]
                    : added;
    return !lacked && !added
               ? SPARSUM_OK
               : fail_at(opened->fields.context->error, opened->parts->paths[part], 0,
                         "files are one table only if they have the same fields, and this one %s %s, unlike "
                         "%s; name only the files of one table",
                         lacked ? "lacks" : "has", phrase_quoted(text_of(lacked ? lacked : added)).text,
                         opened->parts->paths[0]);
}

static sparsum_status list_groups(frame *opened, file_source *own, int32_t part)
{
    const arrow_file *file = own->files[part];
    sparsum_error *error = opened->fields.context->error;
    double most = (double)system_total_memory() / LEAST_ROW_BYTES;
    memory_reserve(&own->groups, own->group_count + file->groups, sizeof *own->groups, error);
    for (int64_t number = 0, line = line_in_part(part, 1);
         number < file->groups && error->status == SPARSUM_OK; line += file->rows[number++]) {
        int64_t rows = file->rows[number];
        if (rows < 0 || (double)opened->rows + (double)rows > most)
            return fail_at(
                error, opened->parts->paths[part], 0,
                "this claims %s rows, and the memory could hold %s at most; the file is damaged or too large",
                phrase_count(rows < 0 || rows > INT64_MAX / 2 ? rows : opened->rows + rows).text,
                phrase_count((int64_t)most).text);
        opened->rows += rows;
        if (rows > 0)
            own->groups[own->group_count++] = (row_group){part, (int32_t)number, rows, line};
    }
    return error->status;
}

static void drop_arrays(window *own)
{
    for (int64_t at = 0; at < own->tasks; at++) {
        decoded *each = &own->arrays[at];
        if (each->cells.release)
            each->cells.release(&each->cells);
        if (each->type.release)
            each->type.release(&each->type);
    }
    own->count = own->rows = own->tasks = own->claimed = 0;
}

static void release_window(window *own)
{
    drop_arrays(own);
    memory_free(own->groups);
    memory_free(own->batches);
    memory_free(own->columns);
    memory_free(own->arrays);
}

static void decode_field(const frame *opened, const window_batch *batch, int32_t field, decoded *to,
                         frame_column *column, sparsum_error *error)
{
    const file_source *own = opened->source;
    const row_group *group = &batch->group;
    const arrow_file *file = own->files[group->part];
    int32_t stored = find_field(file, own->stored_names[field], field);
    arrow_fault fault;
    if (stored < 0) {
        const partition *found =
            find_partition(batch->partitions, batch->partition_count, own->stored_names[field]);
        *column = (frame_column){{.kind = CELL_TEXT, .bytes = 4}, &found->array, .constant = true};
    } else if (!own->plugin->read(file, group->number, stored, group->rows, &to->type, &to->cells, &fault))
        refuse_file(opened, group->part, &fault, error);
    else if (strcmp(to->type.format, "+L") == 0)
        *column =
            (frame_column){cell_type_of(to->type.children[0]), to->cells.children[0], .lists = &to->cells};
    else
        *column = (frame_column){cell_type_of(&to->type), .array = &to->cells};
}

static void do_task(frame *opened, int64_t task)
{
    file_source *own = opened->source;
    window *next = &own->next;
    int32_t field = (int32_t)(task % opened->width);
    sparsum_error error;
    error_clear(&error);
    next->columns[task] = (frame_column){.type.kind = CELL_NULL};
    if ((!own->wanted || (field < SAMPLE_FIELDS && own->wanted[field])) &&
        !context_cancelled(opened->fields.context))
        decode_field(opened, &next->groups[task / opened->width], field, &next->arrays[task],
                     &next->columns[task], &error);
    if (error.status == SPARSUM_OK)
        return;
    pthread_mutex_lock(&own->lock);
    if (next->fault.status == SPARSUM_OK || task < next->failed_task) {
        next->fault = error;
        next->failed_task = task;
    }
    pthread_mutex_unlock(&own->lock);
}

static task_range claim_tasks(frame *opened, int64_t rows)
{
    file_source *own = opened->source;
    window *next = &own->next;
    task_range claimed = {
        next->claimed,
        smaller(next->tasks,
                next->claimed + divide_up(next->count * rows, larger(own->current.rows, 1)) * opened->width)};
    next->claimed = claimed.end;
    return claimed;
}

/* Takes groups until it has `rows`, and for a sample no more of them than that. */
static void plan_window(const frame *opened, file_source *own, int64_t rows, bool is_sample)
{
    sparsum_error *error = opened->fields.context->error;
    window *next = &own->next;
    drop_arrays(next);
    int64_t count = 0;
    for (; next->rows < rows && count < MOST_GROUPS && own->next_group < own->group_count; count++) {
        if (memory_reserve(&next->groups, count + 1, sizeof *next->groups, error) != SPARSUM_OK)
            break;
        row_group *group = &next->groups[count].group;
        *group = own->groups[own->next_group++];
        group->rows = is_sample ? smaller(group->rows, rows - next->rows) : group->rows;
        next->rows += group->rows;
    }
    memory_reserve(&next->batches, count, sizeof *next->batches, error);
    memory_reserve(&next->columns, count * opened->width, sizeof *next->columns, error);
    if (memory_reserve(&next->arrays, count * opened->width, sizeof *next->arrays, error) != SPARSUM_OK)
        return;
    for (int64_t at = 0; at < count; at++) {
        window_batch *batch = &next->groups[at];
        batch->partition_count = find_partitions(opened->parts, batch->group.part, batch->partitions);
        next->batches[at] =
            (frame_batch){batch->group.rows, batch->group.first_line, next->columns + at * opened->width};
    }
    next->count = count;
    next->tasks = count * opened->width;
}

static bool enter_window(frame *opened, file_source *own)
{
    sparsum_context *context = opened->fields.context;
    window last = own->current;
    drop_arrays(&last);
    PARALLEL_FOR(context_threads(context, own->next.tasks - own->next.claimed, 1), schedule(dynamic))
    for (int64_t task = own->next.claimed; task < own->next.tasks; task++)
        do_task(opened, task);
    error_pass_on(context->error, &own->next.fault, NULL, 0);
    own->current = own->next;
    own->next = last;
    opened->batches = own->current.batches;
    opened->batch_count = context_check(context) == SPARSUM_OK ? own->current.count : 0;
    return opened->batch_count > 0;
}

static bool advance(frame *opened, const bool *wanted)
{
    file_source *own = opened->source;
    int64_t rows = (int64_t)THREAD_ROWS * opened->fields.context->threads;
    own->wanted = wanted;
    if (own->next_group == 0)
        plan_window(opened, own, rows, false);
    bool any = enter_window(opened, own);
    plan_window(opened, own, rows, false);
    return any && context_ok(opened->fields.context);
}

static void release(void *state)
{
    file_source *own = state;
    release_window(&own->current);
    release_window(&own->next);
    for (int32_t at = 0; at < own->file_count; at++)
        own->plugin->close(own->files[at]);
    if (own->plugin)
        own->plugin->return_memory();
    pthread_mutex_destroy(&own->lock);
    memory_free((const void *)own->files);
    memory_free(own->groups);
    memory_free((const void *)own->stored_names);
}

static sparsum_status open_part(frame *opened, file_source *own, const frame_files_request *request,
                                int32_t part)
{
    sparsum_context *context = opened->fields.context;
    arrow_fault fault;
    own->files[part] = own->plugin->open(opened->parts->paths[part], request->parquet, &fault);
    if (!own->files[part])
        return refuse_file(opened, part, &fault, context->error);
    own->file_count++;
    return UNTIL_FAILURE(part == 0 ? name_fields(opened, own, request->with_index)
                                   : require_same_fields(opened, own, part),
                         list_groups(opened, own, part), context_check(context));
}

sparsum_status frame_open_files(sparsum_context *context, const frame_files_request *request, frame *opened)
{
    *opened = (frame){.fields = {context, request->name, .named = true, .in_frame = true},
                      .parts = request->parts,
                      .container = request->parquet ? "Parquet" : "Arrow",
                      .advance = advance,
                      .claim_tasks = claim_tasks,
                      .do_task = do_task,
                      .release = release};
    file_source *own = opened->source = memory_new(1, sizeof *own, context->error);
    if (!own)
        return context_status(context);
    pthread_mutex_init(&own->lock, NULL);
    own->plugin = load_arrow(request->name, context->error);
    own->files = memory_new(request->parts->count, sizeof(arrow_file *), context->error);
    for (int32_t part = 0; own->files && part < request->parts->count; part++)
        if (open_part(opened, own, request, part) != SPARSUM_OK)
            break;
    if (opened->rows == 0)
        fields_fail(&opened->fields, "there is no data: the table has no rows");
    plan_window(opened, own, SAMPLE_LINES, true);
    if (!enter_window(opened, own))
        return context_status(context);
    own->next_group = 0;
    for (int32_t at = 0; at < opened->width; at++)
        for (int64_t batch = opened->batch_count - 1; batch >= 0; batch--) {
            cell_type type = opened->batches[batch].columns[at].type;
            opened->types[at] =
                type.kind != CELL_NULL || batch + 1 == opened->batch_count ? type : opened->types[at];
        }
    return frame_describe(opened, request->dates);
}
