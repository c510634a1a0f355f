/* In each round, a filter lists the rows that count; then a thread for each role reads its field. */
#include "io/arrow/frame_records.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "dist/communicator.h"
#include "io/arrow/frame_ids.h"
#include "io/schema/filter.h"
#include "io/schema/preview.h"
#include "io/schema/problems.h"
#include "io/text/numbers.h"
#include "io/text/times.h"
#include "table/ranks/hash_partition.h"
#include "table/ranks/slices.h"

enum { THREAD_ROWS = 1 << 14, ROUND_ROWS = 1 << 21 };

typedef struct role_reader {
    _Alignas(64) id_numbering numbering; /* apart from the cache lines of the other roles */
    unsigned marks;
    int64_t marked_line;
    int64_t failed; /* the round's record that `error` is about */
    sparsum_error error;
} role_reader;

typedef struct frame_reader {
    role_reader of[ROLES];
    sparsum_context *context;
    frame *opened;
    sparsum_table *table;
    schema roles; /* without a row id, each row is its own */
    record_filter filter;
    other_readings ways_out;
    slice_exchange *slices; /* or NULL; with them, `table` is their own */
    int64_t slices_left;
    marks_found joined_marks;

    /* The round. */
    const frame_batch *batch;
    int64_t first_row, count;
    bool picked;          /* or else its records are the rows from the first on */
    int64_t *rows;        /* of each record, from the first */
    int64_t *items;       /* likewise in the lists, from 0 */
    int64_t earlier_rows; /* in the batches before */
} frame_reader;

static const char *const PLURALS[ROLES] = {"row ids", "column ids", "values", "times"};

static const frame_column *column_of(const frame_reader *job, role which)
{
    return &job->batch->columns[job->roles.position[which]];
}

static int64_t row_of(const frame_reader *job, int64_t record)
{
    return job->first_row + (job->picked ? job->rows[record] : record);
}

static bool is_missing(const frame_reader *job, role which, int64_t at)
{
    cell_room room;
    const frame_column *column = column_of(job, which);
    arrow_cell cell = column_cell(column, at);
    return has_number(&column->type)
               ? !cell.array
               : filter_skips(&job->filter, which, cell_text(&column->type, cell, &room));
}

static bool is_skipped(const frame_reader *job, int64_t row)
{
    cell_room room;
    const record_filter *filter = &job->filter;
    for (const condition *test = filter->conditions; test < filter->conditions + filter->count; test++)
        if (!condition_holds(test, frame_text((frame_row){job->batch, row}, test->position, &room)))
            return true;
    for (role which = 0; which < ROLES && filter->skip_missing; which++)
        if (job->roles.position[which] >= 0 && !column_of(job, which)->lists && is_missing(job, which, row))
            return true;
    return false;
}

/* A basket's records have no lines, as each would need a mark. */
static void pick_records(frame_reader *job, int64_t end)
{
    sparsum_error *error = job->context->error;
    const frame_column *items = column_of(job, ROLE_COLUMN);
    records *all = &job->table->records;
    int64_t noted = all->count + all->dropped;
    job->picked = job->filter.skip_missing || job->filter.count > 0 || items->lists;
    job->count = job->picked ? 0 : end - job->first_row;
    if (!job->picked)
        records_mark(all, (line_mark){noted, job->batch->first_line + job->first_row}, error);
    for (int64_t row = job->first_row; job->picked && row < end; row++) {
        int64_t bounds[2] = {row, row + 1};
        if (is_skipped(job, row)) {
            job->table->summary.skipped++;
            continue;
        }
        if (items->lists)
            column_items(items, row, bounds);
        else
            records_mark(all, (line_mark){noted + job->count, job->batch->first_line + row}, error);
        memory_reserve(&job->rows, job->count + bounds[1] - bounds[0], sizeof *job->rows, error);
        if (memory_reserve(&job->items, job->count + bounds[1] - bounds[0], sizeof *job->items, error) !=
            SPARSUM_OK)
            return;
        for (int64_t item = bounds[0]; item < bounds[1]; item++) {
            job->rows[job->count] = row - job->first_row;
            job->items[job->count] = item;
            job->count += !(items->lists && job->filter.skip_missing && is_missing(job, ROLE_COLUMN, item));
        }
    }
}

