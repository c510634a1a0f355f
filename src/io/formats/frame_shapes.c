#include "io/formats/frame_shapes.h"

#include <math.h>
#include <stdio.h>

#include "io/arrow/frame_records.h"
#include "io/formats/answers.h"
#include "io/formats/formats.h"
#include "io/schema/schema.h"
#include "io/text/numbers.h"

enum { PROGRESS_ROWS = 4096 };

unsigned frame_takes(const sparsum_read_options *options)
{
    return asks_for(options, "categories") ? TAKES_BINS
           : asks_for(options, "dense")    ? TAKES_NOTHING
                                           : TAKES_ROLES;
}

/* Through all windows. `done` counts the rows before this one. */
static bool next_row(frame *opened, frame_row *row, int32_t done)
{
    sparsum_context *context = opened->fields.context;
    if (done % PROGRESS_ROWS == 0)
        context_progress(context, "reading", done / (double)opened->rows);
    while (context_ok(context) && !(row->batch && frame_next_row(opened, row))) {
        *row = (frame_row){0};
        if (!frame_advance(opened, NULL))
            return false;
        if (frame_next_row(opened, row))
            break;
    }
    return context_ok(context);
}

/* As in a file, a first field without a name names the rows. Otherwise they count from 1, or in memory from
 * 0. */
static void read_categories(sparsum_context *context, frame *opened, const sparsum_read_options *options,
                            sparsum_table *table)
{
    sparsum_error *error = context->error;
    bool named = opened->width > 0 && frame_name(opened, 0).length == 0;
    table->summary.format = "categories";
    table->kinds = IDS_DIFFER;
    snprintf(table->layout, sizeof table->layout, "%s",
             !opened->container ? ""
             : named            ? "row names in the index"
                                : "rows are numbered from 1");
    if (named)
        ids_new(&table->ids[SPARSUM_ROWS], error);
    else
        ids_new_range(opened->container != NULL, (int32_t)opened->rows, &table->ids[SPARSUM_ROWS], error);
    ids_new(&table->ids[SPARSUM_COLUMNS], error);
    answers all = {.table = table};
    frame_row row = {0};
    for (int32_t number = 0; next_row(opened, &row, number); number++) {
        cell_room room;
        file_line place = frame_locate(opened, row);
        for (int32_t at = 0; row.batch == opened->batches && row.at == 0 && at < opened->width; at++)
            frame_require_readable(opened, at, false, "answers");
        records_reserve(&table->records, table->records.count + opened->width, false, false, error);
        if (named)
            add_row_name(table, frame_text(row, 0, &room), place, error);
        for (int32_t at = named; at < opened->width && context_ok(context); at++)
            answers_add(&all, number, at, frame_name(opened, at), frame_text(row, at, &room), place, error);
    }
    answers_finish(&all, options, error);
}

typedef struct dense_frame {
    frame *opened;
    sparsum_table *table;
    wide_schema roles;
    int32_t vector_field; /* the one of lists that holds all the numbers, or -1 */
    sparsum_error *error;
} dense_frame;

static void add_name(const dense_frame *job, sparsum_axis axis, sparsum_text name, file_line place)
{
    sparsum_ids *ids = job->table->ids[axis];
    int32_t number;
    if (!ids_can_name(ids, name))
        error_set(job->error, SPARSUM_BAD_DATA, place.file, place.line,
                  "each %s of a dense table needs a name of its own, of up to 4,096 bytes, not %s",
                  axis == SPARSUM_ROWS ? "row" : "column", phrase_quoted(name).text);
    ids_add(ids, name, &number, job->error);
}

static bool holds_cells(const dense_frame *job, int32_t at)
{
    return at >= SAMPLE_FIELDS || !job->roles.passed[at];
}

/* A null or NaN is no entry. */
static void add_cell(const dense_frame *job, frame_row row, int32_t field, int64_t at, int32_t column)
{
    const frame_column *own = &row.batch->columns[field];
    records *all = &job->table->records;
    arrow_cell cell = column_cell(own, at);
    if (!cell.array && own->type.kind != CELL_UNREADABLE)
        return;
    if (!has_number(&own->type) || (own->lists && field != job->vector_field) ||
        !isfinite(cell_number(&own->type, cell)) ||
        !narrow_to_float(cell_number(&own->type, cell), &all->values[all->count])) {
        file_line place = frame_locate(job->opened, row);
        error_set(job->error, SPARSUM_BAD_DATA, place.file, place.line,
                  "the cell under %s is no finite number; a dense table has fields of numbers, or one of "
                  "lists of them",
                  phrase_quoted(frame_name(job->opened, field)).text);
    }
    all->numbers[SPARSUM_ROWS][all->count] = job->table->ids[SPARSUM_ROWS]->count - 1;
    all->numbers[SPARSUM_COLUMNS][all->count++] = column;
}

