#include "table/table.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/listing.h"
#include "base/memory.h"
#include "device/choose.h"
#include "device/residence.h"
#include "table/dealing.h"
#include "table/view.h"

sparsum_status table_new(const char *name, sparsum_repeats repeats, sparsum_weighting weighting,
                         sparsum_table **table, sparsum_error *error)
{
    if ((unsigned)repeats > SPARSUM_REPEATS_ERROR)
        return fail(error, SPARSUM_BAD_ARGUMENT, "there is no rule for repeats numbered %d", (int)repeats);
    if ((unsigned)weighting > SPARSUM_WEIGHTING_BM25)
        return fail(error, SPARSUM_BAD_ARGUMENT, "there is no weighting numbered %d", (int)weighting);
    *table = memory_new(1, sizeof **table, error);
    if (!*table)
        return SPARSUM_NO_MEMORY;
    pthread_mutex_init(&(*table)->lock, NULL);
    (*table)->repeats = repeats;
    (*table)->weighting = weighting;
    (*table)->name = memory_copy_string(name, error);
    return (*table)->name ? SPARSUM_OK : SPARSUM_NO_MEMORY;
}

sparsum_status table_note_returns(sparsum_context *context, sparsum_table *table, sparsum_error *error)
{
    if (table->values_are != CALLED_QUANTITIES)
        return SPARSUM_OK;
    int64_t any = table_first_negative(context, table) >= 0;
    sparsum_status status =
        table->partial ? team_merge(context, ON_HOST, &any, 1, SUM_INT64, error) : SPARSUM_OK;
    table->has_returns = any > 0;
    if (table->has_returns && table->repeats == SPARSUM_REPEATS_AUTO)
        table->repeats = SPARSUM_REPEATS_SUM;
    return status;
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
}

int64_t table_first_negative(const sparsum_context *context, const sparsum_table *table)
{
    return records_first_outside(context, &table->records, 0, FLT_MAX);
}

