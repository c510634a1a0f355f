/* A table from the caller's arrays, which are checked at the door. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "runtime/device_cache.h"
#include "runtime/gpu.h"
#include "runtime/options.h"
#include "table/table.h"

enum { THREAD_ENTRIES = 1 << 17 };

static const sparsum_entries DEFAULTS = {.size = sizeof DEFAULTS};

void sparsum_entries_init(sparsum_entries *entries, size_t size)
{
    sized_copy_out(entries, size, &DEFAULTS, sizeof DEFAULTS);
}

static sparsum_status check_shape(const sparsum_entries *given, sparsum_error *error)
{
    if (given->rows < 0 || given->columns < 0 || given->count < 0)
        return fail(error, SPARSUM_BAD_ARGUMENT, "rows, columns and count cannot be negative");
    if (given->count > 0 && (!given->row_numbers == !given->row_offsets || !given->column_numbers))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "give column_numbers, and either row_numbers or row_offsets");
    return SPARSUM_OK;
}

/* Each offset is read once, as the caller's other threads can change the arrays. */
static sparsum_status spell_out_rows(const sparsum_context *context, const sparsum_entries *given,
                                     int32_t *rows)
{
    int64_t *offsets = memory_new(given->rows + 1LL, sizeof *offsets, context->error);
    if (!offsets)
        return SPARSUM_NO_MEMORY;
    memcpy(offsets, given->row_offsets, ((size_t)given->rows + 1) * sizeof *offsets);
    bool rising = offsets[0] == 0 && offsets[given->rows] == given->count;
    for (int32_t row = 0; row < given->rows; row++)
        rising &= offsets[row] <= offsets[row + 1];
    PARALLEL_FOR(context_threads(context, given->count, THREAD_ENTRIES), schedule(dynamic, 1024))
    for (int32_t row = 0; row < (rising ? given->rows : 0); row++)
        for (int64_t at = offsets[row]; at < offsets[row + 1]; at++)
            rows[at] = row;
    memory_free(offsets);
    return rising ? SPARSUM_OK
                  : fail(context->error, SPARSUM_BAD_DATA,
                         "the rows' offsets must rise from 0 to the number of entries");
}

static bool is_inside(const sparsum_entries *given, const records *copy, int64_t at)
{
    return ((uint32_t)copy->numbers[SPARSUM_ROWS][at] < (uint32_t)given->rows) &
           ((uint32_t)copy->numbers[SPARSUM_COLUMNS][at] < (uint32_t)given->columns);
}

/* Likewise, it is the copy that is checked. */
static sparsum_status check_records(const sparsum_context *context, const sparsum_entries *given,
                                    const records *copy)
{
    int64_t first = copy->count;
    PARALLEL_FOR(context_threads(context, copy->count, THREAD_ENTRIES), reduction(min : first))
    for (int64_t at = 0; at < copy->count; at++)
        if (!is_inside(given, copy, at) || (copy->values && !isfinite(copy->values[at])) ||
            (copy->times && !isfinite(copy->times[at])))
            first = smaller(first, at);
    if (first == copy->count)
        return SPARSUM_OK;
    if (is_inside(given, copy, first))
        return fail(context->error, SPARSUM_BAD_DATA,
                    "entry %" PRId64
                    " holds NaN or an infinity as its value or time; leave it out, or fill it in",
                    first);
    return fail(context->error, SPARSUM_BAD_DATA, "entry %" PRId64 " is at (%d, %d), outside %d x %d", first,
                copy->numbers[SPARSUM_ROWS][first], copy->numbers[SPARSUM_COLUMNS][first], given->rows,
                given->columns);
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

/* A table from a GPU stays there, and its copy on the host is what gets checked and what a model keeps. */
static sparsum_status copy_array(sparsum_context *context, const sparsum_table *table, void *to,
                                 const void *from, int64_t bytes)
{
    if (!from)
        return SPARSUM_OK;
    if (table->cache)
        return UNTIL_FAILURE(gpu_download(context, to, from, (size_t)bytes),
                             device_cache_add(context, table->cache, to, (size_t)bytes, from));
    context_copy(context, to, from, bytes);
    return SPARSUM_OK;
}

static sparsum_status copy_records(sparsum_context *context, const sparsum_entries *given,
                                   sparsum_table *table)
{
    records *copy = &table->records;
    int64_t count = given->count;
    sparsum_status status = records_reserve(copy, count, given->values, given->times, context->error);
    if (status != SPARSUM_OK || count == 0)
        return status;
    copy->count = count;
    void *const to[] = {copy->numbers[SPARSUM_ROWS], copy->numbers[SPARSUM_COLUMNS], copy->values,
                        copy->times};
    const void *const from[] = {given->row_numbers, given->column_numbers, given->values, given->times};
    for (int at = 0; at < COUNT_OF(to) && status == SPARSUM_OK; at++)
        status = copy_array(context, table, to[at], from[at], count * (to[at] == copy->times ? 8 : 4));
    return UNTIL_FAILURE(
        status, given->row_offsets ? spell_out_rows(context, given, copy->numbers[SPARSUM_ROWS]) : SPARSUM_OK,
        check_records(context, given, copy));
}

static sparsum_status start_on_gpu(sparsum_context *context, sparsum_table *table)
{
    return UNTIL_FAILURE(gpu_start(context), sparsum_table_keep_on_device(table, context->error));
}

sparsum_status sparsum_table_set_id_type(sparsum_table *table, sparsum_axis axis, const char *type,
                                         sparsum_error *error)
{
    if (!table || !type)
        return fail_null(error);
    if ((unsigned)axis > SPARSUM_COLUMNS || strlen(type) >= ID_TYPE_ROOM)
        return fail(error_clear(error), SPARSUM_BAD_ARGUMENT,
                    "the type of an axis's ids can have at most %d bytes", ID_TYPE_ROOM - 1);
    snprintf(table->ids[axis]->type, ID_TYPE_ROOM, "%s", type);
    return SPARSUM_OK;
}

sparsum_status sparsum_table_from_entries(sparsum_context *context, const sparsum_entries *entries,
                                          sparsum_table **table, sparsum_error *error)
{
    if (!context || !entries || !table)
        return fail_null(error);
    *table = NULL;
    call own = call_begin(context, PHASE_READ, error);
    error = context->error;
    sparsum_entries given = DEFAULTS;
    sparsum_status status =
        UNTIL_FAILURE(sized_copy_in(&given, sizeof given, entries, error), check_shape(&given, error),
                      table_new("the table", given.repeats, given.weighting, table, error),
                      copy_ids(given.row_ids, given.rows, &(*table)->ids[SPARSUM_ROWS], error));
    bool shared = given.row_ids && given.column_ids == given.row_ids && given.columns == given.rows;
    if (status == SPARSUM_OK && shared)
        (*table)->ids[SPARSUM_COLUMNS] = ids_share((*table)->ids[SPARSUM_ROWS]);
    else if (status == SPARSUM_OK)
        status = copy_ids(given.column_ids, given.columns, &(*table)->ids[SPARSUM_COLUMNS], error);
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++)
        status =
            sparsum_table_set_id_type(*table, axis, given.id_types[axis] ? given.id_types[axis] : "", error);
    status = UNTIL_FAILURE(status, given.on_gpu ? start_on_gpu(context, *table) : SPARSUM_OK,
                           copy_records(context, &given, *table));
    if (status == SPARSUM_OK)
        (*table)->summary.format = "arrays";
    return table_finish(call_end(own), table);
}
