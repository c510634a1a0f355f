/* A rank's entries by row and by column, in parts that a device takes one at a time. A table that fits is one
 * part a side. When the context streams, parts that find no room on the GPU stay in pinned host memory, and
 * each is copied while the one before it is at work. */
#pragma once

#include "kernels/pieces.h"
#include "kernels/workspace.h"
#include "table/sharing.h"

typedef struct side_part {
    block cells;
    row_pieces pieces; /* on a GPU */
    bool streamed;
} side_part;

/* How a method works on the parts. */
typedef struct sides_use {
    bool by_column; /* or only by row */
    /* A rank gets whole columns, and rows keep their numbers. Otherwise it has its own rows' part of every
     * column, and numbers those rows from 0. */
    bool whole_columns;
    cutting rule;
    int32_t least_parts; /* of a side, about; 0 is as 1 */
    double entry_bytes;  /* that the method takes on a GPU for each entry of the largest part */
} sides_use;

typedef struct table_sides {
    side_part *parts[2]; /* by axis, in the order of their rows */
    int32_t counts[2];
    rank_bounds bounds[2];                         /* of the ranks' rows, and of their whole columns */
    int32_t most_entries, most_pieces, most_slots; /* of any part */
    int64_t resident_entries;                      /* of the parts by row that are not streamed */

    csr transposed;
    arena pinned;
    char *buffers[2];
    int turn;                /* the buffer that has, or is getting, */
    const side_part *coming; /* this part, or NULL */
} table_sides;

/* The share must outlast the sides, which start as zeros. Release them in any case, before the workspace. */
void sides_open(workspace *work, const row_share *share, const sides_use *use, table_sides *sides);
void sides_release(table_sides *sides);

/* A part on the device, for the work up to the next call. Streaming expects them in order, side after side.
 */
side_part sides_take(workspace *work, table_sides *sides, sparsum_axis axis, int32_t index);
