/* sparsum_rules: one for each cover pair. */
#include <stdlib.h>

#include "base/memory.h"
#include "concepts/covers.h"
#include "concepts/pairs.h"
#include "runtime/options.h"

enum { ROUND_RULES = 1 << 12 };

#define OPTIONS_TYPE sparsum_rules_options
DEFINE_OPTIONS(rules, MIN_SUPPORT_OPTION,
               {OPTION(min_confidence), OPTION_SHARE, 0, 1, .help = "such as 0.8 or 80% (default 0)"})

typedef struct rule {
    int32_t lower, upper;
    int32_t support, premise_support;
} rule;

/* By falling confidence, and then as the lower concepts are sorted: by falling support. */
static int compare_rules(const void *first, const void *second)
{
    const rule *a = first;
    const rule *b = second;
    int64_t less = (int64_t)b->support * a->premise_support - (int64_t)a->support * b->premise_support;
    return less ? (less > 0) - (less < 0) : a->lower != b->lower ? a->lower - b->lower : a->upper - b->upper;
}

static int64_t choose_rules(const lattice *made, double min_confidence, rule *rules)
{
    const int32_t *supports = made->concepts.supports;
    int64_t count = 0;
    for (int64_t at = 0; at < made->count; at++) {
        rule own = {made->lowers[at], made->uppers[at], supports[made->lowers[at]],
                    supports[made->uppers[at]]};
        if ((double)own.support / own.premise_support >= min_confidence)
            rules[count++] = own;
    }
    qsort(rules, (size_t)count, sizeof *rules, compare_rules);
    return count;
}

/* `scratch` has room for two intents. */
static void add_conclusion(const set_list *intents, rule own, int32_t *scratch, set_list *conclusions,
                           sparsum_error *error)
{
    int32_t size = sets_get(intents, own.lower, scratch);
    int32_t *premise = scratch + size;
    const int32_t *end = premise + sets_get(intents, own.upper, premise);
    int32_t count = 0;
    for (int32_t at = 0; at < size; at++) {
        if (premise < end && *premise == scratch[at])
            premise++;
        else
            scratch[count++] = scratch[at];
    }
    sets_add(conclusions, scratch, count, error);
}

static void measure_rules(sparsum_context *context, const crosses *all, const rule *rules, set_pairs *pairs)
{
    const set_list *conclusions = &pairs->lists[1];
    for (int64_t first = 0; first < pairs->count && context_ok(context); first += ROUND_RULES) {
        PARALLEL_FOR(context_threads(context, pairs->count, ROUND_RULES))
        for (int64_t at = first; at < smaller(first + ROUND_RULES, pairs->count); at++) {
            const int32_t *conclusion = conclusions->members + conclusions->offsets[at];
            int32_t size = sets_size(conclusions, at);
            int32_t having =
                size == 1 ? all->supports[*conclusion] : crosses_extent(all, conclusion, size, NULL);
            double confidence = (double)rules[at].support / rules[at].premise_support;
            pairs->picks[0][at] = rules[at].upper;
            pairs->supports[at] = rules[at].support;
            pairs->measures[0][at] = (float)confidence;
            pairs->measures[1][at] = (float)(confidence * all->rows.rows / having);
        }
        context_progress(context, "measuring", (double)first / (double)pairs->count);
    }
}

static set_pairs make_rules(sparsum_context *context, const crosses *all, lattice *made,
                            double min_confidence)
{
    arena memory = arena_in(context, ON_HOST);
    int32_t *scratch = arena_take(&memory, 2LL * all->longest_row, sizeof *scratch);
    rule *rules = arena_take(&memory, made->count, sizeof *rules);
    set_pairs pairs = {.count = rules ? choose_rules(made, min_confidence, rules) : 0};
    pairs.picks[0] = memory_new(pairs.count, sizeof(int32_t), context->error);
    pairs.supports = memory_new(pairs.count, sizeof(int32_t), context->error);
    pairs.measures[0] = memory_new(pairs.count, sizeof(float), context->error);
    pairs.measures[1] = memory_new(pairs.count, sizeof(float), context->error);
    for (int64_t at = 0; at < pairs.count && context_ok(context); at++) {
        lattice_require(context, made, 16 * pairs.count + sets_bytes(&pairs.lists[1]));
        add_conclusion(&made->concepts.intents, rules[at], scratch, &pairs.lists[1], context->error);
    }
    pairs.lists[0] = made->concepts.intents;
    made->concepts.intents = (set_list){0};
    measure_rules(context, all, rules, &pairs);
    arena_release(&memory);
    return pairs;
}

sparsum_status sparsum_rules(sparsum_context *context, sparsum_table *table,
                             const sparsum_rules_options *options, sparsum_result **result,
                             sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    sparsum_rules_options chosen;
    options_take(&rules_options, options, &chosen, context->error);
    crosses all = crosses_make(context, table);
    crosses_index(&all);
    lattice made;
    lattice_make(context, &all, (int32_t)larger(chosen.min_support, 1), &made);
    set_pairs pairs = make_rules(context, &all, &made, chosen.min_confidence);
    lattice_release(&made);
    crosses_release(&all);
    pairs_finish(context, &pairs, "premise", "conclusion", table->ids[SPARSUM_COLUMNS], result);
    return result_finish(call_end(own), result);
}
