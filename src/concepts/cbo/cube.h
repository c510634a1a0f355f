/* The cube: all subsets of a node's few commonest columns, searched at once. For C and CUDA alike.
 *
 * Each row goes to the cell of the subset that it has. Folding the cube along each column then leaves in
 * every cell the support and the closure of its subset (Yates, 1937). That costs a few operations a cell and
 * no branch, so it pays wherever a good share of the subsets are concepts. */
#pragma once

#include "base/portable.h"

/* How often a cube of no columns is covered by enough rows. Each column then lowers this. */
SHARED_INLINE float cube_cover(int32_t rows, int32_t support, int32_t min_support)
{
    float times = (float)support / (float)min_support;
    return times < (float)rows ? times : (float)rows;
}

SHARED_INLINE float cube_cover_with(float cover, int32_t column_support, int32_t support)
{
    return cover * (0.5F + 0.5F * (float)column_support / (float)support);
}
