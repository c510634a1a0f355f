#include "base/memory.h"
#include "concepts/covers.h"
#include "concepts/selection.h"

static bool is_part(const set_list *sets, int64_t part, int64_t whole)
{
    int64_t at = sets->offsets[part];
    for (int64_t other = sets->offsets[whole];
         other < sets->offsets[whole + 1] && at < sets->offsets[part + 1]; other++)
        at += sets->members[other] == sets->members[at];
    return at == sets->offsets[part + 1];
}

/* By falling support, a concept comes after all that are above it. So one below `upper` is right below it
 * unless it is below an earlier such one. */
static void link_below(sparsum_context *context, int32_t upper, lattice *made)
{
    const set_list *intents = &made->concepts.intents;
    int64_t first = made->count;
    for (int32_t lower = upper + 1; lower < intents->count && context_ok(context); lower++) {
        bool covered = is_part(intents, upper, lower);
        for (int64_t at = first; covered && at < made->count; at++)
            covered = !is_part(intents, made->lowers[at], lower);
        if (covered &&
            UNTIL_FAILURE(memory_reserve(&made->lowers, made->count + 1, sizeof lower, context->error),
                          memory_reserve(&made->uppers, made->count + 1, sizeof upper, context->error)) ==
                SPARSUM_OK) {
            made->lowers[made->count] = lower;
            made->uppers[made->count++] = upper;
        }
    }
}

void lattice_of_best(sparsum_context *context, const crosses *all, int32_t min_support, int32_t top,
                     sparsum_concept_order sort, lattice *made)
{
    sparsum_concepts_options options = {.min_support = min_support, .top = top, .sort = sort};
    ranked_list found = select_itemsets(context, all, &options, (result_size){0});
    *made = (lattice){.concepts = concepts_of_ranked(context, &found)};
    ranked_release(&found);
    sort_concepts(context, &made->concepts, INT64_MAX);
    int64_t count = made->concepts.intents.count;
    for (int32_t upper = 0;
         upper < count && context_goes_on(context, "linking", (double)upper / (double)count); upper++)
        link_below(context, upper, made);
}
