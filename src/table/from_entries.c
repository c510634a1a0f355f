/* A table from the caller's arrays, which are checked at the door. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/options.h"
#include "table/table.h"

static const sparsum_entries DEFAULTS = {.size = sizeof DEFAULTS};

void sparsum_entries_init(sparsum_entries *entries, size_t size)
{
    options_init(entries, size, &DEFAULTS, sizeof DEFAULTS);
}

static sparsum_status check_entries(const sparsum_entries *given, sparsum_error *error)
{
    if (given->rows < 0 || given->columns < 0 || given->count < 0)
        return fail(error, SPARSUM_BAD_ARGUMENT, "rows, columns and count cannot be negative");
    if (given->count > 0 && (!given->row_numbers || !given->column_numbers))
        return fail(error, SPARSUM_BAD_ARGUMENT, "row_numbers and column_numbers cannot be NULL");
    for (int64_t at = 0; at < given->count; at++) {
        int32_t row = given->row_numbers[at];
        int32_t column = given->column_numbers[at];
        if (row < 0 || row >= given->rows || column < 0 || column >= given->columns)
            return fail(error, SPARSUM_BAD_DATA, "entry %" PRId64 " is at (%d, %d), outside %d x %d", at, row,
                        column, given->rows, given->columns);
        if ((given->values && !isfinite(given->values[at])) || (given->times && !isfinite(given->times[at])))
            return fail(error, SPARSUM_BAD_DATA, "entry %" PRId64 " holds NaN or an infinity", at);
    }
    return SPARSUM_OK;
}

static sparsum_status copy_ids(const sparsum_text *given, int32_t count, sparsum_ids **ids,
                               sparsum_error *error)
{
    if (!given)
        return ids_new_range(0, count, ids, error);
    sparsum_status status = ids_new(ids, error);
    for (int32_t expected = 0; expected < count && status == SPARSUM_OK; expected++) {
        int32_t number;
        status = ids_add(*ids, given[expected], &number, error);
        if (status == SPARSUM_OK && number != expected)
            return fail(error, SPARSUM_BAD_DATA, "the id %s comes twice",
                        phrase_quoted(given[expected]).text);
    }
    return status;
}

static sparsum_status copy_records(const sparsum_entries *given, records *copy, sparsum_error *error)
{
    sparsum_status status = records_reserve(copy, given->count, given->values, given->times, error);
    if (status != SPARSUM_OK || given->count == 0)
        return status;
    size_t count = (size_t)given->count;
    copy->count = given->count;
    memcpy(copy->numbers[SPARSUM_ROWS], given->row_numbers, count * sizeof(int32_t));
    memcpy(copy->numbers[SPARSUM_COLUMNS], given->column_numbers, count * sizeof(int32_t));
    if (given->values)
        memcpy(copy->values, given->values, count * sizeof(float));
    if (given->times)
        memcpy(copy->times, given->times, count * sizeof(double));
    return SPARSUM_OK;
}

sparsum_status sparsum_table_from_entries(sparsum_context *context, const sparsum_entries *entries,
                                          sparsum_table **table, sparsum_error *error)
{
    if (!context || !entries || !table)
        return fail_null(error);
    *table = NULL;
    phase before = context_enter(context, PHASE_READ);
    sparsum_entries given = DEFAULTS;
    sparsum_status status = options_merge(&given, sizeof given, entries, error);
    if (status == SPARSUM_OK)
        status = check_entries(&given, error);
    if (status == SPARSUM_OK)
        status = table_new("the table", given.repeats, given.weighting, table, error);
    if (status == SPARSUM_OK)
        status = copy_ids(given.row_ids, given.rows, &(*table)->ids[SPARSUM_ROWS], error);
    if (status == SPARSUM_OK)
        status = copy_ids(given.column_ids, given.columns, &(*table)->ids[SPARSUM_COLUMNS], error);
    if (status == SPARSUM_OK)
        status = copy_records(&given, &(*table)->records, error);
    if (status == SPARSUM_OK)
        (*table)->summary.format = "arrays";
    context_enter(context, before);
    return table_finish(status, table);
}
