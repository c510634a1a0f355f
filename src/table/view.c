/* Group the records by row, keeping their order; then sort each row and merge its repeats.
 * Most files come grouped or fully sorted, and skip those steps and their copies. */
#include "table/view.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "dist/placement.h"
#include "table/block.h"
#include "table/grouping.h"
#include "table/merge.h"
#include "table/redistribute.h"
#include "table/sort_records.h"

enum { THREAD_RECORDS = 1 << 16 };

typedef enum record_order { UNORDERED, GROUPED_BY_ROW, STRICTLY_SORTED } record_order;

static record_order find_order(const records *source, int threads)
{
    const int32_t *rows = source->numbers[SPARSUM_ROWS];
    const int32_t *columns = source->numbers[SPARSUM_COLUMNS];
    if (records_start_unordered(source))
        return UNORDERED;
    int rows_fall = 0;
    int columns_fall = 0;
    PARALLEL_FOR(threads, reduction(| : rows_fall, columns_fall))
    for (int64_t at = 1; at < source->count; at++) {
        rows_fall |= rows[at] < rows[at - 1];
        columns_fall |= (rows[at] == rows[at - 1]) & (columns[at] <= columns[at - 1]);
    }
    return rows_fall ? UNORDERED : columns_fall ? GROUPED_BY_ROW : STRICTLY_SORTED;
}

/* Steps double and then halve, so long rows are not read. */
static int64_t skip_row(const int32_t *rows, int64_t at, int64_t end)
{
    int32_t row = rows[at];
    int64_t step = 1;
    for (; at + step < end && rows[at + step] == row; step *= 2)
        at += step;
    for (step /= 2; step > 0; step /= 2)
        at += at + step < end && rows[at + step] == row ? step : 0;
    return at + 1;
}

static void find_row_starts(const records *source, csr *view, int threads)
{
    const int32_t *rows = source->numbers[SPARSUM_ROWS];
    int64_t count = source->count;
    PARALLEL_FOR(threads)
    for (int64_t first = 0; first < count; first += THREAD_RECORDS)
        for (int64_t at = first, end = smaller(first + THREAD_RECORDS, count); at < end;
             at = skip_row(rows, at, end))
            for (int32_t row = rows[larger(at - 1, 0)]; row < rows[at]; row++)
                view->offsets[row + 1] = at;
    for (int32_t row = count ? rows[count - 1] : view->rows; row < view->rows; row++)
        view->offsets[row + 1] = count;
}

/* The array itself if it may be shared, else a copy. */
static void *take_over(const void *array, size_t bytes, bool share, sparsum_error *error)
{
    return share ? memory_share(array) : memory_copy(array, bytes, error);
}

static void adopt_records(const records *source, bool share, csr *view, int threads, sparsum_error *error)
{
    size_t count = (size_t)source->count;
    view->offsets = memory_new((int64_t)view->rows + 1, sizeof(int64_t), error);
    view->indices = take_over(source->numbers[SPARSUM_COLUMNS], count * sizeof(int32_t), share, error);
    view->values = source->values ? take_over(source->values, count * sizeof(float), share, error) : NULL;
    if (view->offsets)
        find_row_starts(source, view, threads);
}

static void scatter_part(const records *source, const grouping *plan, int part, csr *view, double *times)
{
    enum { AHEAD = 16 };
    const int32_t *rows = source->numbers[SPARSUM_ROWS];
    int64_t *cursors = grouping_cursors(plan, part);
    for (int64_t at = grouping_first_item(plan, part), end = grouping_first_item(plan, part + 1); at < end;
         at++) {
        int64_t later = cursors[rows[smaller(at + AHEAD, end - 1)]];
        int64_t to = cursors[rows[at]]++;
        __builtin_prefetch(view->indices + later, 1);
        view->indices[to] = source->numbers[SPARSUM_COLUMNS][at];
        if (source->values) {
            __builtin_prefetch(view->values + later, 1);
            view->values[to] = source->values[at];
        }
        if (times)
            times[to] = source->times[at];
    }
}

/* Returns the times in the view's order, if they are wanted. */
static double *scatter_records(const sparsum_context *context, const records *source, bool by_time, csr *view)
{
    grouping plan;
    grouping_plan(context, source->numbers[SPARSUM_ROWS], source->count, view->rows, &plan);
    view->offsets = memory_share(plan.offsets);
    view->indices = memory_new(source->count, sizeof(int32_t), context->error);
    view->values = source->values ? memory_new(source->count, sizeof(float), context->error) : NULL;
    double *times = by_time ? memory_new(source->count, sizeof *times, context->error) : NULL;
    if (context_ok(context)) {
        PARALLEL_FOR(plan.parts)
        for (int part = 0; part < plan.parts; part++)
            scatter_part(source, &plan, part, view, times);
    }
    grouping_release(&plan);
    return times;
}

static void fill_with_ones(csr *view, int threads, sparsum_error *error)
{
    float *ones = view->values = memory_new(view->entries, sizeof *ones, error);
    int64_t count = ones ? view->entries : 0;
    PARALLEL_FOR(threads)
    for (int64_t at = 0; at < count; at++)
        ones[at] = 1;
}

