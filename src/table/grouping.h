/* The plan of a stable, parallel counting sort. The items are cut into parts, one for each thread;
 * a part puts its next item with key k at cursors[k]++. */
#pragma once

#include "runtime/context.h"

typedef struct grouping {
    int64_t count;
    int32_t keys;
    int parts;
    int64_t *offsets; /* keys + 1: where each key's items go */
    int64_t *cursors; /* parts x keys */
} grouping;

/* How often each number below `limit` occurs. */
void count_numbers(const sparsum_context *context, const int32_t *numbers, int64_t count, int64_t limit,
                   int32_t *counts);

/* Replaces each number by the sum through it, which makes offsets of lengths. */
void add_up_in_place(const sparsum_context *context, int64_t *numbers, int64_t count);
void add_up_in_place_32(const sparsum_context *context, int32_t *numbers, int64_t count);

/* Release the plan whether or not this succeeds. */
sparsum_status grouping_plan(const sparsum_context *context, const int32_t *item_keys, int64_t count,
                             int32_t keys, grouping *plan);
void grouping_release(grouping *plan);

static inline int64_t grouping_first_item(const grouping *plan, int part)
{
    return plan->count * part / plan->parts;
}

static inline int64_t *grouping_cursors(const grouping *plan, int part)
{
    return plan->cursors + (int64_t)part * plan->keys;
}
