#include "fit/history.h"

#include <math.h>

#include "base/memory.h"
#include "table/grouping.h"
#include "table/merge.h"

enum { THREAD_EVENTS = 1 << 16 };

/* A time from the middle of the records, which a stray one is unlikely to be. */
static double find_origin(const records *all)
{
    double times[3] = {0, 0, 0};
    for (int at = 0; all->times && all->count > 0 && at < 3; at++)
        times[at] = all->times[all->count * (at + 1) / 4];
    return fmax(fmin(times[0], times[1]), fmin(fmax(times[0], times[1]), times[2]));
}

merging merging_for(const sparsum_table *table)
{
    const records *all = &table->records;
    bool ratings = table->values_are == CALLED_RATINGS;
    return (merging){.rule = table->repeats != SPARSUM_REPEATS_AUTO && table->repeats != SPARSUM_REPEATS_ERROR
                                 ? table->repeats
                             : ratings ? SPARSUM_REPEATS_LAST
                                       : SPARSUM_REPEATS_SUM,
                     .drops =
                         table->values_are >= CALLED_AMOUNTS || strcmp(table->summary.format, "dense") == 0,
                     .times = all->times != NULL,
                     .origin = find_origin(all)};
}

void history_release(history *own)
{
    csr_release(&own->pairs);
    memory_free(own->counts);
    memory_free(own->times);
    *own = (history){0};
}

/* Rows of events, each after the row's earlier pairs. */
typedef struct events {
    csr cells;
    float *counts;
    double *times;
} events;

static int64_t pairs_before(const event_source *source, int32_t row)
{
    return source->before ? source->before->pairs.offsets[smaller(row, source->before->pairs.rows)] : 0;
}

static void place_earlier(const sparsum_context *context, const history *before, const events *to)
{
    const csr *pairs = &before->pairs;
    PARALLEL_FOR(context_threads(context, pairs->entries, THREAD_EVENTS), schedule(dynamic, 1024))
    for (int32_t row = 0; row < pairs->rows; row++)
        for (int64_t at = pairs->offsets[row], place = to->cells.offsets[row]; at < pairs->offsets[row + 1];
             at++, place++) {
            to->cells.indices[place] = pairs->indices[at];
            to->cells.values[place] = history_value(before, at);
            to->counts[place] = before->counts ? before->counts[at] : 1;
            if (to->times)
                to->times[place] = before->times[at];
        }
}

static void place_part(const event_source *source, const int32_t *users, double origin, const grouping *plan,
                       int part, const events *to)
{
    const records *all = &source->table->records;
    int64_t *cursors = grouping_cursors(plan, part);
    for (int64_t at = grouping_first_item(plan, part), end = grouping_first_item(plan, part + 1); at < end;
         at++) {
        if (users[at] == source->rows)
            continue;
        int64_t place = cursors[users[at]]++ + pairs_before(source, users[at] + 1);
        int32_t column = all->numbers[SPARSUM_COLUMNS][at];
        to->cells.indices[place] = source->items ? source->items[column] : column;
        to->cells.values[place] = all->values ? all->values[at] : 1;
        if (to->times)
            to->times[place] = all->times ? all->times[at] - origin : source->now;
    }
}

/* An earlier pair has its count already. */
static void count_events(const sparsum_context *context, const events *all)
{
    PARALLEL_FOR(context_threads(context, all->cells.entries, THREAD_EVENTS))
    for (int64_t at = 0; at < all->cells.entries; at++)
        all->counts[at] = all->cells.values[at] > 0 ? 1 : 0;
}

static events group_events(const sparsum_context *context, const event_source *source, const merging *how)
{
    const records *all = &source->table->records;
    const int32_t *users = source->users ? source->users : all->numbers[SPARSUM_ROWS];
    events made = {.cells = {.rows = source->rows, .columns = source->columns}};
    grouping plan;
    grouping_plan(context, users, all->count, source->rows + 1, &plan);
    int64_t *offsets = made.cells.offsets = memory_new(source->rows + 1LL, sizeof *offsets, context->error);
    for (int32_t row = 0; offsets && row <= source->rows; row++)
        made.cells.entries = offsets[row] = plan.offsets[row] + pairs_before(source, row);
    made.cells.indices = memory_new(made.cells.entries, sizeof(int32_t), context->error);
    made.cells.values = memory_new(made.cells.entries, sizeof(float), context->error);
    made.counts = memory_new(made.cells.entries, sizeof(float), context->error);
    made.times = how->times ? memory_new(made.cells.entries, sizeof(double), context->error) : NULL;
    if (context_ok(context)) {
        PARALLEL_FOR(plan.parts)
        for (int part = 0; part < plan.parts; part++)
            place_part(source, users, how->origin, &plan, part, &made);
        count_events(context, &made);
        if (source->before)
            place_earlier(context, source->before, &made);
    }
    grouping_release(&plan);
    return made;
}