static sparsum_status refuse_cell(const sparsum_table *table, sparsum_repeats rule, cell at,
                                  sparsum_error *error)
{
    sparsum_id_buffer buffer;
    phrase row = phrase_quoted(sparsum_ids_get(table->ids[SPARSUM_ROWS], at.row, &buffer));
    phrase column = phrase_quoted(sparsum_ids_get(table->ids[SPARSUM_COLUMNS], at.column, &buffer));
    if (rule != SPARSUM_REPEATS_ERROR)
        return fail_at(error, table->name, 0,
                       "the values of (%s, %s) add up to more than float32 holds; scale them down", row.text,
                       column.text);
    const records *source = &table->records;
    int64_t lines[2] = {0, 0};
    for (int64_t record = 0, found = 0; record < source->count && found < 2; record++)
        if (source->numbers[SPARSUM_ROWS][record] == at.row &&
            source->numbers[SPARSUM_COLUMNS][record] == at.column)
            lines[found++] = records_line(source, record);
    file_line earlier = table_locate(table, lines[0]);
    bool elsewhere = earlier.file != table_locate(table, lines[1]).file;
    char first[320] = "";
    if (lines[0] > 0)
        snprintf(first, sizeof first, ", first on line %" PRId64 "%s%s", earlier.line,
                 elsewhere ? " of " : "", elsewhere ? earlier.file : "");
    return table_fail(error, table, lines[1],
                      "the pair (%s, %s) comes twice%s; "
                      "remove one, or merge them with " OPT(repeats) " last, sum, mean or max", row.text,
                                                            column.text, first);
}

static void spend_records(sparsum_table *table)
{
    records_release(&table->records);
    table->spent = true;
}

static void sort_on_host(sparsum_context *context, sparsum_table *table, sparsum_repeats rule,
                         record_order order, bool spend, csr *view)
{
    records *source = &table->records;
    int threads = context_threads(context, source->count, THREAD_RECORDS);
    bool by_time = source->times && rule == SPARSUM_REPEATS_LAST;
    double *times;
    if (order == UNORDERED) {
        times = scatter_records(context, source, by_time, view);
    } else {
        adopt_records(source, spend || order == STRICTLY_SORTED, view, threads, context->error);
        times = by_time ? memory_share(source->times) : NULL;
    }
    if (spend && context_ok(context))
        spend_records(table);
    if (!view->values)
        fill_with_ones(view, threads, context->error);
    if (table->in_rank_order)
        csr_redistribute(context, view, &times, &(rank_bounds){0});
    cell refused;
    if ((order != STRICTLY_SORTED || table->in_rank_order) &&
        merge_rows(context, view, (merged_beside){times, NULL}, rule, &refused) == SPARSUM_OK &&
        refused.row >= 0)
        refuse_cell(table, rule, refused, context->error);
    memory_free(times);
}

/* Returns false if the host must do it. The one view of a single-use table stays on the GPU for its method.
 */
static bool sort_on_gpu(sparsum_context *context, sparsum_table *table, sort_request request, csr *view)
{
    int64_t count = table->records.count;
    bool suits = !table->partial && count <= context->block_entries;
    bool sorted = false;
    if (GPU_IS_AT_HAND(context, suits ? count : 0, (double)count * SORTING_BYTES + 8.0 * view->rows)) {
        bool has_room = context->space != ON_GPU || context->spare_bytes > 8.0 * (double)count;
        if (request.overwrites && !table->cache && context->helper_count == 0 && has_room)
            request.cache = table->cache = device_cache_new(context->error);
        sorted = sort_records_cuda(context, &request, view);
    }
    if (request.cache)
        device_cache_use(context, request.cache);
    if (sorted && request.overwrites)
        spend_records(table);
    return sorted;
}

sparsum_status view_build(sparsum_context *context, sparsum_table *table, view_plan *plan,
                          weighting_statistics *learnt, csr *view)
{
    records *source = &table->records;
    record_order order = find_order(source, context_threads(context, source->count, THREAD_RECORDS));
    bool spend = table->single_use && (plan->rule != SPARSUM_REPEATS_ERROR || order == STRICTLY_SORTED);
    *view = (csr){.rows = table->summary.rows,
                  .columns = table->summary.columns,
                  .entries = source->count,
                  .others.exist = table->partial};
    /* The host takes the logarithms, whose last bit would otherwise depend on the device. */
    sort_request request = {source, table->early, plan->rule,
                            spend,  NULL,         learnt->weighting != SPARSUM_WEIGHTING_LOG};
    if (order != UNORDERED || !sort_on_gpu(context, table, request, view))
        sort_on_host(context, table, plan->rule, order, spend, view);
    early_upload_free(&table->early);
    table->spent |= table->partial; /* on all ranks alike */
    csr_count_others(context, view);
    plan->merged_entries = csr_all_entries(view);
    if (plan->positive && context_ok(context)) {
        csr_keep_positive(view, context->error);
        csr_count_others(context, view);
    }
    weighting_apply(context, table->name, learnt, view->values != table->records.values, view);
    if (!context_ok(context)) {
        csr_release(view);
        memory_free(learnt->idf);
        learnt->idf = NULL;
    }
    return context_status(context);
}

