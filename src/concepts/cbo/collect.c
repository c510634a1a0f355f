#include "concepts/cbo/collect.h"

#include "base/system.h"

/* Halves the support until there are enough, and then bisects. Each count ends once it has enough, so none
 * costs much more than the concepts that are wanted. */
int32_t support_for(sparsum_context *context, const crosses *all, concept_query query, int64_t wanted)
{
    int32_t support = query.min_support;
    int64_t too_high = all->rows.rows + 1LL;
    query.on_cpu = true;
    while (support + 1LL < too_high && context_ok(context)) {
        query.min_support = (int32_t)((support + too_high) / 2);
        int64_t count = count_concepts(context, all, query);
        if (count < wanted)
            too_high = query.min_support;
        else
            support = query.min_support;
        if (count >= wanted && count < query.enough)
            break;
    }
    return support;
}

double room_now(void)
{
    return 0.9 * (double)system_available_memory();
}

void require_room(const sparsum_context *context, double room, int64_t count, const char *noun, int64_t bytes,
                  const char *advice)
{
    bool limited = context->memory_limit && context->space == ON_HOST && (double)context->memory_limit < room;
    double available = limited ? (double)context->memory_limit : room;
    if ((double)bytes > available)
        error_set(context->error, SPARSUM_NO_MEMORY, NULL, 0,
                  "the %s %s found so far need %s, and %s are available %s; %s", phrase_count(count).text,
                  noun, phrase_bytes((double)bytes).text, phrase_bytes(available).text,
                  limited ? "under " OPT(memory_limit) : "in memory", advice);
}

concept_list collect_concepts(sparsum_context *context, const crosses *all, concept_query query, int32_t top,
                              const char *advice)
{
    enum { SPARE_CONCEPTS = 1 << 12 };
    concept_list sorted = {0};
    double room = room_now();
    if (top) {
        concept_query rough = query;
        rough.enough = 4LL * top + 10000;
        query.min_support = support_for(context, all, rough, top);
    }
    query.listing = true;
    concept_search *search = concept_search_new(context, all, query);
    while (context_ok(context)) {
        const concept_list *found = concept_search_next(search);
        if (!sorted.supports)
            sorted.intents = sets_like(&found->intents);
        concepts_append(&sorted, found, context->error);
        require_room(context, room, sorted.intents.count, "concepts", sort_bytes(&sorted), advice);
        /* Any number of concepts can tie at the last support. */
        if (top && sorted.intents.count > 2LL * top + SPARE_CONCEPTS)
            sort_concepts(context, &sorted, top);
        if (found->intents.count == 0)
            break;
    }
    concept_search_free(search);
    sort_concepts(context, &sorted, top ? top : INT64_MAX);
    return sorted;
}
