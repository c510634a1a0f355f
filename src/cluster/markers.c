#include "cluster/markers.h"

#include <math.h>

#include "base/memory.h"
#include "base/top_list.h"

enum { THREAD_ENTRIES = 1 << 16, MOST_RUNS = 64 };

/* What chance gives the groups, times this, is a real difference. */
static const double LEAST_RATIO = 2;

/* One group's sums by column. Time follows its entries. */
typedef struct column_sums {
    double *sums;
    int32_t *met, count;
} column_sums;

/* What a value adds: itself, or 1 if it is above the column's threshold. */
static double part_of(const csr *cells, int64_t at, const double *thresholds)
{
    return thresholds ? (double)(cells->values[at] > thresholds[cells->indices[at]]) : cells->values[at];
}

static void add_up_group(const csr *cells, const double *thresholds, group_members members, int32_t group,
                         column_sums *own)
{
    while (own->count > 0)
        own->sums[own->met[--own->count]] = 0;
    int32_t count = 0;
    for (const int32_t *row = members.rows + members.starts[group];
         row < members.rows + members.starts[group + 1]; row++)
        for (int64_t at = cells->offsets[*row]; at < cells->offsets[*row + 1]; at++) {
            double part = part_of(cells, at, thresholds);
            int32_t column = own->met[count] = cells->indices[at];
            count += (own->sums[column] == 0) & (part > 0);
            own->sums[column] += part;
        }
    own->count = count;
}

static column_sums *take_sums(arena *host, int threads, int32_t columns)
{
    column_sums *each = arena_take(host, threads, sizeof *each);
    for (int thread = 0; each && thread < threads; thread++)
        each[thread] = (column_sums){arena_take(host, columns, sizeof(double)),
                                     arena_take(host, columns + 1LL, sizeof(int32_t)), 0};
    return each;
}

/* How the sums are cut up follows the table alone. */
static double *column_totals(arena *host, const csr *cells, const double *thresholds)
{
    int64_t columns = cells->columns;
    int64_t runs = larger(smaller(cells->entries / (THREAD_ENTRIES + 8 * columns), MOST_RUNS), 1);
    double *totals = arena_take(host, runs * columns, sizeof *totals);
    PARALLEL_FOR(context_threads(host->context, runs, 1))
    for (int64_t run = 0; run < (totals ? runs : 0); run++)
        for (int64_t at = cells->entries * run / runs, end = cells->entries * (run + 1) / runs; at < end;
             at++)
            totals[run * columns + cells->indices[at]] += part_of(cells, at, thresholds);
    for (int64_t at = columns; totals && at < runs * columns; at++)
        totals[at % columns] += totals[at];
    return totals;
}

static int threads_for(const sparsum_context *context, const csr *cells)
{
    return context_threads(context, cells->entries, larger(THREAD_ENTRIES, cells->columns));
}

static void list_markers(const column_sums *own, const double *totals, double size, double others,
                         int32_t group, marker *found)
{
    uint64_t best[GROUP_MARKERS] = {0};
    for (const int32_t *column = own->met; column < own->met + own->count; column++) {
        double lead = own->sums[*column] / size - (totals[*column] - own->sums[*column]) / others;
        if (lead > 0)
            top_offer(best, GROUP_MARKERS, top_key((float)lead, *column));
    }
    top_sort(best, GROUP_MARKERS);
    for (int32_t place = 0; place < GROUP_MARKERS && best[place]; place++) {
        int32_t column = top_index(best[place]);
        found[place] = (marker){group, place + 1, column, (float)(own->sums[column] / size),
                                (float)((totals[column] - own->sums[column]) / others)};
    }
}

