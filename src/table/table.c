#include "table/table.h"

#include "base/memory.h"
#include "dist/communicator.h"
#include "runtime/device_cache.h"
#include "table/early_upload.h"

sparsum_status table_new(const char *name, sparsum_repeats repeats, sparsum_weighting weighting,
                         sparsum_table **table, sparsum_error *error)
{
    if ((unsigned)repeats > SPARSUM_REPEATS_ERROR)
        return fail(error, SPARSUM_BAD_ARGUMENT, "there is no rule for repeats numbered %d", (int)repeats);
    if ((unsigned)weighting > SPARSUM_WEIGHTING_HELLINGER)
        return fail(error, SPARSUM_BAD_ARGUMENT, "there is no weighting numbered %d", (int)weighting);
    *table = memory_new(1, sizeof **table, error);
    if (!*table)
        return error->status;
    pthread_mutex_init(&(*table)->lock, NULL);
    (*table)->repeats = repeats;
    (*table)->weighting = weighting;
    (*table)->name = memory_copy_string(name, error);
    return error->status;
}

sparsum_status table_note_counts(sparsum_context *context, sparsum_table *table)
{
    table->sums_by_name = table->values_are >= CALLED_COUNTS && table->repeats == SPARSUM_REPEATS_AUTO;
    if (table->sums_by_name)
        table->repeats = SPARSUM_REPEATS_SUM;
    if (table->values_are != CALLED_QUANTITIES)
        return SPARSUM_OK;
    int64_t any = table_first_negative(context, table) >= 0;
    if (table->partial)
        comm_allreduce(context, ON_HOST, &any, 1, SUM_INT64);
    table->has_returns = any > 0;
    return context_status(context);
}

sparsum_status table_finish(sparsum_status status, sparsum_table **table)
{
    for (int axis = 0; *table && axis < 2; axis++)
        memory_free((*table)->hashed[axis].hashes);
    if (status != SPARSUM_OK || !*table) {
        sparsum_table_free(*table);
        *table = NULL;
        return status;
    }
    sparsum_table *made = *table;
    sparsum_table_summary *summary = &made->summary;
    summary->layout = made->layout;
    summary->rows = made->ids[SPARSUM_ROWS]->count;
    summary->columns = made->ids[SPARSUM_COLUMNS]->count;
    summary->records = made->records.count;
    summary->entries = summary->repeats = -1;
    summary->has_values = made->records.values != NULL;
    summary->has_times = made->records.times != NULL;
    /* A graph's matrix is square. */
    bool is_matrix = (!made->ids[SPARSUM_ROWS]->offsets && !made->ids[SPARSUM_COLUMNS]->offsets) ||
                     strcmp(summary->format, "dense") == 0;
    if (is_matrix && summary->rows != summary->columns)
        made->kinds = IDS_DIFFER;
    summary->two_kinds_of_id = made->kinds == IDS_DIFFER;
    summary->repeats_rule = made->repeats;
    return SPARSUM_OK;
}

void table_swap_axes(sparsum_table *table)
{
    sparsum_ids *ids = table->ids[SPARSUM_ROWS];
    table->ids[SPARSUM_ROWS] = table->ids[SPARSUM_COLUMNS];
    table->ids[SPARSUM_COLUMNS] = ids;
    int32_t *numbers = table->records.numbers[SPARSUM_ROWS];
    table->records.numbers[SPARSUM_ROWS] = table->records.numbers[SPARSUM_COLUMNS];
    table->records.numbers[SPARSUM_COLUMNS] = numbers;
    early_upload_swap_axes(table->early);
    for (int8_t *own = table->preview.roles; own < table->preview.roles + table->preview.fields; own++)
        *own = (int8_t)(*own <= SPARSUM_ROLE_COLUMN_IDS ? !*own : *own);
    table_preview before = table->preview;
    table->preview.transposed = true;
    for (int axis = 0; axis < 2; axis++) {
        table->preview.are[axis] = before.are[!axis];
        table->preview.are_users[axis] = before.are_users[!axis];
        table->preview.picks[axis] = before.picks[!axis];
    }
}