sparsum_status table_refuse_negative(const sparsum_context *context, const sparsum_table *table,
                                     sparsum_weighting weighting, const char *reason, sparsum_error *error)
{
    int64_t first = weighting == SPARSUM_WEIGHTING_BINARY || table->has_returns
                        ? -1
                        : table_first_negative(context, table);
    return first < 0 ? SPARSUM_OK
                     : fail_at(error, table->name, records_line(&table->records, first),
                               "the value %g is negative, and %s", table->records.values[first], reason);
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

sparsum_status table_require_share(const sparsum_context *context, const sparsum_table *table,
                                   sparsum_error *error)
{
    return context->ranks > 1 ? require_unspent(table, error) : table_require_records(table, error);
}

static const csr *cached_view(const sparsum_table *table, sparsum_repeats rule)
{
    /* Without repeats, every rule gives the same view. */
    for (sparsum_repeats other = SPARSUM_REPEATS_LAST; other <= SPARSUM_REPEATS_ERROR; other++)
        if (table->views[other].offsets && (other == rule || table->summary.repeats == 0))
            return &table->views[other];
    return NULL;
}

static void set_entries(sparsum_table *table, int64_t entries)
{
    table->summary.entries = entries;
    table->summary.repeats = table->summary.records - entries;
}

void table_note_entries(sparsum_table *table, int64_t entries)
{
    pthread_mutex_lock(&table->lock);
    set_entries(table, entries);
    pthread_mutex_unlock(&table->lock);
}

sparsum_status table_visit(sparsum_context *context, const sparsum_table *table, const csr *view,
                           sparsum_error *error)
{
    const records *all = &table->records;
    const void *arrays[] = {all->numbers[0], all->numbers[1], all->values, view ? view->indices : NULL,
                            view ? view->values : NULL};
    sparsum_status status = SPARSUM_OK;
    residence_visit(context, table->residence);
    for (int at = 0; table->residence && at < COUNT_OF(arrays) && status == SPARSUM_OK; at++)
        status = residence_admit(context, table->residence, arrays[at],
                                 4 * (size_t)(view && at > 2 ? view->entries : all->count), NULL, error);
    return status;
}

sparsum_status sparsum_table_keep_on_device(sparsum_table *table, sparsum_error *error)
{
    if (!table)
        return fail_null(error);
    if (table->single_use)
        return fail(error, SPARSUM_BAD_ARGUMENT, "%s was read for a single use, so it cannot stay on a GPU",
                    table->name);
    table->residence = table->residence ? table->residence : residence_new(error);
    return table->residence ? SPARSUM_OK : SPARSUM_NO_MEMORY;
}

static sparsum_status find_view(sparsum_context *context, sparsum_table *table, sparsum_repeats rule,
                                bool positive, const csr **view, sparsum_error *error)
{
    if (table->repeats != SPARSUM_REPEATS_AUTO)
        rule = table->repeats;
    pthread_mutex_lock(&table->lock);
    bool cached = positive && table->views[PURCHASES_VIEW].offsets;
    positive = cached || (positive && (table->partial || records_first_outside(context, &table->records,
                                                                               FLT_TRUE_MIN, FLT_MAX) >= 0));
    int slot = positive ? PURCHASES_VIEW : (int)rule;
    *view = table->partial || (positive && !cached) ? NULL
            : cached                                ? &table->views[slot]
                                                    : cached_view(table, rule);
    sparsum_status status = *view ? SPARSUM_OK : table_require_share(context, table, error);
    if (!*view && status == SPARSUM_OK) {
        *view = &table->views[slot];
        table->learnt[slot].weighting = table->weighting;
        view_plan plan = {.rule = rule, .positive = positive};
        status = view_build(context, table, &plan, &table->learnt[slot], &table->views[slot], error);
        if (status == SPARSUM_OK)
            status = csr_settle(context, &table->views[slot], error);
        if (status == SPARSUM_OK)
            set_entries(table, plan.merged_entries);
    }
    pthread_mutex_unlock(&table->lock);
    return status == SPARSUM_OK ? table_visit(context, table, *view, error) : status;
}

sparsum_status table_view(sparsum_context *context, sparsum_table *table, sparsum_repeats rule,
                          const csr **view, sparsum_error *error)
{
    return find_view(context, table, rule, false, view, error);
}

sparsum_status table_purchases(sparsum_context *context, sparsum_table *table, const csr **view,
                               sparsum_error *error)
{
    return find_view(context, table, SPARSUM_REPEATS_SUM, true, view, error);
}

sparsum_status table_feedback(sparsum_context *context, sparsum_table *table, feedback kind, csr *cells,
                              const weighting_statistics **learnt, sparsum_error *error)
{
    const csr *view;
    *cells = (csr){0};
    /* A dense table has to write something in every cell, so there a 0 is no count. */
    bool positive = kind == PURCHASES ||
                    (kind == COUNTS && (table->has_returns || strcmp(table->summary.format, "dense") == 0));
    sparsum_status status = find_view(
        context, table, kind == RATINGS ? SPARSUM_REPEATS_LAST : SPARSUM_REPEATS_SUM, positive, &view, error);
    if (status != SPARSUM_OK)
        return status;
    if (learnt)
        *learnt = &table->learnt[view - table->views];
    *cells = csr_share(view);
    return SPARSUM_OK;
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
    if ((unsigned)axis > SPARSUM_COLUMNS)
        return fail(error, SPARSUM_BAD_ARGUMENT, "the axis must be SPARSUM_ROWS or SPARSUM_COLUMNS");
    sparsum_status status = table_require_records(table, error);
    if (status == SPARSUM_OK)
        records_first_lines(&table->records, axis, table->ids[axis]->count, lines);
    return status;
}

static void list_properties(const sparsum_context *context, const sparsum_table *table, const csr *view,
                            listing *list)
{
    const sparsum_table_summary *summary = &table->summary;
    listing_add_property(list, "format", summary->format);
    listing_add_count(list, "rows", summary->rows);
    listing_add_count(list, "columns", summary->columns);
    listing_add_count(list, "entries", summary->entries);
    listing_add_count(list, "repeats", summary->repeats);
    if (summary->skipped > 0)
        listing_add_count(list, "skipped", summary->skipped);
    listing_add_property(list, "values", summary->has_values ? "yes" : "no");
    listing_add_property(list, "times", summary->has_times ? "yes" : "no");
    if (view->entries == 0)
        return;
    listing_add_number(list, "density", (float)((double)view->entries / view->rows / view->columns));
    value_statistics values = csr_statistics(context, view);
    listing_add_number(list, "minimum", values.lowest);
    listing_add_number(list, "maximum", values.highest);
    listing_add_number(list, "mean", (float)values.mean);
    listing_add_number(list, "deviation", (float)sqrt(values.variance));
}

sparsum_status sparsum_table_describe(sparsum_context *context, sparsum_table *table, sparsum_result **result,
                                      sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    device_choose_cpu(context);
    phase before = context_enter(context, PHASE_COMPUTE);
    const csr *view;
    sparsum_status status = table_view(context, table, SPARSUM_REPEATS_LAST, &view, error);
    if (status == SPARSUM_OK) {
        listing list = {.error = error};
        list_properties(context, table, view, &list);
        status = listing_finish(&list, context, NULL, 2, result);
    }
    context_enter(context, before);
    return status;
}

void sparsum_table_free(sparsum_table *table)
{
    if (!table)
        return;
    for (int rule = 0; rule < VIEWS; rule++) {
        csr_release(&table->views[rule]);
        memory_free(table->learnt[rule].rarities);
    }
    residence_free(table->residence);
    records_release(&table->records);
    ids_free(table->ids[SPARSUM_ROWS]);
    ids_free(table->ids[SPARSUM_COLUMNS]);
    pthread_mutex_destroy(&table->lock);
    memory_free(table->name);
    memory_free(table->symbols);
    memory_free(table);
}
