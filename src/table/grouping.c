#include "table/grouping.h"

#include "base/memory.h"
#include "base/portable.h"

enum { THREAD_ITEMS = 1 << 16 };

sparsum_status grouping_plan(const sparsum_context *context, const int32_t *item_keys, int64_t count,
                             int32_t keys, grouping *plan)
{
    /* A part has at least twice as many items as cursors, which bounds their memory. */
    int parts = context_threads(context, count, larger(THREAD_ITEMS, 2 * (int64_t)keys));
    *plan = (grouping){.count = count, .keys = keys, .parts = parts};
    plan->offsets = memory_new((int64_t)keys + 1, sizeof(int64_t), context->error);
    plan->cursors = memory_new((int64_t)parts * keys, sizeof(int64_t), context->error);
    if (!plan->cursors)
        return context_status(context);
    PARALLEL_FOR(parts)
    for (int part = 0; part < parts; part++) {
        int64_t *counts = grouping_cursors(plan, part);
        for (int64_t at = grouping_first_item(plan, part), end = grouping_first_item(plan, part + 1);
             at < end; at++)
            counts[item_keys[at]]++;
    }
    int64_t total = 0;
    for (int32_t key = 0; key < keys; key++) {
        for (int part = 0; part < parts; part++) {
            int64_t *cursor = grouping_cursors(plan, part) + key;
            int64_t items = *cursor;
            *cursor = total;
            total += items;
        }
        plan->offsets[key + 1] = total;
    }
    return SPARSUM_OK;
}

void grouping_release(grouping *plan)
{
    memory_free(plan->offsets);
    memory_free(plan->cursors);
    *plan = (grouping){0};
}
