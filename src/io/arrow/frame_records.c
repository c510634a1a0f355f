/* A filter marks the rows that count; then a thread for each role reads its field. Ids are looked up by the
 * bytes that the array stores, in batches whose slots are prefetched, and only the distinct ones become text.
 */
#include "io/arrow/frame_records.h"

#include <math.h>

#include "base/memory.h"
#include "io/schema/filter.h"
#include "io/schema/problems.h"
#include "io/text/numbers.h"
#include "io/text/times.h"

enum { BATCH = 64, THREAD_ROWS = 1 << 14, ROUND_ROWS = 1 << 21 };

/* How far the reading of one role has come. */
typedef struct role_reader {
    frame_row row;
    int64_t record;
    sparsum_ids *stored; /* the ids as the array stores them */
    int32_t *numbers;    /* for each of those, its number as text */
    unsigned marks;
    int64_t marked_line;
    sparsum_error error;
} role_reader;

typedef struct frame_reader {
    sparsum_context *context;
    const frame *opened;
    sparsum_table *table;
    schema roles;
    record_filter filter;
    other_readings ways_out;
    bool *skipped; /* by row; NULL if none is */
    role_reader of[ROLES];
} frame_reader;

static bool is_skipped(const frame_reader *job, const frame_row *row)
{
    cell_room room;
    const record_filter *filter = &job->filter;
    for (const condition *test = filter->conditions; test < filter->conditions + filter->count; test++)
        if (!condition_holds(test, frame_text(job->opened, row, test->position, &room)))
            return true;
    for (role which = 0; which < ROLES && filter->skip_missing; which++) {
        int32_t position = job->roles.position[which];
        if (position >= 0 &&
            (has_number(&job->opened->types[position])
                 ? !frame_cell(job->opened, row, position).array
                 : filter_skips(filter, which, frame_text(job->opened, row, position, &room))))
            return true;
    }
    return false;
}

static sparsum_status choose_rows(frame_reader *job)
{
    sparsum_context *context = job->context;
    records *all = &job->table->records;
    all->count = job->opened->rows;
    if (!job->filter.skip_missing && job->filter.count == 0)
        return records_mark(all, (line_mark){0, 1}, context->error);
    job->skipped = memory_new(all->count, sizeof *job->skipped, context->error);
    all->count = 0;
    for (frame_row row = {0}; context_ok(context) && frame_next_row(job->opened, &row);) {
        job->skipped[row.line - 1] = is_skipped(job, &row);
        if (!job->skipped[row.line - 1])
            records_mark(all, (line_mark){all->count++, row.line}, context->error);
        if (row.line % ROUND_ROWS == 0)
            context_progress(context, "reading", 0);
    }
    job->table->summary.skipped = job->opened->rows - all->count;
    return context_status(context);
}

/* There must be one. */
static arrow_cell next_cell(const frame_reader *job, role which, frame_row *row)
{
    while (frame_next_row(job->opened, row) && job->skipped && job->skipped[row->line - 1])
        ;
    return frame_cell(job->opened, row, job->roles.position[which]);
}

static sparsum_status refuse_cell(const frame_reader *job, role_reader *own, const char *cause)
{
    return fail_at(&own->error, job->table->name, own->row.line, "%s", cause);
}

/* Different bytes can be one id, as 0.0 and -0.0 are. */
static sparsum_status add_id(const frame_reader *job, role_reader *own, role which, const id_key *key,
                             arrow_cell cell, int32_t *stored)
{
    cell_room room;
    sparsum_ids *ids = job->table->ids[which];
    sparsum_status status = ids_add_key(own->stored, key, stored, &own->error);
    if (status != SPARSUM_OK || own->stored == ids)
        return status;
    status = memory_reserve(&own->numbers, *stored + 1LL, sizeof *own->numbers, &own->error);
    sparsum_text text = cell_text(&job->opened->types[job->roles.position[which]], cell, &room);
    return status == SPARSUM_OK ? ids_add(ids, text, &own->numbers[*stored], &own->error) : status;
}

static sparsum_status read_ids(const frame_reader *job, role_reader *own, role which, int count)
{
    const cell_type *type = &job->opened->types[job->roles.position[which]];
    arrow_cell cells[BATCH];
    id_key keys[BATCH];
    char padded[BATCH][ID_SLACK]; /* an array has no slack after its last id */
    for (int at = 0; at < count; at++) {
        cells[at] = next_cell(job, which, &own->row);
        sparsum_text id = cells[at].array ? cell_bytes(type, cells[at]) : text_of("");
        if (id.length == 0 || id.length > SPARSUM_MAX_ID_BYTES)
            return refuse_cell(job, own,
                               id.length ? "an id is over the limit of 4,096 bytes"
                                         : missing_problem(which, id).text);
        if (id.length == 8)
            id.data = memcpy(padded[at], id.data, 8);
        else if (id.length < ID_SLACK)
            id.data = memcpy(padded[at], id.data, id.length);
        keys[at] = id_key_of(id.data, id.length);
        ids_prefetch_slot(own->stored, &keys[at]);
    }
    for (int at = 0; at < count && own->stored->longest > ID_INLINE_BYTES; at++)
        ids_prefetch_bytes(own->stored, &keys[at]);
    for (int at = 0; at < count; at++) {
        int32_t stored = ids_find_key(own->stored, &keys[at]);
        if (stored < 0 && add_id(job, own, which, &keys[at], cells[at], &stored) != SPARSUM_OK)
            return own->error.status;
        job->table->records.numbers[which][own->record + at] = own->numbers ? own->numbers[stored] : stored;
    }
    return SPARSUM_OK;
}

