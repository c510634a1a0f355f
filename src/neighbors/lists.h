/* A search's lists, and those as the rows of a matrix: the neighbours in rising order, with their
 * similarities. */
#pragma once

#include "neighbors/request.h"

/* Empty lists with room for k each. Release their memory in any case. */
void neighbor_lists_even(sparsum_context *context, int32_t count, int32_t k, neighbor_lists *lists);

/* For the first `count` queries, without arrays. */
csr neighbor_lists_shape(const neighbor_lists *lists, int32_t count, int32_t vectors);

/* Fills the arrays of a matrix of that shape. */
sparsum_status neighbor_lists_fill(const sparsum_context *context, const neighbor_lists *lists, csr *copy);

/* Both, in the arena. */
sparsum_status neighbor_lists_copy(arena *memory, const neighbor_lists *lists, int32_t count, int32_t vectors,
                                   csr *copy);
