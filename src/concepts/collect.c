#include "concepts/collect.h"

#include "base/system.h"

/* Halves the support until there are enough, and then bisects. Each count ends once it has enough, so none
 * costs much more than the concepts that are wanted. With `close_enough`, up to a few times as many will do.
 */
static sparsum_status lower_support(sparsum_context *context, const crosses *all, concept_query query,
                                    int64_t wanted, bool close_enough, int32_t *support)
{
    int64_t too_high = all->rows.rows + 1LL;
    query.on_cpu = true;
    query.enough = close_enough ? 4 * wanted + 10000 : wanted;
    sparsum_status status = SPARSUM_OK;
    for (*support = query.min_support; *support + 1LL < too_high && status == SPARSUM_OK;) {
        int64_t count;
        query.min_support = (int32_t)((*support + too_high) / 2);
        status = count_concepts(context, all, query, &count);
        if (count < wanted)
            too_high = query.min_support;
        else
            *support = query.min_support;
        if (count >= wanted && count < query.enough)
            break;
    }
    return status;
}

sparsum_status support_for(sparsum_context *context, const crosses *all, concept_query query, int64_t wanted,
                           int32_t *support)
{
    return lower_support(context, all, query, wanted, false, support);
}

memory_room room_now(void)
{
    return (memory_room){0.9 * (double)system_available_memory()};
}

sparsum_status require_room(const sparsum_context *context, memory_room room, int64_t count, const char *noun,
                            int64_t bytes, const char *advice)
{
    bool limited =
        context->memory_limit && context->space == ON_HOST && (double)context->memory_limit < room.bytes;
    double available = limited ? (double)context->memory_limit : room.bytes;
    if ((double)bytes <= available)
        return SPARSUM_OK;
    return fail(context->error, SPARSUM_NO_MEMORY,
                "the %s %s found so far need %s, and %s are available %s; %s", phrase_count(count).text, noun,
                phrase_bytes((double)bytes).text, phrase_bytes(available).text,
                limited ? "under " OPT(memory_limit) : "in memory", advice);
}

sparsum_status collect_concepts(sparsum_context *context, const crosses *all, concept_query query,
                                int32_t top, const char *advice, concept_list *sorted)
{
    enum { SPARE_CONCEPTS = 1 << 12 };
    *sorted = (concept_list){0};
    memory_room room = room_now();
    sparsum_status status =
        top ? lower_support(context, all, query, top, true, &query.min_support) : SPARSUM_OK;
    concept_search *search = NULL;
    query.listing = true;
    if (status == SPARSUM_OK)
        status = concept_search_new(context, all, query, &search);
    for (const concept_list *found; status == SPARSUM_OK;) {
        status = concept_search_next(search, &found);
        if (!sorted->supports)
            sorted->intents = sets_like(&found->intents);
        status = UNTIL_FAILURE(
            status, concepts_append(sorted, found, context->error),
            require_room(context, room, sorted->intents.count, "concepts", sort_bytes(sorted), advice));
        /* Any number of concepts can tie at the last support. */
        if (status == SPARSUM_OK && top && sorted->intents.count > 2LL * top + SPARE_CONCEPTS)
            status = sort_concepts(context, sorted, top);
        if (found->intents.count == 0)
            break;
    }
    concept_search_free(search);
    return status == SPARSUM_OK ? sort_concepts(context, sorted, top ? top : INT64_MAX) : status;
}
