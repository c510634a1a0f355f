/* Long work that each rank does by itself. The ranks still meet every few seconds, where a call can be
 * cancelled, so that a failure of one ends the others. */
#pragma once

#include "runtime/context.h"

/* What the context is among the ranks, or the GPUs of its process. */
typedef struct rank_place {
    sparsum_context *context;
    int32_t rank, ranks, helper_count;
    bool is_helper;
    double last_met;
} rank_place;

/* Between these two, the context is the only rank, and has one device. The second waits for all. */
void apart_begin(sparsum_context *context, rank_place *place);
void apart_end(rank_place *place);
