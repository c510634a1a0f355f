/* A block's rows cut into pieces for the warps of a GPU, in an order that keeps what they gather close.
 *
 * Pieces are sorted by the column of their middle entry, so those that run together want the same rows of
 * the other side. A row is cut so that a piece spans about `span` columns, if it is dense enough. */
#ifndef SPARSUM_KERNELS_PIECES_CUH
#define SPARSUM_KERNELS_PIECES_CUH

#include "device/launch.cuh"

extern "C" {
#include "table/block.h"
}

typedef struct cutting {
    int32_t span;
    int32_t least, most; /* a piece of a cut row has from one to two times a length in this range */
} cutting;

typedef struct __align__(16) row_piece
{
    int32_t row, begin, end;
    int32_t slot; /* for its partial result; negative if it is the whole row, even an empty one */
}
row_piece;

typedef struct cut_row {
    int32_t row, first_slot, slots;
} cut_row;

/* The slots and the order of the cut rows can differ between runs; a row's slots are always in order. */
typedef struct row_pieces {
    const row_piece *pieces;
    const cut_row *cut_rows;
    int32_t count, cut_count, slots;
} row_pieces;

sparsum_status pieces_make(arena *memory, const block *rows, cutting rule, row_pieces *made,
                           sparsum_error *error);

static inline double pieces_most_slots(double entries, int32_t least)
{
    return entries / least;
}

static inline double pieces_bytes(double rows, double entries, int32_t least)
{
    return 80 * (rows + pieces_most_slots(entries, least)) + (2 << 20);
}

#endif