static void drop_returned(history *own)
{
    csr *pairs = &own->pairs;
    pairs->entries = 0;
    for (int64_t row = 0, at = 0; row < pairs->rows; pairs->offsets[++row] = pairs->entries)
        for (; at < pairs->offsets[row + 1]; at++) {
            pairs->indices[pairs->entries] = pairs->indices[at];
            pairs->values[pairs->entries] = pairs->values[at];
            own->counts[pairs->entries] = own->counts[at];
            if (own->times)
                own->times[pairs->entries] = own->times[at];
            pairs->entries += pairs->values[at] > 0;
        }
}

/* Leaves out the arrays that say nothing. */
static void simplify(const sparsum_context *context, bool drops, history *own)
{
    int returned = 0;
    int valued = 0;
    int repeated = 0;
    PARALLEL_FOR(context_threads(context, own->pairs.entries, THREAD_EVENTS),
                 reduction(|
                           : returned, valued, repeated))
    for (int64_t at = 0; at < own->pairs.entries; at++) {
        returned |= own->pairs.values[at] <= 0;
        valued |= own->pairs.values[at] != 1;
        repeated |= own->counts[at] > 1;
    }
    if (drops && returned)
        drop_returned(own);
    if (!valued) {
        memory_free(own->pairs.values);
        own->pairs.values = NULL;
    }
    if (!repeated) {
        memory_free(own->counts);
        own->counts = NULL;
    }
}

history history_build(sparsum_context *context, const event_source *source, const merging *how,
                      int64_t *merged)
{
    events all = group_events(context, source, how);
    cell refused = {-1, -1};
    if (context_ok(context))
        merge_rows(context, &all.cells, (merged_beside){all.times, all.counts}, how->rule, &refused);
    if (refused.row >= 0)
        error_set(context->error, SPARSUM_BAD_DATA, source->table->name, 0,
                  "the values of a pair add up to more than float32 holds; scale them down");
    history made = {all.cells, all.counts,
                    how->times ? memory_new(all.cells.entries, sizeof(float), context->error) : NULL};
    PARALLEL_FOR(context_threads(context, all.cells.entries, THREAD_EVENTS))
    for (int64_t at = 0; at < (made.times ? all.cells.entries : 0); at++)
        made.times[at] = nearest_float(all.times[at]);
    memory_free(all.times);
    if (merged)
        *merged = made.pairs.entries;
    if (context_ok(context))
        simplify(context, how->drops, &made);
    return made;
}

/* NULL for NULL. */
static void *copy_rows(const sparsum_context *context, const csr *from, const void *numbers,
                       const int32_t *rows, int32_t first, const csr *to)
{
    int32_t *copy = numbers && to->offsets ? memory_new(to->entries, sizeof *copy, context->error) : NULL;
    for (int32_t row = 0; copy && row < to->rows; row++)
        if (csr_row_length(to, row) > 0)
            memcpy(copy + to->offsets[row],
                   (const int32_t *)numbers + from->offsets[rows ? rows[row] : first + row],
                   (size_t)csr_row_length(to, row) * sizeof *copy);
    return copy;
}

history history_rows(const sparsum_context *context, const history *all, const int32_t *rows, int32_t first,
                     int32_t count)
{
    const csr *from = &all->pairs;
    history some = {.pairs = {.rows = count, .columns = from->columns}};
    csr *to = &some.pairs;
    to->offsets = memory_new(count + 1LL, sizeof *to->offsets, context->error);
    for (int32_t row = 0; to->offsets && row < count; row++) {
        int32_t own = rows ? rows[row] : first + row;
        to->offsets[row + 1] = to->entries += own < 0 ? 0 : csr_row_length(from, own);
    }
    to->indices = copy_rows(context, from, from->indices, rows, first, to);
    to->values = copy_rows(context, from, from->values, rows, first, to);
    some.counts = copy_rows(context, from, all->counts, rows, first, to);
    some.times = copy_rows(context, from, all->times, rows, first, to);
    return some;
}

bool history_has_positive(const history *own)
{
    int64_t at = 0;
    while (at < own->pairs.entries && history_value(own, at) <= 0)
        at++;
    return at < own->pairs.entries;
}
