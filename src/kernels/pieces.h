/* A block's rows cut into pieces for the warps of a GPU, in an order that keeps what they gather close.
 *
 * Pieces are sorted by the column of their middle entry, so those that run together want the same rows of
 * the other side. A row is cut so that a piece spans about `span` columns, if it is dense enough. */
#pragma once

#include "table/block.h"

typedef struct cutting {
    int32_t span;
    int32_t least, most; /* a piece of a cut row has from one to two times a length in this range */
} cutting;

typedef struct __attribute__((aligned(16))) row_piece {
    int32_t row, begin, end;
    int32_t slot; /* for its partial result; negative if it is the whole row, even an empty one */
} row_piece;

typedef struct cut_row {
    int32_t row, first_slot, slots;
} cut_row;

/* The slots and the order of the cut rows can differ between runs; a row's slots are always in order. There
 * are at most entries / least of them. */
typedef struct row_pieces {
    const row_piece *pieces;
    const cut_row *cut_rows;
    int32_t count, cut_count, slots;
} row_pieces;

/* The scratch for each row or slot. */
enum { PIECE_SCRATCH_BYTES = 56 };

/* On a GPU. */
row_pieces pieces_make(arena *memory, const block *rows, cutting rule);
