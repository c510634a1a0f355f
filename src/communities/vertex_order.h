/* The search breaks its ties by the vertices' numbers. So that the order of a file's lines decides nothing,
 * it numbers them in the order of their ids: the shorter first, and then by their bytes. Numbers thus stay in
 * their own order, which often keeps neighbours close in memory. */
#pragma once

#include "runtime/context.h"
#include "table/ids/ids.h"

/* `places` gets each vertex's number in the search, or NULL if none can change. The vertices are those of
 * `first`, followed by those of `second` unless it is NULL. Free it in any case. O(vertices log vertices). */
sparsum_status vertex_order(sparsum_context *context, const sparsum_ids *first, const sparsum_ids *second,
                            int32_t **places);