int64_t table_first_negative(const sparsum_context *context, const sparsum_table *table)
{
    return records_first_outside(context, &table->records, 0, FLT_MAX);
}

sparsum_status table_refuse_negative(const sparsum_context *context, const sparsum_table *table,
                                     sparsum_weighting weighting, const char *reason)
{
    int64_t first = weighting == SPARSUM_WEIGHTING_BINARY || table->has_returns
                        ? -1
                        : table_first_negative(context, table);
    return first < 0 ? SPARSUM_OK
                     : table_fail(context->error, table, records_line(&table->records, first),
                                  "the value %g is negative, and %s%s", table->records.values[first], reason,
                                  table->other_values);
}

static sparsum_status require_unspent(const sparsum_table *table, sparsum_error *error)
{
    if (!table->spent)
        return SPARSUM_OK;
    return fail(error, SPARSUM_BAD_ARGUMENT, "%s was read for a single use, and has been used", table->name);
}

sparsum_status table_require_records(const sparsum_table *table, sparsum_error *error)
{
    if (!table->partial)
        return require_unspent(table, error);
    return fail(error, SPARSUM_BAD_ARGUMENT, "%s is shared out among the ranks, and this needs all of it",
                table->name);
}

sparsum_status table_require_share(const sparsum_context *context, const sparsum_table *table)
{
    return context->ranks > 1 ? require_unspent(table, context->error)
                              : table_require_records(table, context->error);
}

sparsum_status sparsum_table_keep_on_device(sparsum_table *table, sparsum_error *error)
{
    if (!table)
        return fail_null(error);
    error_clear(error);
    if (table->single_use)
        return fail(error, SPARSUM_BAD_ARGUMENT, "%s was read for a single use, so it cannot stay on a GPU",
                    table->name);
    table->cache = table->cache ? table->cache : device_cache_new(error);
    return table->cache ? SPARSUM_OK : SPARSUM_NO_MEMORY;
}

const sparsum_table_summary *sparsum_table_get_summary(const sparsum_table *table)
{
    return table ? &table->summary : NULL;
}

const sparsum_ids *sparsum_table_ids(const sparsum_table *table, sparsum_axis axis)
{
    return table && (unsigned)axis <= SPARSUM_COLUMNS ? table->ids[axis] : NULL;
}

sparsum_status sparsum_table_first_lines(const sparsum_table *table, sparsum_axis axis, int64_t *lines,
                                         sparsum_error *error)
{
    if (!table || !lines)
        return fail_null(error);
    error_clear(error);
    if ((unsigned)axis > SPARSUM_COLUMNS)
        return fail(error, SPARSUM_BAD_ARGUMENT, "the axis must be SPARSUM_ROWS or SPARSUM_COLUMNS");
    sparsum_status status = table_require_records(table, error);
    if (status == SPARSUM_OK)
        records_first_lines(&table->records, axis, table->ids[axis]->count, lines);
    for (int32_t at = 0; status == SPARSUM_OK && at < table->ids[axis]->count; at++)
        lines[at] = table_locate(table, lines[at]).line;
    return status;
}

void sparsum_table_free(sparsum_table *table)
{
    if (!table)
        return;
    for (int rule = 0; rule < VIEWS; rule++) {
        csr_release(&table->views[rule]);
        memory_free(table->learnt[rule].idf);
    }
    early_upload_free(&table->early);
    device_cache_free(table->cache);
    records_release(&table->records);
    ids_free(table->ids[SPARSUM_ROWS]);
    ids_free(table->ids[SPARSUM_COLUMNS]);
    pthread_mutex_destroy(&table->lock);
    parts_release(&table->parts);
    memory_free(table->name);
    memory_free(table);
}
