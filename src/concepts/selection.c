/* A closed set takes in the addable columns that all its rows have, and is dropped for any other such column.
 * Its stability is the least number of its rows that lack a further column. For a column that can no longer
 * be added, that only falls further down (Buzmakov, Kuznetsov and Napoli, 2015). */
#include "concepts/selection.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

enum { AREA_COLUMNS = 256 };

typedef struct selector {
    ranking ranked;
    const sparsum_concepts_options *options;
} selector;

static bool close_set(itemset *set)
{
    for (counted_column *each = set->columns; each < set->columns + set->count; each++) {
        if (each->count < set->support)
            continue;
        if (!(each->roles & ADDABLE))
            return false;
        set->members[set->size++] = each->column;
        each->roles = 0;
    }
    return true;
}

static int32_t highest_count(const itemset *set, int32_t unless)
{
    int32_t highest = 0;
    for (const counted_column *each = set->columns; each < set->columns + set->count; each++)
        highest = each->roles && !(each->roles & unless) && each->count > highest ? each->count : highest;
    return highest;
}

/* With n more columns, a set has at most the rows of the nth fullest. */
static double most_area(const itemset *set, int32_t longest)
{
    int32_t counts[AREA_COLUMNS];
    int32_t count = 0;
    for (const counted_column *each = set->columns; each < set->columns + set->count; each++) {
        if (each->roles & ADDABLE && count == AREA_COLUMNS)
            return (double)set->support * longest;
        if (each->roles & ADDABLE)
            counts[count++] = each->count;
    }
    sort_members(counts, count);
    double most = 0;
    for (int32_t more = 1; more <= count && set->size + more <= longest; more++)
        most = fmax(most, (double)(set->size + more) * counts[count - more]);
    return most;
}

/* Returns whether any child is left. */
static bool prune(const selector *job, int thread, itemset *set)
{
    const ranking *ranked = &job->ranked;
    sparsum_concept_order order = job->options->sort;
    int32_t longest = ranked->walk.all->longest_row;
    int32_t addable = 0;
    for (counted_column *each = set->columns; each < set->columns + set->count; each++) {
        double most = order == SPARSUM_CONCEPTS_BY_AREA ? (double)each->count * longest : each->count;
        if (!ranking_wants(ranked, thread, most, each->count, set->size + 1))
            each->roles &= ~ADDABLE;
        if (job->options->frequent && order != SPARSUM_CONCEPTS_BY_STABILITY)
            each->roles &= ~WATCHED;
        addable += each->roles & ADDABLE;
    }
    double most = !ranked->top || order == SPARSUM_CONCEPTS_BY_SUPPORT ? INFINITY
                  : order == SPARSUM_CONCEPTS_BY_AREA                  ? most_area(set, longest)
                                                      : set->support - highest_count(set, ADDABLE);
    return set->size + addable >= job->options->min_size &&
           ranking_wants(ranked, thread, most, set->support, set->size + 1);
}

/* With a support of 1, the maximal sets are the rows that no other contains. */
static void offer_rows(selector *job, int thread, const itemset *top, sparsum_error *error)
{
    const crosses *all = job->ranked.walk.all;
    int32_t *extent = memory_new(top->support, sizeof *extent, error);
    bool *done = memory_new(top->support, sizeof *done, error);
    for (int32_t row = 0; done && row < top->support && !context_cancelled(job->ranked.context); row++) {
        const int32_t *columns = all->rows.indices + all->rows.offsets[row];
        int32_t size = csr_row_length(&all->rows, row);
        int32_t support =
            done[row] || size < job->options->min_size ? 0 : crosses_extent(all, columns, size, extent);
        int32_t equal = 0;
        for (int32_t at = 0; at < support; at++) {
            done[extent[at]] |= csr_row_length(&all->rows, extent[at]) == size;
            equal += csr_row_length(&all->rows, extent[at]) == size;
        }
        double key = (double)support * (job->options->sort == SPARSUM_CONCEPTS_BY_AREA ? size : 1);
        if (support > 0 && equal == support && ranking_wants(&job->ranked, thread, key, support, size))
            ranking_offer(&job->ranked, thread, (ranked_set){.key = key, .support = support, .size = size},
                          columns, false, error);
    }
    memory_free(extent);
    memory_free(done);
}

static bool visit(void *data, int thread, itemset *set, sparsum_error *error)
{
    selector *job = data;
    const sparsum_concepts_options *options = job->options;
    if (options->maximal && job->ranked.min_support == 1) {
        offer_rows(job, thread, set, error);
        return false;
    }
    if (!options->frequent && !close_set(set))
        return false;
    int32_t below = highest_count(set, 0);
    double key = options->sort == SPARSUM_CONCEPTS_BY_AREA        ? (double)set->support * set->size
                 : options->sort == SPARSUM_CONCEPTS_BY_STABILITY ? set->support - below
                                                                  : set->support;
    if (set->size >= options->min_size && (!options->maximal || below < job->ranked.min_support) &&
        ranking_wants(&job->ranked, thread, key, set->support, set->size))
        ranking_offer(&job->ranked, thread,
                      (ranked_set){.key = key, .support = set->support, .size = set->size}, set->members,
                      false, error);
    return prune(job, thread, set);
}

ranked_list select_itemsets(sparsum_context *context, const crosses *all,
                            const sparsum_concepts_options *options, result_size limit)
{
    selector job = {{.walk = {.all = all, .visit = visit},
                     .min_support = (int32_t)larger(options->min_support, 1),
                     .top = options->top,
                     .counting = limit.rows > 0,
                     .limit = limit,
                     .one_walk = options->maximal && options->min_support <= 1,
                     .watches_all = options->sort == SPARSUM_CONCEPTS_BY_STABILITY},
                    options};
    ranking_run(context, &job.ranked);
    return job.ranked.found;
}

concept_list concepts_of_ranked(sparsum_context *context, const ranked_list *ranked)
{
    concept_list list = {0};
    concepts_reserve(&list, ranked->count, ranked->used, context->error);
    for (int64_t at = 0; at < ranked->count && context_ok(context); at++) {
        list.supports[at] = ranked->sets[at].support;
        sets_add(&list.intents, ranked->members + ranked->sets[at].first, ranked->sets[at].size,
                 context->error);
    }
    return list;
}
