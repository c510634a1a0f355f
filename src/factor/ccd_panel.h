/* The residual of CCD++, laid out for one side's sums. The same plan serves both devices.
 *
 * A panel holds a block of the table as one side sees it: each row of the block is an *owner* (a user, or
 * an item for a transposed block), and its indices name the *gathered* side.
 *
 *  - The gathered side is cut into *tiles* whose factors fit in shared memory or cache, so an index takes
 *    16 bits. Where that would leave only a few entries of an owner in each tile, there is one *wide* tile.
 *  - An owner's entries in one tile are a *run*, which is cut into equal *segments* of bounded length. So
 *    a row of a million entries is many segments, and an empty row is none.
 *  - A tile's segments are sorted by length, and taken a warp's or a vector's width at a time as a *slice*.
 *    Each lane has a segment, and their entries are interleaved: loads are full and contiguous for short
 *    and long rows alike, and no sum crosses lanes.
 *
 * A pass leaves two sums for each segment. An owner's segments are numbered together, and adding them in
 * that order gives the same bits however the work was shared out. */
#pragma once

#include "table/block.h"

typedef struct ccd_geometry {
    int32_t tile_size, tiles;
    bool wide;
    int32_t lanes;   /* of a slice */
    int32_t step;    /* entries that a lane loads at once */
    int32_t longest; /* segment */
} ccd_geometry;

typedef struct ccd_slice {
    uint32_t first_step; /* its entries start at first_step x lanes x step */
    int32_t first_lane;
    int32_t tile;
    uint16_t steps;
    uint16_t lanes; /* in use: fewer than all only in the last slice of a tile */
} ccd_slice;

typedef struct ccd_segment {
    int32_t owner;
    int32_t begin, length; /* in the block's entries */
} ccd_segment;

/* A block of GPU threads takes these slices while it holds this tile. */
typedef struct ccd_visit {
    int32_t tile, first_slice, end_slice;
} ccd_visit;

typedef struct ccd_panel {
    int32_t first_owner, owners;
    int32_t first_gathered, gathered;
    ccd_geometry geometry;
    int32_t entries, segments, slice_count;
    int32_t *first_segment; /* owners + 1 */
    int32_t *lane_owners;
    const ccd_slice *slices;
    void *indices; /* from the start of their tile; 32 bits if wide, else 16 */
    float *residuals;

    /* The CPU stores sums by lane, as scattered stores would have its threads fight over cache lines. */
    int32_t *segment_lanes;
    int32_t *lane_lengths; /* to mask the padding */

    /* The GPU stores them by segment. */
    int32_t *lane_segments;
    int32_t thread_blocks;
    const int32_t *first_visit; /* thread blocks + 1 */
    const ccd_visit *visits;
} ccd_panel;

/* Starts a panel for the block, with the tiles of `tile_size` unless runs would be shorter on average
 * than `shortest_run`. The caller has set the geometry's lanes, step and longest. */
ccd_panel ccd_panel_for(const block *source, ccd_geometry geometry, int32_t shortest_run);

/* Where run (owner, tile) begins in the block's entries; it ends where that of tile + 1 begins. */
SHARED_INLINE int32_t ccd_run_begin(const block *source, const ccd_geometry *geometry, int32_t owner,
                                    int32_t tile)
{
    int32_t begin = source->offsets[owner];
    int32_t end = source->offsets[owner + 1];
    if (tile == 0 || tile == geometry->tiles)
        return tile == 0 ? begin : end;
    return lower_bound(source->indices, begin, end, (int64_t)tile * geometry->tile_size);
}

/* Segment `piece` of the `pieces` that a run is cut into. */
SHARED_INLINE ccd_segment ccd_cut_run(int32_t owner, int32_t begin, int32_t end, int32_t piece,
                                      int32_t pieces)
{
    int32_t length = (end - begin) / pieces;
    int32_t longer = (end - begin) % pieces;
    ccd_segment segment = {owner, begin + piece * length + (int32_t)smaller(piece, longer),
                           length + (piece < longer)};
    return segment;
}

/* Segments are sorted by this: by tile, and the longest first. It is below tiles x longest. */
SHARED_INLINE int32_t ccd_sort_key(const ccd_geometry *geometry, int32_t tile, int32_t length)
{
    return (tile + 1) * geometry->longest - length;
}

/* Plans the slices, in a host arena, from how many segments have each sort key. Sets the panel's
 * slice_count and `*places`, the entries of all slices with their padding. NULL on failure. */
ccd_slice *ccd_plan_slices(arena *memory, ccd_panel *panel, const int32_t *key_counts, int64_t *places);

static inline size_t ccd_index_bytes(const ccd_geometry *geometry)
{
    return geometry->wide ? sizeof(uint32_t) : sizeof(uint16_t);
}