marker *find_markers(sparsum_context *context, const csr *cells, bool by_mean, labelling groups,
                     int64_t *count)
{
    arena host = arena_in(context, ON_HOST);
    double *thresholds =
        by_mean ? column_totals(&host, cells, NULL) : arena_take(&host, cells->columns, sizeof(double));
    for (int32_t column = 0; thresholds && column < cells->columns; column++)
        thresholds[column] /= cells->rows;
    const double *totals = column_totals(&host, cells, thresholds);
    group_members members = members_of(&host, groups);
    int threads = threads_for(context, cells);
    column_sums *sums = take_sums(&host, threads, cells->columns);
    marker *found = memory_new((int64_t)groups.groups * GROUP_MARKERS, sizeof *found, context->error);
    int64_t marked = found && groups.groups > 1 ? groups.groups : 0;
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int64_t group = 0; group < marked; group++) {
        double size = members.starts[group + 1] - members.starts[group];
        add_up_group(cells, thresholds, members, (int32_t)group, &sums[omp_get_thread_num()]);
        list_markers(&sums[omp_get_thread_num()], totals, size, cells->rows - size, (int32_t)group,
                     found + group * GROUP_MARKERS);
    }
    *count = 0;
    for (int64_t at = 0; at < marked * GROUP_MARKERS; at++)
        if (found[at].rank > 0)
            found[(*count)++] = found[at];
    arena_release(&host);
    return found;
}

static double spread_from(const double *parts, int32_t groups)
{
    double sum = -1;
    int32_t filled = 0;
    for (int32_t group = 0; parts && group < groups; group++) {
        sum += parts[group];
        filled += parts[group] > 0;
    }
    return sum / (double)larger(filled - 1, 1);
}

/* Pearson's chi-square over the table's total, for each degree of freedom, with the rows pooled in their
 * groups. */
static double spread_of(arena *host, const csr *counts, const double *totals, labelling groups)
{
    group_members members = members_of(host, groups);
    int threads = threads_for(host->context, counts);
    column_sums *sums = take_sums(host, threads, counts->columns);
    double *parts = arena_take(host, groups.groups, sizeof *parts);
    PARALLEL_FOR(threads, schedule(dynamic, 1 + groups.groups / 1024))
    for (int32_t group = 0; group < (parts ? groups.groups : 0); group++) {
        column_sums *own = &sums[omp_get_thread_num()];
        add_up_group(counts, NULL, members, group, own);
        double total = 0;
        double part = 0;
        for (const int32_t *column = own->met; column < own->met + own->count; column++) {
            total += own->sums[*column];
            part += own->sums[*column] * own->sums[*column] / totals[*column];
        }
        parts[group] = total > 0 ? part / total : 0;
    }
    return spread_from(parts, groups.groups);
}

/* The same with each row by itself. */
static double spread_of_rows(arena *host, const csr *counts, const double *totals)
{
    double *parts = arena_take(host, counts->rows, sizeof *parts);
    PARALLEL_FOR(threads_for(host->context, counts), schedule(dynamic, 1024))
    for (int32_t row = 0; row < (parts ? counts->rows : 0); row++) {
        double total = 0;
        double part = 0;
        for (int64_t at = counts->offsets[row]; at < counts->offsets[row + 1]; at++) {
            double value = counts->values[at];
            total += value;
            part += value > 0 ? value * value / totals[counts->indices[at]] : 0;
        }
        parts[row] = total > 0 ? part / total : 0;
    }
    return spread_from(parts, counts->rows);
}

bool counts_differ(sparsum_context *context, const csr *counts, labelling groups)
{
    arena host = arena_in(context, ON_HOST);
    const double *totals = column_totals(&host, counts, NULL);
    double columns = 0;
    for (int32_t column = 0; context_ok(context) && column < counts->columns; column++)
        columns += totals[column] > 0;
    /* Among far more columns than rows, chance gives no direction more than this (Marchenko and Pastur). */
    double edge = pow(1 + sqrt(groups.rows / fmax(columns, 1)), 2);
    bool differ = spread_of(&host, counts, totals, groups) >
                  fmin(LEAST_RATIO, edge) * spread_of_rows(&host, counts, totals);
    arena_release(&host);
    return differ;
}