static sparsum_status refuse_cell(const frame_reader *job, role_reader *own, int64_t record,
                                  const char *cause)
{
    file_line place = frame_locate(job->opened, (frame_row){job->batch, row_of(job, record)});
    own->failed = record;
    return fail_at(&own->error, place.file, place.line, "%s", cause);
}

/* As in a file of baskets, a row's id is its number from 1. */
static void number_rows(const frame_reader *job, role_reader *own, int32_t *numbers)
{
    for (int64_t record = 0; record < job->count; record++) {
        char digits[DIGITS_ROOM];
        int64_t row = row_of(job, record);
        if (record > 0 && row == row_of(job, record - 1))
            numbers[record] = numbers[record - 1];
        else
            ids_add(own->numbering.ids, text_of_integer(digits, job->earlier_rows + row + 1),
                    &numbers[record], &own->error);
    }
}

static void read_ids(const frame_reader *job, role_reader *own, role which)
{
    int32_t *numbers = job->table->records.numbers[which] + job->table->records.count;
    if (job->roles.position[which] < 0) {
        number_rows(job, own, numbers);
        return;
    }
    const frame_column *column = column_of(job, which);
    if (job->first_row == 0)
        numbering_begin(&own->numbering, column, job->opened->rows, &own->error);
    const int64_t *places = column->lists ? job->items : job->picked ? job->rows : NULL;
    int64_t first = column->lists ? 0 : job->first_row;
    for (int64_t done = 0; done < job->count && own->error.status == SPARSUM_OK; done += ID_BATCH) {
        int count = (int)smaller(ID_BATCH, job->count - done);
        int taken = numbering_take(&own->numbering, column, places ? first : first + done,
                                   places ? places + done : NULL, count, numbers + done, &own->error);
        if (taken == count)
            continue;
        cell_room room;
        arrow_cell cell = column_cell(column, first + (places ? places[done + taken] : done + taken));
        sparsum_text id = cell_text(&column->type, cell, &room);
        refuse_cell(job, own, done + taken,
                    id.length ? "an id is over the limit of 4,096 bytes" : missing_problem(which, id).text);
    }
}

/* Text is, and so is a date such as 13022024. */
static bool is_parsed(const frame_reader *job, role which)
{
    const cell_type *type = &column_of(job, which)->type;
    bool year_last = job->roles.dates == SPARSUM_DATES_DMY || job->roles.dates == SPARSUM_DATES_MDY;
    return !has_number(type) || (which == ROLE_TIME && year_last && type->kind < CELL_DURATION);
}

static sparsum_status read_number(const frame_reader *job, role_reader *own, role which, int64_t record)
{
    const frame_column *column = column_of(job, which);
    const cell_type *type = &column->type;
    records *all = &job->table->records;
    arrow_cell cell = column_cell(column, row_of(job, record));
    cell_room room;
    unsigned before = own->marks;
    double number = NAN;
    bool read = cell.array && !is_parsed(job, which) && isfinite(number = cell_number(type, cell));
    if (cell.array && is_parsed(job, which)) {
        sparsum_text text = text_trimmed(cell_text(type, cell, &room));
        read = which == ROLE_VALUE ? parse_value(text, &own->marks, &number)
                                   : parse_time(text, job->roles.dates, &number);
    }
    if (read && which == ROLE_TIME)
        all->times[all->count + record] = number;
    else if (!read || !narrow_to_float(number, &all->values[all->count + record])) {
        sparsum_text text = text_trimmed(cell_text(type, cell, &room));
        return refuse_cell(job, own, record,
                           which == ROLE_TIME ? time_problem(text, &job->ways_out).text
                                              : value_problem(text, before, &job->ways_out).text);
    }
    if (all->exact) {
        sparsum_text text = text_trimmed(cell_text(type, cell, &room));
        if (which == ROLE_VALUE && type->kind == CELL_FLOAT && number == floor(number) && fabs(number) < 1e15)
            text.length = (size_t)(stpcpy(room.bytes + text.length, ".0") - room.bytes); /* as in its CSV */
        all->exact[all->count + record][which == ROLE_TIME] =
            which == ROLE_TIME ? exact_time_in(text, number)
                               : exact_number_in(text, has_number(type) ? 0 : before, number);
    }
    if (!((own->marks ^ before) & (MARK_POINT | MARK_COMMA)))
        return SPARSUM_OK;
    own->marked_line = job->batch->first_line + row_of(job, record);
    return marks_conflict(own->marks) ? refuse_cell(job, own, record, marks_conflict(own->marks))
                                      : SPARSUM_OK;
}