static sparsum_status read_number(const frame_reader *job, role_reader *own, role which, int64_t record)
{
    const cell_type *type = &job->opened->types[job->roles.position[which]];
    records *all = &job->table->records;
    arrow_cell cell = next_cell(job, which, &own->row);
    cell_room room;
    unsigned before = own->marks;
    double number = NAN;
    bool read = cell.array && has_number(type) && isfinite(number = cell_number(type, cell));
    if (cell.array && !has_number(type)) {
        sparsum_text text = text_trimmed(cell_bytes(type, cell));
        read = which == ROLE_VALUE ? parse_value(text, &own->marks, &number)
                                   : parse_time(text, job->roles.dates, &number);
    }
    if (read && which == ROLE_TIME)
        all->times[record] = number;
    else if (!read || !narrow_to_float(number, &all->values[record])) {
        sparsum_text text = text_trimmed(cell_text(type, cell, &room));
        return refuse_cell(job, own,
                           which == ROLE_TIME ? time_problem(text, &job->ways_out).text
                                              : value_problem(text, before, &job->ways_out).text);
    }
    if (!((own->marks ^ before) & (MARK_POINT | MARK_COMMA)))
        return SPARSUM_OK;
    own->marked_line = own->row.line;
    return marks_conflict(own->marks) ? refuse_cell(job, own, marks_conflict(own->marks)) : SPARSUM_OK;
}

/* Works on a copy, as the readers of other roles lie on the same cache lines. */
static void read_role(frame_reader *job, role which, int64_t end)
{
    role_reader own = job->of[which];
    while (own.record < end && own.error.status == SPARSUM_OK) {
        int count = which >= ROLE_VALUE ? 1 : (int)smaller(BATCH, end - own.record);
        if (which >= ROLE_VALUE)
            read_number(job, &own, which, own.record);
        else
            read_ids(job, &own, which, count);
        own.record += count;
    }
    job->of[which] = own;
}

/* Of several faults, the first in the frame is told. */
static void read_round(frame_reader *job, int64_t end)
{
    int threads = (int)smaller(ROLES, context_threads(job->context, job->opened->rows, THREAD_ROWS));
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int which = 0; which < ROLES; which++)
        if (job->roles.position[which] >= 0)
            read_role(job, (role)which, end);
    const role_reader *failed = NULL;
    for (const role_reader *own = job->of; own < job->of + ROLES; own++)
        if (own->error.status != SPARSUM_OK && (!failed || own->error.line < failed->error.line))
            failed = own;
    if (failed)
        error_pass_on(job->context->error, &failed->error, NULL, 0);
    context_progress(job->context, "reading", (double)end / (double)job->table->records.count);
}

static sparsum_status start_reading(frame_reader *job, const sparsum_read_options *options)
{
    static const char *const PLURALS[ROLES] = {"row ids", "column ids", "values", "times"};
    const field_list *fields = &job->opened->fields;
    const int32_t *position = job->roles.position;
    sparsum_error *error = job->context->error;
    if (schema_resolve(fields, options, &job->roles) != SPARSUM_OK)
        return error->status;
    filter_make(fields, &job->roles, options, &job->filter);
    for (role which = 0; which < ROLES; which++)
        frame_require_readable(job->opened, position[which], PLURALS[which]);
    for (role which = ROLE_ROW; which <= ROLE_COLUMN; which++) {
        if (ids_new(&job->table->ids[which], error) != SPARSUM_OK)
            return error->status;
        if (has_number(&job->opened->types[position[which]]))
            ids_new(&job->of[which].stored, error);
        else
            job->of[which].stored = ids_share(job->table->ids[which]);
    }
    job->ways_out = other_readings_of(fields, &job->roles);
    job->of[ROLE_VALUE].marks = marks_for(options->decimal);
    job->table->kinds = job->roles.kinds;
    job->table->values_are = job->roles.values_are;
    schema_describe(fields, &job->roles, job->table->layout, sizeof job->table->layout);
    return records_reserve(&job->table->records, job->opened->rows, position[ROLE_VALUE] >= 0,
                           position[ROLE_TIME] >= 0, error);
}

void read_frame_records(sparsum_context *context, const frame *opened, const sparsum_read_options *options,
                        sparsum_table *table)
{
    frame_reader job = {context, opened, .table = table};
    table->summary.format = "table";
    if (start_reading(&job, options) == SPARSUM_OK)
        choose_rows(&job);
    for (int64_t done = 0; done < table->records.count && context_ok(context); done += ROUND_ROWS)
        read_round(&job, smaller(done + ROUND_ROWS, table->records.count));
    const char *ambiguity = marks_ambiguity(job.of[ROLE_VALUE].marks, false);
    if (ambiguity)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, job.of[ROLE_VALUE].marked_line, "%s",
                  ambiguity);
    if (context_ok(context)) {
        refuse_empty_choice(table, &job.filter, context->error);
        refuse_keys_as_rows(table, &job.roles, &job.ways_out, context->error);
        refuse_null_ids(context, table);
    }
    for (role which = ROLE_ROW; which <= ROLE_COLUMN; which++) {
        ids_free(job.of[which].stored);
        memory_free(job.of[which].numbers);
    }
    memory_free(job.skipped);
}
