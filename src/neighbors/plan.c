#include "neighbors/plan.h"

#include <float.h>

#include "table/grouping.h"

enum { THREAD_ITEMS = 1 << 15, BUCKET_BITS = 4 };

/* Sixteen buckets for each power of two, the largest numbers first. */
static int32_t bucket_of(int64_t number)
{
    int shift = (int)larger(bits_for(number + 1) - 1 - BUCKET_BITS, 0);
    return SIZE_BUCKETS - 1 - (int32_t)((shift << BUCKET_BITS) + (number >> shift));
}

static double least_in_bucket(int32_t bucket)
{
    int rising = SIZE_BUCKETS - 1 - bucket;
    int shift = (int)larger((rising >> BUCKET_BITS) - 1, 0);
    return ldexp(rising - (shift << BUCKET_BITS), shift);
}

/* Replaces each bucket by its item's place in a stable sort. `sizes` may be NULL. */
static void sort_buckets(const sparsum_context *context, int32_t *items, int32_t count, int32_t *sizes)
{
    grouping groups;
    if (grouping_plan(context, items, count, SIZE_BUCKETS, &groups) == SPARSUM_OK) {
        for (int bucket = 0; sizes && bucket < SIZE_BUCKETS; bucket++)
            sizes[bucket] = (int32_t)(groups.offsets[bucket + 1] - groups.offsets[bucket]);
        PARALLEL_FOR(groups.parts)
        for (int part = 0; part < groups.parts; part++) {
            int64_t *cursors = grouping_cursors(&groups, part);
            int64_t end = grouping_first_item(&groups, part + 1);
            for (int64_t at = grouping_first_item(&groups, part); at < end; at++)
                items[at] = (int32_t)cursors[items[at]]++;
        }
    }
    grouping_release(&groups);
}

/* It leaves each vector's bucket as its position. */
sparsum_status plan_survey(const sparsum_context *context, const vector_facts *facts, int lowest, int highest,
                           search_plan *plan)
{
    double most = 0;
    double least = 1;
    float largest = 0;
    int32_t fineness = 0;
    int64_t work = 0;
    int negative = 0;
    int32_t vectors = context_ok(context) ? plan->vectors : 0;
    PARALLEL_FOR(context_threads(context, vectors, THREAD_ITEMS),
                 reduction(max
                           : most, largest, fineness, work) reduction(|
                                                                      : negative) reduction(min
                                                                                            : least))
    for (int32_t vector = 0; vector < vectors; vector++) {
        const vector_facts *one = &facts[vector];
        most = one->squares > most ? one->squares : most;
        least = one->squares > 0 && one->squares < least ? one->squares : least;
        largest = one->largest > largest ? one->largest : largest;
        fineness = one->fineness > fineness ? one->fineness : fineness;
        work = larger(work, one->work);
        negative |= one->negative;
        plan->positions[vector] = bucket_of(larger(one->work, LITTLE_WORK - 1));
    }
    plan->most_work = work;
    scoring *rule = &plan->rule;
    if (rule->metric == SPARSUM_DOT && most > FLT_MAX / 2)
        return fail(context->error, SPARSUM_BAD_DATA,
                    "dot products of these values could exceed what float32 holds; scale the values down, or "
                    "use " OPT_IS(metric, "cosine"));
    double unit = fineness ? ldexp(1, FINENESS_ZERO - fineness) : 1;
    double units = largest / unit;
    bool whole = units <= INT8_MAX;
    bool exact = whole && units <= highest && (!negative || -units >= lowest) &&
                 most / (unit * unit) <= INT32_MAX && plan->vectors < PACKED_POSITIONS;
    plan->largest = exact ? (int32_t)larger((int64_t)units, 1) : 0;
    rule->unit = exact ? unit : 0;
    rule->noise = negative && !whole && (rule->center || rule->metric != SPARSUM_DOT) ? 0x1p-22 : 0;
    rule->screened = least >= 0x1p-80 && most <= 0x1p80;
    return context_status(context);
}

void plan_order(arena *memory, const vector_facts *facts, const int32_t *degrees, search_plan *plan)
{
    const sparsum_context *context = memory->context;
    int32_t vectors = plan->vectors;
    plan->order = arena_take(memory, vectors, sizeof *plan->order);
    plan->ranks = arena_take(memory, plan->dimensions, sizeof *plan->ranks);
    plan->offsets = arena_take(memory, (int64_t)vectors + 1, sizeof *plan->offsets);
    plan->work = arena_take(memory, vectors, sizeof *plan->work);
    plan->norms = arena_take(memory, vectors, sizeof *plan->norms);
    plan->sizes = arena_take(memory, (int64_t)vectors + CLASS_STEP, sizeof *plan->sizes);
    if (!plan->sizes)
        return;

    int threads = context_threads(context, (int64_t)vectors + plan->dimensions, THREAD_ITEMS);
    PARALLEL_FOR(threads)
    for (int32_t dimension = 0; dimension < plan->dimensions; dimension++)
        plan->ranks[dimension] = bucket_of(degrees[dimension]);
    sort_buckets(context, plan->positions, vectors, NULL);
    sort_buckets(context, plan->ranks, plan->dimensions, plan->dimensions_of_size);
    if (!context_ok(context))
        return;

    PARALLEL_FOR(threads)
    for (int32_t vector = 0; vector < vectors; vector++) {
        int32_t position = plan->positions[vector];
        double squares = facts[vector].squares;
        plan->order[position] = vector;
        plan->offsets[position + 1] = facts[vector].length;
        plan->work[position] = facts[vector].work;
        plan->norms[position] = plan->rule.metric == SPARSUM_JACCARD ? squares : sqrt(squares);
        plan->sizes[position] = scoring_size(&plan->rule, plan->norms[position]);
    }
    add_up_in_place_32(context, plan->offsets + 1, vectors);
}

