/* Refusing a result that is too large for anyone who has set no bound. */
#pragma once

#include "concepts/cbo/concept_list.h"

typedef struct result_size {
    double rows, bytes; /* as text */
} result_size;

static inline bool size_fits(result_size size, result_size limit)
{
    return size.rows <= limit.rows && size.bytes <= limit.bytes;
}

/* What a member of a set takes as text, on average. */
double mean_id_bytes(const crosses *all, sparsum_axis axis);

/* The size of the result at a support. It may stop at any size over the limit. */
typedef result_size size_at(sparsum_context *context, const crosses *all, const void *options,
                            int32_t min_support, result_size limit);

/* Does nothing unless `min_support` is negative. `things` are the result's rows, and `other_way` follows the
 * advice to give a support. */
void refuse_runaway(sparsum_context *context, const crosses *all, int32_t min_support, size_at *measure,
                    const void *options, const char *things, const char *other_way);

/* The number of concepts, or any that is over the limit. */
int64_t count_for_size(sparsum_context *context, const crosses *all, concept_query query, result_size limit);

/* Of the concepts, with or without their extents. */
result_size size_of_concepts(sparsum_context *context, const crosses *all, concept_query query, bool extents,
                             result_size limit);
