/* A rule for each cover pair of the lattice (Luxenburger, 1991). */
#include <stdlib.h>

#include "base/memory.h"
#include "concepts/covers.h"
#include "concepts/measures.h"
#include "concepts/rules.h"

enum { ROUND_RULES = 1 << 12 };

typedef struct rule {
    double key;
    int32_t lower, upper;
    int32_t conclusion, conclusion_support;
} rule;

/* By falling key, and then as the lower concepts are sorted: by falling support. */
static int compare_rules(const void *first, const void *second)
{
    const rule *a = first;
    const rule *b = second;
    return a->key != b->key       ? (a->key < b->key) - (a->key > b->key)
           : a->lower != b->lower ? a->lower - b->lower
                                  : a->upper - b->upper;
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

static int64_t choose_rules(sparsum_context *context, const lattice *made, double min_confidence, rule *rules,
                            int32_t *scratch, set_list *conclusions)
{
    const int32_t *supports = made->concepts.supports;
    int64_t count = 0;
    for (int64_t at = 0; at < made->count && count < INT32_MAX && context_ok(context); at++) {
        if ((double)supports[made->lowers[at]] / supports[made->uppers[at]] < min_confidence)
            continue;
        rules[count] = (rule){0, made->lowers[at], made->uppers[at], (int32_t)count, 0};
        lattice_require(context, made, 20 * count + sets_bytes(conclusions));
        add_conclusion(&made->concepts.intents, rules[count++], scratch, conclusions, context->error);
    }
    return context_ok(context) ? count : 0;
}

static void measure_rules(sparsum_context *context, const crosses *all, const int32_t *supports,
                          sparsum_rule_order order, rule *rules, const set_list *conclusions)
{
    int64_t count = conclusions->count;
    for (int64_t first = 0; first < count && context_ok(context); first += ROUND_RULES) {
        PARALLEL_FOR(context_threads(context, count, ROUND_RULES))
        for (int64_t at = first; at < smaller(first + ROUND_RULES, count); at++) {
            const int32_t *conclusion = conclusions->members + conclusions->offsets[at];
            int32_t size = sets_size(conclusions, at);
            rule *own = &rules[at];
            own->conclusion_support =
                size == 1 ? all->supports[*conclusion] : crosses_extent(all, conclusion, size, NULL);
            own->key = rule_measure(order, (rule_counts){supports[own->lower], supports[own->upper],
                                                         own->conclusion_support, all->rows.rows});
        }
        context_progress(context, "measuring", (double)first / (double)count);
    }
}

set_pairs basis_rules(sparsum_context *context, const crosses *all, const sparsum_rules_options *options)
{
    lattice made;
    lattice_make(context, all, (int32_t)larger(options->min_support, 1), &made);
    const int32_t *supports = made.concepts.supports;
    arena memory = arena_in(context, ON_HOST);
    int32_t *scratch = arena_take(&memory, 2LL * all->longest_row, sizeof *scratch);
    rule *rules = arena_take(&memory, made.count, sizeof *rules);
    set_pairs pairs = {0};
    int64_t count =
        rules ? choose_rules(context, &made, options->min_confidence, rules, scratch, &pairs.lists[1]) : 0;
    if (count > 0) {
        measure_rules(context, all, supports, options->sort, rules, &pairs.lists[1]);
        qsort(rules, (size_t)count, sizeof *rules, compare_rules);
    }
    pairs_take_rules(context, &pairs, options->top ? smaller(count, options->top) : count, all->rows.rows);
    for (int64_t at = 0; rules && at < pairs.count; at++) {
        pairs.picks[0][at] = rules[at].upper;
        pairs.picks[1][at] = rules[at].conclusion;
        pairs.supports[at] = supports[rules[at].lower];
        pairs.side_supports[0][at] = supports[rules[at].upper];
        pairs.side_supports[1][at] = rules[at].conclusion_support;
    }
    pairs.lists[0] = made.concepts.intents;
    made.concepts.intents = (set_list){0};
    arena_release(&memory);
    lattice_release(&made);
    return pairs;
}
