/* sparsum_rules: one for each cover pair. */
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "concepts/covers.h"
#include "concepts/pairs.h"
#include "runtime/options.h"

enum { ROUND_RULES = 1 << 12 };

static const sparsum_rules_options DEFAULTS = {.size = sizeof DEFAULTS};

void sparsum_rules_options_init(sparsum_rules_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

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
static sparsum_status add_conclusion(const set_list *intents, rule own, int32_t *scratch,
                                     set_list *conclusions, sparsum_error *error)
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
    return sets_add(conclusions, scratch, count, error);
}

static sparsum_status measure_rules(sparsum_context *context, const crosses *all, const rule *rules,
                                    set_pairs *pairs, sparsum_error *error)
{
    const set_list *conclusions = &pairs->lists[1];
    sparsum_status status = SPARSUM_OK;
    for (int64_t first = 0; first < pairs->count && status == SPARSUM_OK; first += ROUND_RULES) {
#pragma omp parallel for num_threads(context_threads(context, pairs->count, ROUND_RULES))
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
        status = context_progress(context, "measuring", (double)first / (double)pairs->count, error);
    }
    return status;
}

static sparsum_status make_rules(sparsum_context *context, const crosses *all, lattice *made,
                                 double min_confidence, set_pairs *pairs, sparsum_error *error)
{
    arena memory = arena_in(context, ON_HOST);
    int32_t *scratch = arena_take(&memory, 2LL * all->longest_row, sizeof *scratch, error);
    rule *rules = arena_take(&memory, made->count, sizeof *rules, error);
    sparsum_status status = memory.status;
    pairs->count = rules ? choose_rules(made, min_confidence, rules) : 0;
    void *columns[] = {&pairs->picks[0], &pairs->supports, &pairs->measures[0], &pairs->measures[1]};
    for (int index = 0; index < COUNT_OF(columns) && status == SPARSUM_OK; index++)
        status = memory_reserve(columns[index], pairs->count, 4, error);
    for (int64_t at = 0; at < pairs->count && status == SPARSUM_OK; at++) {
        status = lattice_require(context, made, 16 * pairs->count + sets_bytes(&pairs->lists[1]), error);
        if (status == SPARSUM_OK)
            status = add_conclusion(&made->concepts.intents, rules[at], scratch, &pairs->lists[1], error);
    }
    pairs->lists[0] = made->concepts.intents;
    made->concepts.intents = (set_list){0};
    if (status == SPARSUM_OK)
        status = measure_rules(context, all, rules, pairs, error);
    arena_release(&memory);
    return status;
}

sparsum_status sparsum_rules(sparsum_context *context, sparsum_table *table,
                             const sparsum_rules_options *options, sparsum_result **result,
                             sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    sparsum_rules_options chosen = DEFAULTS;
    sparsum_status status = options_merge(&chosen, sizeof chosen, options, error);
    if (status != SPARSUM_OK)
        return status;
    if (chosen.min_support < 0 || !(chosen.min_confidence >= 0 && chosen.min_confidence <= 1))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "min_support must be from 0 up, and min_confidence from 0 to 1");
    phase before = context_enter(context, PHASE_COMPUTE);
    crosses all;
    lattice made = {0};
    set_pairs pairs = {0};
    status = crosses_make(context, table, &all, error);
    if (status == SPARSUM_OK)
        status = crosses_index(&all, error);
    if (status == SPARSUM_OK)
        status = lattice_make(context, &all, (int32_t)larger(chosen.min_support, 1), &made, error);
    if (status == SPARSUM_OK)
        status = make_rules(context, &all, &made, chosen.min_confidence, &pairs, error);
    lattice_release(&made);
    crosses_release(&all);
    status = pairs_finish(status, context, &pairs, "premise", "conclusion", table->ids[SPARSUM_COLUMNS],
                          result, error);
    context_enter(context, before);
    return status;
}
