/* Parquet and Arrow IPC files as a frame. A batch is a row group, and a window has enough of them to keep the
 * threads busy, each of which decodes one field of one group. The next window is decoded while this one is
 * read. Fields are matched by name among the files. */
#include <jansson.h>
#include <pthread.h>

#include "base/memory.h"
#include "base/system.h"
#include "io/arrow/frame.h"
#include "io/arrow/partitions.h"
#include "io/plugins/plugins.h"
#include "table/ranks/slices.h"

enum { THREAD_ROWS = 1 << 18, SLICE_ROWS = 1 << 16, MOST_GROUPS = 1 << 8, LEAST_ROW_BYTES = 8 };

static const arrow_array NO_CELLS = {0};

typedef struct row_group {
    int32_t part, number;
    int64_t rows, first_line;
    int64_t passed_rows;
    bool ends_slice;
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
    frame_column *columns;
    decoded *arrays; /* like the columns */
    int64_t count, rows, array_count;
    int64_t tasks, claimed; /* each decodes some fields of a group */
    sparsum_error fault;    /* the first in the files */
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
    int32_t *wanted; /* the fields to decode */
    int32_t wanted_count, task_fields;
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

static bool is_added(const frame *opened, const file_source *own, int32_t indices, const char *name)
{
    for (int32_t at = 0; at < indices && at < opened->width; at++)
        if (strcmp(own->stored_names[at], name) == 0)
            return true;
    return false;
}

static void add_index(frame *opened, file_source *own, frame_index wanted)
{
    const arrow_file *first = own->files[0];
    json_t *note = json_loads(first->pandas, 0, NULL);
    const json_t *levels = json_object_get(note, "index_columns");
    for (size_t level = 0; level < json_array_size(levels); level++) {
        const char *name = json_string_value(json_array_get(levels, level));
        int32_t at = name && !is_added(opened, own, opened->width, name) ? find_field(first, name, 0) : -1;
        if (at >= 0 && (!is_index(name) || (wanted != INDEX_IF_NAMED && level == 0)))
            add_field(opened, own, first->names[at]);
    }
    if (wanted == INDEX_WITHOUT_NAME && opened->width == 1 && json_array_size(levels) == 1)
        opened->names[0] = "";
    json_decref(note);
}

static sparsum_status name_fields(frame *opened, file_source *own, frame_index index)
{
    const arrow_file *first = own->files[0];
    int32_t partitions = find_partitions(opened->parts, 0, own->partitions);
    opened->width = first->width + partitions;
    own->stored_names = memory_new(opened->width, sizeof *own->stored_names, opened->fields.context->error);
    own->wanted = memory_new(opened->width, sizeof *own->wanted, opened->fields.context->error);
    sparsum_status status = frame_reserve_fields(opened);
    opened->width = 0;
    if (status != SPARSUM_OK)
        return status;
    add_index(opened, own, index);
    int32_t indices = opened->width;
    for (int32_t at = 0; at < first->width; at++)
        if (!is_index(first->names[at]) && !is_added(opened, own, indices, first->names[at]))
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
                         "%s; name only the files of one table, or for records pick the fields with " OPT(columns), lacked ? "lacks" : "has",
                             phrase_quoted(text_of(lacked ? lacked : added)).text, opened->parts->paths[0]);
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
            own->groups[own->group_count++] = (row_group){part, (int32_t)number, rows, .first_line = line};
    }
    return error->status;
}

static void drop_arrays(window *own)
{
    for (int64_t at = 0; at < own->array_count; at++) {
        decoded *each = &own->arrays[at];
        if (each->cells.release)
            each->cells.release(&each->cells);
        if (each->type.release)
            each->type.release(&each->type);
    }
    own->count = own->rows = own->array_count = own->tasks = own->claimed = 0;
}

static void release_window(window *own)
{
    drop_arrays(own);
    memory_free(own->groups);
    memory_free(own->batches);
    memory_free(own->columns);
    memory_free(own->arrays);
}

static frame_column column_of(const decoded *own)
{
    return strcmp(own->type.format, "+L") == 0
               ? (frame_column){cell_type_of(own->type.children[0]), own->cells.children[0],
                                .lists = &own->cells}
               : (frame_column){cell_type_of(&own->type), .array = &own->cells};
}

