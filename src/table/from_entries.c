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

static void spell_out_rows(const sparsum_context *context, const sparsum_entries *given, int32_t *rows)
{
    int64_t *offsets = csr_take_offsets(given, context->error);
    PARALLEL_FOR(context_threads(context, given->count, THREAD_ENTRIES), schedule(dynamic, 1024))
    for (int32_t row = 0; row < (offsets ? given->rows : 0); row++)
        for (int64_t at = offsets[row]; at < offsets[row + 1]; at++)
            rows[at] = row;
    memory_free(offsets);
}

static bool is_inside(const sparsum_entries *given, const records *copy, int64_t at)
{
    return ((uint32_t)copy->numbers[SPARSUM_ROWS][at] < (uint32_t)given->rows) &
           ((uint32_t)copy->numbers[SPARSUM_COLUMNS][at] < (uint32_t)given->columns);
}

/* It is the copy that is checked, as the caller's other threads can change the arrays. */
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

static void copy_ids(const sparsum_text *given, int32_t count, sparsum_ids **ids, sparsum_error *error)
{
    if (given)
        ids_new(ids, error);
    else
        ids_new_range(0, count, ids, error);
    for (int32_t at = 0, number;
         given && at < count && ids_add(*ids, given[at], &number, error) == SPARSUM_OK; at++)
        if (number != at)
            error_set(error, SPARSUM_BAD_DATA, NULL, 0, "the id %s comes twice",
                      phrase_quoted(given[at]).text);
}

/* A table from a GPU stays there, and its copy on the host is what gets checked and what a model keeps. */
static void copy_array(sparsum_context *context, const sparsum_table *table, void *to, const void *from,
                       int64_t bytes)
{
    if (from && !table->cache)
        context_copy(context, to, from, bytes);
    else if (from && gpu_download(context, to, from, (size_t)bytes) == SPARSUM_OK)
        device_cache_add(context, table->cache, to, (size_t)bytes, from);
}

static void copy_records(sparsum_context *context, const sparsum_entries *given, sparsum_table *table)
{
    records *copy = &table->records;
    int64_t count = given->count;
    if (records_reserve(copy, count, given->values, given->times, context->error) != SPARSUM_OK || count == 0)
        return;
    copy->count = count;
    copy_array(context, table, copy->numbers[SPARSUM_ROWS], given->row_numbers, 4 * count);
    copy_array(context, table, copy->numbers[SPARSUM_COLUMNS], given->column_numbers, 4 * count);
    copy_array(context, table, copy->values, given->values, 4 * count);
    copy_array(context, table, copy->times, given->times, 8 * count);
    if (given->row_offsets)
        spell_out_rows(context, given, copy->numbers[SPARSUM_ROWS]);
    if (context_ok(context))
        check_records(context, given, copy);
}

static void fill_table(sparsum_context *context, const sparsum_entries *given, sparsum_table *table)
{
    table->summary.format = "arrays";
    table->has_gaps = given->has_gaps;
    copy_ids(given->row_ids, given->rows, &table->ids[SPARSUM_ROWS], context->error);
    bool shared = given->row_ids && given->column_ids == given->row_ids && given->columns == given->rows;
    if (shared && context_ok(context))
        table->ids[SPARSUM_COLUMNS] = ids_share(table->ids[SPARSUM_ROWS]);
    else
        copy_ids(given->column_ids, given->columns, &table->ids[SPARSUM_COLUMNS], context->error);
    for (int axis = 0; axis < 2 && context_ok(context); axis++)
        sparsum_table_set_id_type(table, axis, given->id_types[axis] ? given->id_types[axis] : "",
                                  context->error);
    if (given->on_gpu && context_ok(context) && gpu_start(context) == SPARSUM_OK)
        sparsum_table_keep_on_device(table, context->error);
    copy_records(context, given, table);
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
    sparsum_entries given = DEFAULTS;
    sized_copy_in(&given, sizeof given, entries, context->error);
    check_shape(&given, context->error);
    if (table_new("the table", given.repeats, given.weighting, table, context->error) == SPARSUM_OK)
        fill_table(context, &given, *table);
    return table_finish(call_end(own), table);
}
