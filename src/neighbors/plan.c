#include "neighbors/plan.h"

#include <float.h>

#include "table/grouping.h"

enum { THREAD_ITEMS = 1 << 15 };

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

sparsum_status plan_arithmetic(const sparsum_context *context, const vector_survey *survey, int lowest,
                               int highest, search_plan *plan)
{
    double most = survey->most_squares;
    bool negative = survey->negative;
    scoring *rule = &plan->rule;
    if (rule->metric == SPARSUM_DOT && most > FLT_MAX / 2)
        return fail(context->error, SPARSUM_BAD_DATA,
                    "dot products of these values could exceed what float32 holds; scale the values down, or "
                    "use " OPT_IS(metric, "cosine"));
    double unit = survey->fineness ? ldexp(1, FINENESS_ZERO - survey->fineness) : 1;
    double units = survey->largest / unit;
    bool whole = units <= INT8_MAX;
    bool exact = whole && units <= highest && (!negative || -units >= lowest) &&
                 most / (unit * unit) <= INT32_MAX && plan->vectors < PACKED_POSITIONS;
    plan->largest = exact ? (int32_t)larger((int64_t)units, 1) : 0;
    rule->unit = exact ? unit : 0;
    rule->noise = negative && !whole && (rule->center || rule->metric != SPARSUM_DOT) ? 0x1p-22 : 0;
    rule->screened = !survey->tiny && most <= 0x1p80;
    return context_status(context);
}

sparsum_status plan_order(arena *memory, const vector_facts *facts, const int32_t *degrees, search_plan *plan)
{
    const sparsum_context *context = memory->context;
    int32_t vectors = plan->vectors;
    plan->positions = arena_take(memory, vectors, sizeof *plan->positions);
    plan->order = arena_take(memory, vectors, sizeof *plan->order);
    plan->ranks = arena_take(memory, plan->dimensions, sizeof *plan->ranks);
    plan->offsets = arena_take(memory, (int64_t)vectors + 1, sizeof *plan->offsets);
    plan->work = arena_take(memory, vectors, sizeof *plan->work);
    plan->norms = arena_take(memory, vectors, sizeof *plan->norms);
    plan->sizes = arena_take(memory, (int64_t)vectors + CLASS_STEP, sizeof *plan->sizes);
    if (!plan->sizes)
        return context_status(context);

    int threads = context_threads(context, (int64_t)vectors + plan->dimensions, THREAD_ITEMS);
    PARALLEL_FOR(threads)
    for (int32_t dimension = 0; dimension < plan->dimensions; dimension++)
        plan->ranks[dimension] = bucket_of(degrees[dimension]);
    PARALLEL_FOR(threads)
    for (int32_t vector = 0; vector < vectors; vector++)
        plan->positions[vector] = bucket_of_vector(&facts[vector]);
    sort_buckets(context, plan->positions, vectors, NULL);
    sort_buckets(context, plan->ranks, plan->dimensions, plan->dimensions_of_size);
    if (!context_ok(context))
        return context_status(context);

    PARALLEL_FOR(threads)
    for (int32_t vector = 0; vector < vectors; vector++) {
        plan->order[plan->positions[vector]] = vector;
        place_vector(&plan->rule, &facts[vector], plan->positions[vector],
                     (position_arrays){plan->offsets + 1, plan->work, plan->norms, plan->sizes});
    }
    add_up_in_place_32(context, plan->offsets + 1, vectors);
    return SPARSUM_OK;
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
