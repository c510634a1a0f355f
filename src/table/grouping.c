#include "table/grouping.h"

#include "base/memory.h"
#include "base/portable.h"

enum { THREAD_ITEMS = 1 << 16 };

/* Returns `sum` plus the numbers of a part, and if `in_place` replaces each by the sum through it. */
typedef int64_t part_adder(void *numbers, int64_t begin, int64_t end, int64_t sum, bool in_place);

static int64_t add_part(void *numbers, int64_t begin, int64_t end, int64_t sum, bool in_place)
{
    for (int64_t *number = (int64_t *)numbers + begin; number < (int64_t *)numbers + end; number++) {
        sum += *number;
        if (in_place)
            *number = sum;
    }
    return sum;
}

static int64_t add_part_32(void *numbers, int64_t begin, int64_t end, int64_t sum, bool in_place)
{
    for (int32_t *number = (int32_t *)numbers + begin; number < (int32_t *)numbers + end; number++) {
        sum += *number;
        if (in_place)
            *number = (int32_t)sum;
    }
    return sum;
}

static void add_up(const sparsum_context *context, void *numbers, int64_t count, part_adder *add)
{
    enum { MOST_PARTS = 64 };
    int parts = (int)smaller(context_threads(context, count, THREAD_ITEMS), MOST_PARTS);
    int64_t before[MOST_PARTS + 1] = {0};
    PARALLEL_FOR(parts)
    for (int part = 0; part < parts - 1; part++)
        before[part + 1] = add(numbers, count * part / parts, count * (part + 1) / parts, 0, false);
    for (int part = 0; part < parts; part++)
        before[part + 1] += before[part];
    PARALLEL_FOR(parts)
    for (int part = 0; part < parts; part++)
        add(numbers, count * part / parts, count * (part + 1) / parts, before[part], true);
}

void add_up_in_place(const sparsum_context *context, int64_t *numbers, int64_t count)
{
    add_up(context, numbers, count, add_part);
}

void add_up_in_place_32(const sparsum_context *context, int32_t *numbers, int64_t count)
{
    add_up(context, numbers, count, add_part_32);
}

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
    int threads = context_threads(context, (int64_t)parts * keys, THREAD_ITEMS);
    PARALLEL_FOR(threads)
    for (int32_t key = 0; key < keys; key++)
        for (int part = 0; part < parts; part++)
            plan->offsets[key + 1] += grouping_cursors(plan, part)[key];
    add_up_in_place(context, plan->offsets + 1, keys);
    PARALLEL_FOR(threads)
    for (int32_t key = 0; key < keys; key++)
        for (int64_t part = 0, start = plan->offsets[key]; part < parts; part++) {
            int64_t *cursor = grouping_cursors(plan, (int)part) + key;
            start += *cursor;
            *cursor = start - *cursor;
        }
    return SPARSUM_OK;
}

void grouping_release(grouping *plan)
{
    memory_free(plan->offsets);
    memory_free(plan->cursors);
    *plan = (grouping){0};
}

/* Each part has counts of its own, and at least as many entries. */
void count_numbers(const sparsum_context *context, const int32_t *numbers, int64_t count, int64_t limit,
                   int32_t *counts)
{
    int parts = context_threads(context, count, larger(THREAD_ITEMS, limit));
    int32_t *each = memory_new(parts * limit, sizeof *each, context->error);
    if (!each)
        return;
    PARALLEL_FOR(parts)
    for (int part = 0; part < parts; part++) {
        int32_t *own = each + part * limit;
        for (int64_t at = count * part / parts, end = count * (part + 1) / parts; at < end; at++)
            own[numbers[at]]++;
    }
    PARALLEL_FOR(context_threads(context, parts * limit, THREAD_ITEMS))
    for (int64_t number = 0; number < limit; number++) {
        int32_t total = 0;
        for (int part = 0; part < parts; part++)
            total += each[part * limit + number];
        counts[number] = total;
    }
    memory_free(each);
}