static const csr *cached_view(const sparsum_table *table, int slot)
{
    /* Without repeats, every rule gives the same view. */
    bool any_rule = slot != PURCHASES_VIEW && table->summary.repeats == 0;
    for (int rule = SPARSUM_REPEATS_LAST; any_rule && rule <= SPARSUM_REPEATS_ERROR; rule++)
        if (table->views[rule].offsets)
            return &table->views[rule];
    return table->views[slot].offsets ? &table->views[slot] : NULL;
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

sparsum_status table_visit(sparsum_context *context, const sparsum_table *table, const csr *view)
{
    const records *all = &table->records;
    const void *arrays[] = {all->numbers[0], all->numbers[1], all->values, view ? view->indices : NULL,
                            view ? view->values : NULL};
    device_cache_use(context, table->cache);
    for (int at = 0; table->cache && at < COUNT_OF(arrays); at++)
        device_cache_add(context, table->cache, arrays[at],
                         4 * (size_t)(view && at > 2 ? view->entries : all->count), NULL);
    return context_status(context);
}

/* Records in rank order were sent to their rows' ranks before they were merged. If that has left fewer, the
 * even shares are other ones. */
static sparsum_status settle(sparsum_context *context, const sparsum_table *table, csr *view)
{
    if (!table->in_rank_order)
        return csr_settle(context, view);
    return csr_all_entries(view) == table->summary.records
               ? SPARSUM_OK
               : csr_redistribute(context, view, NULL, &(rank_bounds){0});
}

static sparsum_status find_view(sparsum_context *context, sparsum_table *table, sparsum_repeats rule,
                                bool positive, const csr **view)
{
    *view = NULL;
    if (!context_ok(context))
        return context_status(context);
    if (table->repeats != SPARSUM_REPEATS_AUTO)
        rule = table->repeats;
    pthread_mutex_lock(&table->lock);
    positive = positive && (table->views[PURCHASES_VIEW].offsets || table->partial ||
                            records_first_outside(context, &table->records, FLT_TRUE_MIN, FLT_MAX) >= 0);
    int slot = positive ? PURCHASES_VIEW : (int)rule;
    *view = table->partial ? NULL : cached_view(table, slot);
    if (!*view && table_require_share(context, table) == SPARSUM_OK) {
        *view = &table->views[slot];
        table->learnt[slot].weighting = table->weighting;
        view_plan plan = {.rule = rule, .positive = positive};
        if (view_build(context, table, &plan, &table->learnt[slot], &table->views[slot]) == SPARSUM_OK &&
            settle(context, table, &table->views[slot]) == SPARSUM_OK)
            set_entries(table, plan.merged_entries);
    }
    pthread_mutex_unlock(&table->lock);
    return context_ok(context) ? table_visit(context, table, *view) : context_status(context);
}

sparsum_status table_view(sparsum_context *context, sparsum_table *table, sparsum_repeats rule,
                          const csr **view)
{
    return find_view(context, table, rule, false, view);
}

sparsum_status table_purchases(sparsum_context *context, sparsum_table *table, const csr **view)
{
    return find_view(context, table, SPARSUM_REPEATS_SUM, true, view);
}

sparsum_status table_feedback(sparsum_context *context, sparsum_table *table, feedback kind, csr *cells,
                              const weighting_statistics **learnt)
{
    const csr *view;
    *cells = (csr){0};
    /* A dense table has to write something in every cell, so there a 0 is no count. */
    bool positive = kind == PURCHASES ||
                    (kind == COUNTS && (table->has_returns || strcmp(table->summary.format, "dense") == 0));
    sparsum_repeats rule = kind == RATINGS ? SPARSUM_REPEATS_LAST : SPARSUM_REPEATS_SUM;
    if (find_view(context, table, rule, positive, &view) != SPARSUM_OK)
        return context_status(context);
    if (learnt)
        *learnt = &table->learnt[view - table->views];
    *cells = csr_share(view);
    return SPARSUM_OK;
}

sparsum_status table_vectors(sparsum_context *context, sparsum_table *table, sparsum_axis of, csr *cells)
{
    csr rows = *cells = (csr){0};
    const csr *view = NULL;
    view_plan plan = {table->repeats ? table->repeats : SPARSUM_REPEATS_SUM, table->has_returns, 0};
    if (table->weighting <= SPARSUM_WEIGHTING_NONE && !table->partial) {
        if (find_view(context, table, plan.rule, plan.positive, &view) == SPARSUM_OK)
            rows = csr_share(view);
    } else if (UNTIL_FAILURE(context_status(context), table_require_records(table, context->error),
                             view_build(context, table, &plan, &(weighting_statistics){0}, &rows)) ==
               SPARSUM_OK) {
        table_note_entries(table, plan.merged_entries);
    }
    if (of == SPARSUM_ROWS)
        *cells = csr_share(&rows);
    else if (context_ok(context))
        csr_transpose(context, &rows, 0, cells);
    csr_release(&rows);
    return context_status(context);
}