static void read_numbers(const frame_reader *job, role_reader *own, role which)
{
    const frame_column *column = column_of(job, which);
    records *all = &job->table->records;
    for (int64_t done = 0; done < job->count && own->error.status == SPARSUM_OK; done += MOST_NUMBERS) {
        int count = (int)smaller(MOST_NUMBERS, job->count - done);
        double numbers[MOST_NUMBERS];
        if (job->picked || all->exact || is_parsed(job, which) ||
            !cell_numbers(&column->type, column->array, column->offset + job->first_row + done, count,
                          numbers))
            for (int at = 0; at < count && read_number(job, own, which, done + at) == SPARSUM_OK; at++) {
            }
        else if (which == ROLE_TIME)
            memcpy(all->times + all->count + done, numbers, (size_t)count * sizeof *numbers);
        else
            for (int at = 0; at < count; at++)
                all->values[all->count + done + at] = (float)numbers[at];
    }
}

/* Of several faults, the first in the frame is told. */
static void read_round(frame_reader *job, int64_t end)
{
    sparsum_context *context = job->context;
    const int32_t *position = job->roles.position;
    records *all = &job->table->records;
    pick_records(job, end);
    if (records_reserve(all, all->count + job->count, position[ROLE_VALUE] >= 0, position[ROLE_TIME] >= 0,
                        context->error) != SPARSUM_OK)
        return;
    frame *opened = job->opened;
    task_range spare =
        opened->claim_tasks ? opened->claim_tasks(opened, end - job->first_row) : (task_range){0};
    int64_t tasks = ROLES + spare.end - spare.begin;
    PARALLEL_FOR((int)smaller(tasks, context_threads(context, end - job->first_row, THREAD_ROWS)),
                 schedule(dynamic))
    for (int64_t task = 0; task < tasks; task++)
        if (task <= ROLE_COLUMN)
            read_ids(job, &job->of[task], (role)task);
        else if (task >= ROLES)
            opened->do_task(opened, spare.begin + task - ROLES);
        else if (position[task] >= 0)
            read_numbers(job, &job->of[task], (role)task);
    const role_reader *failed = NULL;
    for (const role_reader *own = job->of; own < job->of + ROLES; own++)
        if (own->error.status != SPARSUM_OK && (!failed || own->failed < failed->failed))
            failed = own;
    if (failed)
        error_pass_on(context->error, &failed->error, NULL, 0);
    all->count += job->count;
    if (context_goes_on(context, "reading", (double)(job->earlier_rows + end) / (double)job->opened->rows))
        hash_partition_records(context, job->table);
}

static void require_readable(const frame_reader *job)
{
    for (role which = 0; which < ROLES; which++)
        frame_require_readable(job->opened, job->roles.position[which], which == ROLE_COLUMN, PLURALS[which]);
    for (int32_t at = 0; job->opened->container && at < job->filter.count; at++)
        frame_require_readable(job->opened, job->filter.conditions[at].position, false, "cells to compare");
}

