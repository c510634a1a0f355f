/* From the weights of a list of edges to integers. Its formulas are for C and CUDA alike. */
#pragma once

#include "communities/graph.h"
#include "runtime/context.h"

/* Chooses the scale, fills the source's totals and words, and returns its edges as a user counts them.
 * Without weights, it is one triangle of a matrix that has `mirrored_records`. A GPU does it if it has the
 * list (device_cache.h). */
int64_t measure_edges(sparsum_context *context, graph_source *source, int64_t mirrored_records);

/* Of the weights above 0. Floats from 0 up are in the order of their bits, and those of 0 less 1 are the
 * greatest. */
typedef struct weight_extremes {
    uint32_t most;
    uint32_t least, finest; /* less 1; the second is the greatest power of two that divides all */
} weight_extremes;

typedef struct weight_sums {
    int64_t total, loops, count;
} weight_sums;

SHARED_INLINE weight_extremes extremes_of(float weight)
{
    uint32_t bits = float_bits(weight) & INT32_MAX;
    uint32_t has_fraction = 0 - (uint32_t)((bits & 0x7fffff) != 0);
    float lowest_bit = float_from_bits(bits) - float_from_bits(bits & (bits - 1) & has_fraction);
    weight_extremes own = {bits, bits - 1, float_bits(lowest_bit) - 1};
    return own;
}

SHARED_INLINE weight_sums sums_of_edge(const edge_list *edges, int64_t at)
{
    int64_t weight = input_weight(edges, at);
    weight_sums own = {weight, edges->from[at] == edges->to[at] + edges->first_target ? weight : 0,
                       weight > 0};
    return own;
}

/* For a list on the GPU. */
weight_extremes find_extremes_cuda(sparsum_context *context, const edge_list *edges, int64_t *count);
weight_sums add_weights_cuda(sparsum_context *context, const edge_list *edges);