int32_t plan_dimensions_from(const search_plan *plan, int64_t degree)
{
    int32_t count = 0;
    for (int32_t bucket = bucket_of(degree); bucket >= 0; bucket--)
        count += plan->dimensions_of_size[bucket];
    return count;
}

/* Classes grow geometrically, as work differs most among the first vectors. */
static void cut_classes(int32_t vectors, staircase *stairs)
{
    stairs->classes = 0;
    stairs->starts[0] = 0;
    for (int64_t end = 0; end < vectors; stairs->starts[++stairs->classes] = (int32_t)end) {
        int left = MOST_CLASSES - stairs->classes;
        double wanted = end ? (double)end * pow((double)vectors / (double)end, 1.0 / left) : 0;
        end = larger(end + CLASS_STEP, (int64_t)wanted / CLASS_STEP * CLASS_STEP);
        end = left == 1 ? vectors : smaller(end, vectors);
    }
}

/* A vector of a class has a dimension of degree d with a chance of about d times the class's share. */
static void find_shares(const sparsum_context *context, const search_plan *plan, double *shares)
{
    const staircase *stairs = &plan->stairs;
    double total = 0;
    for (int32_t group = 0; group < stairs->classes; group++) {
        int32_t size = stairs->starts[group + 1] - stairs->starts[group];
        int64_t work = 0;
        PARALLEL_FOR(context_threads(context, size, THREAD_ITEMS), reduction(+ : work))
        for (int32_t position = stairs->starts[group]; position < stairs->starts[group + 1]; position++)
            work += plan->work[position];
        shares[group] = (double)work / size;
        total += (double)work;
    }
    for (int32_t group = 0; group < stairs->classes; group++)
        shares[group] /= total + 1;
}

/* Takes dimensions for as long as each gains, and none unless they pay for the pair. */
static int32_t best_depth(const search_plan *plan, const dense_costs *costs, double query_share, double share)
{
    int64_t depth = 0;
    double gain = 0;
    for (int32_t bucket = 0; bucket < SIZE_BUCKETS; bucket++) {
        if (plan->dimensions_of_size[bucket] == 0)
            continue;
        double degree = least_in_bucket(bucket);
        double both = fmin(degree * share, 1) * (costs->sparse_queries ? 1 : fmin(degree * query_share, 1));
        if (both * costs->product <= 1)
            break;
        depth += plan->dimensions_of_size[bucket];
        gain += plan->dimensions_of_size[bucket] * (both * costs->product - 1);
    }
    depth = divide_up(depth, costs->depth_step) * costs->depth_step;
    return gain > costs->pair ? (int32_t)smaller(depth, costs->most_depth) : 0;
}

static void set_depths(search_plan *plan, const dense_costs *costs, const double *shares)
{
    staircase *stairs = &plan->stairs;
    for (int32_t query = 0; query < stairs->classes; query++)
        for (int32_t group = 0; group < stairs->classes; group++) {
            bool within = stairs->starts[larger(query, group) + 1] <= costs->most_width;
            int64_t depth = within ? best_depth(plan, costs, shares[query], shares[group]) : 0;
            depth = query > 0 ? smaller(depth, stairs->depths[query - 1][group]) : depth;
            depth = group > 0 ? smaller(depth, stairs->depths[query][group - 1]) : depth;
            stairs->depths[query][group] = (int32_t)depth;
        }
    for (int32_t group = 0; group < stairs->classes; group++) {
        int64_t steps = divide_up(stairs->starts[group + 1] - stairs->starts[group], CLASS_STEP);
        stairs->first_cells[group + 1] =
            stairs->first_cells[group] + steps * CLASS_STEP * stairs->depths[0][group];
    }
}

void plan_staircase(const sparsum_context *context, search_plan *plan, dense_costs costs)
{
    staircase *stairs = &plan->stairs;
    double shares[MOST_CLASSES];
    cut_classes(plan->vectors, stairs);
    find_shares(context, plan, shares);
    if (plan->rule.min_overlap > 1) /* overlaps are counted entry by entry */
        costs.product = 0;
    do {
        set_depths(plan, &costs, shares);
        costs.product *= 0.75;
    } while ((double)stairs->first_cells[stairs->classes] > fmax(costs.most_cells, 0));
}
