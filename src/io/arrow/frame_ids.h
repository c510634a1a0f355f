/* Numbers the ids in a field of a frame. Indices of a dictionary, and small integers, go through a plain
 * table. Others are looked up by the bytes that the array stores, in batches whose slots are prefetched. Only
 * the distinct ones become text. */
#pragma once

#include "io/arrow/frame.h"
#include "table/ids/ids.h"

enum { ID_BATCH = 64 };

/* Start with `ids`. */
typedef struct id_numbering {
    sparsum_ids *ids;
    sparsum_ids *stored; /* the ids as the array stores them, if that is not as text */
    int32_t *numbers;    /* for each of those, its number among `ids` */
    cell_type stored_type;
    int32_t *by_integer, *by_index; /* numbers plus 1 */
    int32_t *by_code;               /* the one of those two that serves the column */
    int64_t codes;
    bool typed;
} id_numbering;

/* Call it for each batch. `rows` are those of the frame. */
sparsum_status numbering_begin(id_numbering *own, const frame_column *column, int64_t rows,
                               sparsum_error *error);

/* Fills the numbers of up to ID_BATCH cells: those at `places` from `first`, or for NULL those from it on.
 * Returns how many it did before one that is empty or too long, or a failure. */
int numbering_take(id_numbering *own, const frame_column *column, int64_t first, const int64_t *places,
                   int count, int32_t *numbers, sparsum_error *error);

/* For ranks that have read slices: gives `ids` the type that one reader of all would have. */
void numbering_join_types(sparsum_context *context, const id_numbering *own, sparsum_ids *ids);
void numbering_release(id_numbering *own);
