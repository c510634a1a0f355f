/* A small table of masks, as a warp searches it. Masks are made of quads of 128 bits. */
#pragma once

#include "base/portable.h"

typedef struct mask_table {
    int32_t first_quad; /* its intent, its intent with the addable columns, and then its rows */
    int32_t first_weight;
    int32_t rows, quads;
    int32_t used_words; /* of 32 bits */
    int32_t addable;
    int32_t support;
    int32_t min_size; /* in bits */
} mask_table;

enum { FRAME_HEAD_WORDS = 4 };

/* The 32-bit words of a node on a warp's stack. */
SHARED_INLINE int32_t frame_words(const mask_table *table)
{
    return FRAME_HEAD_WORDS + 8 * table->quads + (table->addable + 7) / 8 * 4;
}