/* A field that the file lacks stays null. */
static void decode_fields(const frame *opened, int64_t group, const int32_t *fields, int32_t count,
                          sparsum_error *error)
{
    const file_source *own = opened->source;
    const window_batch *batch = &own->next.groups[group];
    const arrow_file *file = own->files[batch->group.part];
    frame_column *columns = own->next.columns + group * opened->width;
    decoded *arrays = own->next.arrays + group * opened->width;
    arrow_wish *wishes = memory_new(count, sizeof *wishes, error);
    int32_t stored = 0;
    for (const int32_t *field = fields; wishes && field < fields + count; field++) {
        const char *name = own->stored_names[*field];
        wishes[stored] =
            (arrow_wish){find_field(file, name, *field), &arrays[*field].type, &arrays[*field].cells};
        const partition *found = find_partition(batch->partitions, batch->partition_count, name);
        if (wishes[stored].field >= 0)
            stored++;
        else if (found)
            columns[*field] =
                (frame_column){{.kind = CELL_TEXT, .bytes = 4}, &found->array, .constant = true};
    }
    arrow_fault fault;
    if (wishes && !own->plugin->read(file, batch->group.number, batch->group.rows, wishes, stored, &fault))
        refuse_file(opened, batch->group.part, &fault, error);
    for (const int32_t *field = fields; field < fields + count; field++)
        if (arrays[*field].cells.release)
            columns[*field] = column_of(&arrays[*field]);
    memory_free(wishes);
}

static int64_t tasks_a_group(const file_source *own)
{
    return divide_up(own->wanted_count, own->task_fields);
}

/* A task has a cost for each field of the file, so those of a wide one take several. */
static void want_fields(const frame *opened, file_source *own, const bool *wanted, int32_t width)
{
    own->wanted_count = 0;
    for (int32_t at = 0; at < width; at++)
        if (!wanted || (at < SAMPLE_FIELDS && wanted[at]))
            own->wanted[own->wanted_count++] = at;
    own->task_fields = (int32_t)larger(own->wanted_count / (2 * opened->fields.context->threads + ROLES), 1);
}

static void do_task(frame *opened, int64_t task)
{
    file_source *own = opened->source;
    window *next = &own->next;
    int64_t first = task % tasks_a_group(own) * own->task_fields;
    sparsum_error error;
    error_clear(&error);
    if (!context_cancelled(opened->fields.context))
        decode_fields(opened, task / tasks_a_group(own), own->wanted + first,
                      (int32_t)smaller(own->task_fields, own->wanted_count - first), &error);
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
        smaller(next->tasks, next->claimed + divide_up(next->count * rows, larger(own->current.rows, 1)) *
                                                 tasks_a_group(own))};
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
            (frame_batch){batch->group.rows, batch->group.first_line, next->columns + at * opened->width,
                          batch->group.passed_rows, batch->group.ends_slice};
    }
    next->count = count;
    next->tasks = count * tasks_a_group(own);
    for (; next->array_count < count * opened->width; next->array_count++)
        next->columns[next->array_count] = (frame_column){{.kind = CELL_NULL}, .array = &NO_CELLS};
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
    if (own->next_group == 0) {
        want_fields(opened, own, wanted, opened->width);
        plan_window(opened, own, rows, false);
    }
    bool any = enter_window(opened, own);
    plan_window(opened, own, rows, false);
    return any && context_ok(opened->fields.context);
}

static int64_t keep_own_slices(frame *opened)
{
    file_source *own = opened->source;
    const sparsum_context *context = opened->fields.context;
    int64_t slices = 0;
    int64_t kept = 0;
    for (int64_t at = 0, rows = 0, passed = 0; at < own->group_count; at++) {
        row_group group = own->groups[at];
        bool is_own = slices % context->ranks == context->rank;
        group.passed_rows = passed;
        group.ends_slice = rows + group.rows >= SLICE_ROWS || at + 1 == own->group_count;
        if (is_own)
            own->groups[kept++] = group;
        passed = is_own ? 0 : passed + group.rows;
        rows = group.ends_slice ? 0 : rows + group.rows;
        slices += group.ends_slice;
    }
    own->group_count = kept;
    return divide_up(slices, context->ranks);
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
    memory_free(own->wanted);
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
    struct stat file = {0};
    stat(opened->parts->paths[part], &file);
    opened->stamp = stamp_file(opened->stamp, &file);
    return UNTIL_FAILURE(part == 0                    ? name_fields(opened, own, request->index)
                         : request->fields_are_picked ? SPARSUM_OK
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
                      .release = release,
                      .keep_own_slices = keep_own_slices};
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
    if (!context_ok(context))
        return context_status(context);
    want_fields(opened, own, NULL, (int32_t)smaller(opened->width, SAMPLE_FIELDS));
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