/* The one field of lists, if there are no others or the format is baskets; or -1. */
static int32_t find_baskets(const frame *opened, const sparsum_read_options *options)
{
    int32_t found = -1;
    int32_t count = 0;
    for (int32_t at = 0; opened->batch_count > 0 && at < opened->fields.count; at++)
        if (opened->batches->columns[at].lists && count++ == 0)
            found = at;
    bool asked = options->format && strcmp(options->format, "baskets") == 0;
    if (asked && count != 1 && !options->columns)
        fields_fail(&opened->fields, "baskets need one field of lists, and there are %d; name a field of row "
                                     "ids and one of items with " OPT(columns), count);
    return !options->columns && (asked || opened->width == 1) ? found : -1;
}

static sparsum_status find_roles(frame_reader *job, const sparsum_read_options *options)
{
    const field_list *fields = &job->opened->fields;
    sparsum_table *table = job->table;
    int32_t baskets = find_baskets(job->opened, options);
    if (baskets >= 0) {
        job->roles = (schema){{-1, baskets, -1, -1}, .kinds = IDS_DIFFER};
        snprintf(table->layout, sizeof table->layout,
                 "rows are numbered from 1, and list their columns in %s",
                 field_in_words(fields, baskets).text);
    } else if (context_ok(job->context) && schema_resolve(fields, options, &job->roles) == SPARSUM_OK) {
        job->ways_out = other_readings_of(fields, &job->roles);
        schema_describe(fields, &job->roles, table->layout, sizeof table->layout);
    }
    if (!context_ok(job->context))
        return context_status(job->context);
    filter_make(fields, &job->roles, options, &job->filter);
    if (baskets < 0)
        preview_fill(fields, &job->roles, &job->filter, &job->opened->top, 1, &table->preview);
    require_readable(job);
    bool lists =
        job->opened->batch_count > 0 && job->opened->batches->columns[job->roles.position[ROLE_COLUMN]].lists;
    table->kinds = lists && job->roles.kinds == IDS_MAY_BE_ALIKE ? IDS_MAY_DIFFER : job->roles.kinds;
    table->values_are = job->roles.values_are;
    return context_status(job->context);
}

/* Numbers could count in any unit. */
static void require_times_alike(const frame_reader *job)
{
    int32_t position = job->roles.position[ROLE_TIME];
    const cell_type *first = position < 0 ? NULL : &job->opened->types[position];
    const cell_type *own = first ? &column_of(job, ROLE_TIME)->type : NULL;
    if (first && has_number(first) && has_number(own) &&
        (first->kind == CELL_TIMESTAMP) != (own->kind == CELL_TIMESTAMP))
        error_set(job->context->error, SPARSUM_BAD_DATA,
                  frame_locate(job->opened, (frame_row){job->batch, 0}).file, 0,
                  "%s holds times in some files and plain numbers in others, whose unit is not known; give "
                  "all one type",
                  phrase_quoted(frame_name(job->opened, position)).text);
}

/* Joins the decimal marks of a round's slices, and keeps only the fault that one reader would have met. */
static void compare_slices(frame_reader *job)
{
    sparsum_context *context = job->context;
    role_reader *values = &job->of[ROLE_VALUE];
    struct {
        marks_found marks;
        bool faulty;
    } reports[SPARSUM_MAX_PROCESSES] = {0};
    sparsum_error fault = *context->error;
    reports[context->rank].marks = (marks_found){values->marks, values->marked_line};
    reports[context->rank].faulty = fault.status == SPARSUM_BAD_DATA;
    if (fault.status == SPARSUM_BAD_DATA)
        error_clear(context->error);
    comm_allgather(context, reports, sizeof *reports);
    marks_found *all = &job->joined_marks;
    for (int32_t rank = 0; rank < context->ranks && context_ok(context); rank++) {
        marks_join(all, reports[rank].marks);
        if (marks_conflict(all->kinds))
            same_status(table_fail(context->error, job->table, all->line, "%s", marks_conflict(all->kinds)));
        else if (reports[rank].faulty && rank == context->rank)
            *context->error = fault;
        if (reports[rank].faulty)
            break;
    }
    values->marks = all->kinds;
    values->marked_line = all->line;
}

