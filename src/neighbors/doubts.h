/* The queries whose shortlists leave room for a nearer vector. A device screens all vectors that are near
 * enough along the widest dimension, and measures those that pass. */
#pragma once

#include "neighbors/nearest_steps.h"

/* It starts as zeros but for the first two, and the rest is filled when the first doubt comes. */
typedef struct doubt_search {
    arena host;
    nearest_request asked;
    int32_t widest;
    uint64_t *along; /* keys of the vectors by that dimension, falling */
} doubt_search;

/* Mends the batch's keys. */
void settle_doubts(doubt_search *own, const nearest_work *work, const nearest_batch *batch);