/* Its columns are numbered from 1. */
static void add_vector(const dense_frame *job, frame_row row)
{
    sparsum_ids **columns = &job->table->ids[SPARSUM_COLUMNS];
    records *all = &job->table->records;
    const frame_column *own = &row.batch->columns[job->vector_field];
    int64_t bounds[2] = {0, 0};
    if (own->lists)
        column_items(own, row.at, bounds);
    int64_t length = bounds[1] - bounds[0];
    if (!*columns)
        ids_new_range(1, (int32_t)smaller(length, INT32_MAX - 1), columns, job->error);
    file_line place = frame_locate(job->opened, row);
    if (*columns && (length == 0 || length != (*columns)->count))
        error_set(job->error, SPARSUM_BAD_DATA, place.file, place.line,
                  "this vector has %s numbers; all need the same number, and at least one",
                  phrase_count(length).text);
    records_reserve(all, all->count + length, true, false, job->error);
    for (int32_t column = 0; column < length && job->error->status == SPARSUM_OK; column++)
        add_cell(job, row, job->vector_field, bounds[0] + column, column);
}

static void find_columns(dense_frame *job)
{
    frame *opened = job->opened;
    for (int32_t at = opened->fields.count - 1; at >= 0; at--)
        if (opened->batches->columns[at].lists && has_number(&opened->types[at])) {
            if (job->vector_field >= 0)
                fields_fail(&opened->fields, "%s and %s both hold vectors; keep only one",
                            phrase_quoted(frame_name(opened, at)).text,
                            phrase_quoted(frame_name(opened, job->vector_field)).text);
            job->vector_field = at;
        }
    schema_resolve_wide(&opened->fields, &job->roles);
    job->table->preview.are_users[SPARSUM_ROWS] = job->roles.rows_are_users;
    if (job->vector_field < 0)
        ids_new(&job->table->ids[SPARSUM_COLUMNS], job->error);
    for (int32_t at = 0; at < opened->width && job->vector_field < 0 && job->error->status == SPARSUM_OK;
         at++)
        if (holds_cells(job, at))
            add_name(job, SPARSUM_COLUMNS, frame_name(opened, at), (file_line){opened->fields.file, 0});
    snprintf(job->table->layout, sizeof job->table->layout, "%s %.180s; numbers in %.180s",
             job->roles.name_field < 0 ? "rows are numbered" : "row names in",
             job->roles.name_field < 0 ? "from 1"
                                       : field_in_words(&opened->fields, job->roles.name_field).text,
             job->vector_field >= 0 ? field_in_words(&opened->fields, job->vector_field).text
             : job->roles.details   ? "the other fields, but for those of words or ids"
                                    : "the other fields");
}

static void read_dense(sparsum_context *context, frame *opened, sparsum_table *table)
{
    dense_frame job = {opened, table, .vector_field = -1, .error = context->error};
    table->summary.format = "dense";
    find_columns(&job);
    int32_t names = job.roles.name_field;
    if (ids_new(&table->ids[SPARSUM_ROWS], job.error) == SPARSUM_OK)
        snprintf(table->ids[SPARSUM_ROWS]->type, ID_TYPE_ROOM, "%s",
                 names < 0 ? "int64" : cell_type_name(&opened->types[names]));
    frame_row row = {0};
    for (int32_t number = 0; next_row(opened, &row, number); number++) {
        cell_room room;
        add_name(&job, SPARSUM_ROWS,
                 names < 0 ? text_of_integer(room.bytes, number + 1LL) : frame_text(row, names, &room),
                 frame_locate(opened, row));
        if (job.vector_field >= 0)
            add_vector(&job, row);
        else if (records_reserve(&table->records, table->records.count + opened->width, true, false,
                                 job.error) == SPARSUM_OK)
            for (int32_t at = 0, column = 0; at < opened->width; at++)
                if (holds_cells(&job, at))
                    add_cell(&job, row, at, row.at, column++);
    }
    if (table->records.count == 0)
        fields_fail(&opened->fields,
                    "there are no numbers; a dense table has fields of numbers, or one of lists of them");
}

void read_frame(sparsum_context *context, frame *opened, const sparsum_read_options *options,
                sparsum_table *table)
{
    if (frame_takes(options) != TAKES_ROLES && opened->rows >= INT32_MAX)
        fields_fail(&opened->fields, "there can be at most 2^31 - 1 rows");
    if (!context_ok(context))
        return;
    if (asks_for(options, "categories"))
        read_categories(context, opened, options, table);
    else if (asks_for(options, "dense"))
        read_dense(context, opened, table);
    else
        read_frame_records(context, opened, options, table);
}