static void end_slice(frame_reader *job)
{
    compare_slices(job);
    slices_share(job->slices, job->roles.position[ROLE_VALUE] >= 0, job->roles.position[ROLE_TIME] >= 0);
    job->slices_left--;
}

static void read_windows(frame_reader *job)
{
    bool wanted[SAMPLE_FIELDS] = {0};
    for (role which = 0; which < ROLES; which++)
        if (job->roles.position[which] >= 0)
            wanted[job->roles.position[which]] = true;
    for (int32_t at = 0; at < job->filter.count; at++)
        wanted[job->filter.conditions[at].position] = true;
    while (frame_advance(job->opened, wanted)) {
        require_readable(job);
        for (int64_t at = 0; at < job->opened->batch_count;
             job->earlier_rows += job->opened->batches[at++].length) {
            job->batch = &job->opened->batches[at];
            job->earlier_rows += job->batch->passed_rows;
            require_times_alike(job);
            for (job->first_row = 0; job->first_row < job->batch->length && context_ok(job->context);
                 job->first_row += ROUND_ROWS)
                read_round(job, smaller(job->first_row + ROUND_ROWS, job->batch->length));
            if (job->batch->ends_slice && context_ok(job->context))
                end_slice(job);
        }
    }
}

static void read_own_slices(frame_reader *job)
{
    sparsum_table *table = job->table;
    slice_exchange slices;
    slices_open(job->context, table, &slices);
    job->slices = &slices;
    job->slices_left = job->opened->keep_own_slices(job->opened);
    job->table = &slices.own;
    for (role which = ROLE_ROW; which <= ROLE_COLUMN; which++)
        job->of[which].numbering.ids = slices.own.ids[which];
    read_windows(job);
    if (job->slices_left > 0)
        end_slice(job);
    for (role which = ROLE_ROW; which <= ROLE_COLUMN && context_ok(job->context); which++)
        numbering_join_types(job->context, &job->of[which].numbering, table->ids[which]);
    job->table = table;
    job->slices = NULL;
    slices_close(&slices);
}

void read_frame_records(sparsum_context *context, frame *opened, const sparsum_read_options *options,
                        sparsum_table *table)
{
    frame_reader job = {.context = context, .opened = opened, .table = table};
    job.of[ROLE_VALUE].marks = marks_for(options->decimal);
    for (role which = ROLE_ROW; which <= ROLE_COLUMN; which++) {
        ids_new(&table->ids[which], context->error);
        job.of[which].numbering.ids = table->ids[which];
    }
    if (context_ok(context) && find_roles(&job, options) == SPARSUM_OK) {
        int64_t expected = table->partial ? 0 : opened->rows;
        records_reserve(&table->records, expected, job.roles.position[ROLE_VALUE] >= 0,
                        job.roles.position[ROLE_TIME] >= 0, context->error);
        if (ranks_can_slice(context, table, opened->stamp))
            read_own_slices(&job);
        else
            read_windows(&job);
    }
    const char *ambiguity = marks_ambiguity(job.of[ROLE_VALUE].marks, false);
    if (ambiguity)
        same_status(table_fail(context->error, table, job.of[ROLE_VALUE].marked_line, "%s", ambiguity));
    if (context_ok(context)) {
        refuse_empty_choice(table, &job.filter, context->error);
        refuse_keys_as_rows(table, &job.roles, &job.ways_out, context->error);
        refuse_null_ids(context, table);
    }
    for (role which = ROLE_ROW; which <= ROLE_COLUMN; which++)
        numbering_release(&job.of[which].numbering);
    memory_free(job.rows);
    memory_free(job.items);
}
