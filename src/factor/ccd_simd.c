/* A pass of CCD++ over slices, a segment in each lane. The gather of one quad for each entry bounds its
 * speed on a few cores, and memory bandwidth on many.
 *
 * A slice has the same number of lanes for every instruction set, which takes it as one or more vectors. */
#include "factor/ccd.h"
#include "runtime/simd.h"

enum { VECTORS = CPU_SLICE_LANES / LANES, PREFETCH_ENTRIES = 512 };

/* Each combination of these is its own loop. */
typedef struct variant {
    ccd_mode mode;
    int slot; /* -1 for the loss, which subtracts all four */
    bool wide, stale;
} variant;

ALWAYS_INLINE floats dot(const floats a[QUAD], const floats b[QUAD])
{
    return (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3]);
}

/* The gathered side, from the start of a tile. */
typedef struct tile_view {
    const float *open, *closed, *stale;
} tile_view;

/* What one vector of lanes keeps for the length of a slice. */
typedef struct lane_state {
    floats own[QUAD], own_closed[QUAD];
    integers lengths;
    floats numerator, denominator;
} lane_state;

ALWAYS_INLINE void start_lanes(const ccd_panel *panel, const ccd_pass *pass, int32_t first_lane, variant kind,
                               lane_state *lanes)
{
    const int32_t *owners = panel->lane_owners + first_lane;
    const float *own = pass->own + (int64_t)QUAD * panel->first_owner;
    const float *own_closed = pass->own_closed + (int64_t)QUAD * panel->first_owner;
    simd_gather_quads(own, owners, true, lanes->own);
    if (kind.mode == CCD_SWITCH)
        simd_gather_quads(own_closed, owners, true, lanes->own_closed);
    for (int lane = CPU_SLICE_LANES; lane < CPU_SLICE_LANES + LANES; lane++) { /* for the next slice */
        __builtin_prefetch(own + (int64_t)QUAD * owners[lane], 0, 2);
        if (kind.mode == CCD_SWITCH)
            __builtin_prefetch(own_closed + (int64_t)QUAD * owners[lane], 0, 2);
    }
    memcpy(&lanes->lengths, panel->lane_lengths + first_lane, sizeof lanes->lengths);
    lanes->numerator = lanes->denominator = (floats){0};
}

ALWAYS_INLINE void add_entries(tile_view tile, const void *indices, float *residuals, int32_t step,
                               variant kind, lane_state *lanes)
{
    floats quad[QUAD];
    floats closed[QUAD];
    floats stale[QUAD];
    /* An index serves all its tables at once: there are too few registers to keep sixteen. */
#pragma GCC unroll 4
    for (int lane = 0; lane < QUAD; lane++) {
        quad[lane] = simd_load_quads(tile.open, QUAD, indices, lane, kind.wide);
        if (kind.mode == CCD_SWITCH)
            closed[lane] = simd_load_quads(tile.closed, QUAD, indices, lane, kind.wide);
        if (kind.stale)
            stale[lane] = simd_load_quads(tile.stale, 1, indices, lane, kind.wide);
    }
    simd_transpose_quads(quad);
    floats residual = simd_load(residuals);
    if (kind.mode == CCD_SWITCH) {
        simd_transpose_quads(closed);
        if (kind.stale)
            simd_transpose_quads(stale);
        floats opened[QUAD] = {kind.stale ? stale[0] : quad[0], quad[1], quad[2], quad[3]};
        residual += dot(lanes->own, opened) - dot(lanes->own_closed, closed);
        simd_store(residuals, residual);
    }
#pragma GCC unroll 4
    for (int slot = 0; slot < QUAD; slot++)
        if (slot != kind.slot)
            residual -= lanes->own[slot] * quad[slot];
    floats weight = simd_where(lanes->lengths > step, kind.mode == CCD_LOSS ? residual : quad[kind.slot & 3]);
    lanes->numerator += residual * weight;
    lanes->denominator += weight * weight;
}

ALWAYS_INLINE void pass_slice(const ccd_panel *panel, const ccd_pass *pass, ccd_slice slice, variant kind)
{
    int64_t start = panel->first_gathered + (int64_t)slice.tile * panel->geometry.tile_size;
    tile_view tile = {pass->gathered + QUAD * start, pass->gathered_closed + QUAD * start,
                      kind.stale ? pass->stale + start : NULL};
    size_t index_bytes = kind.wide ? sizeof(uint32_t) : sizeof(uint16_t);
    const char *indices =
        (const char *)panel->indices + (size_t)slice.first_step * CPU_SLICE_LANES * index_bytes;
    float *residuals = panel->residuals + (size_t)slice.first_step * CPU_SLICE_LANES;
    lane_state lanes[VECTORS];
    for (int part = 0; part < VECTORS; part++)
        start_lanes(panel, pass, slice.first_lane + part * LANES, kind, &lanes[part]);
    for (int32_t step = 0; step < slice.steps; step++)
#pragma GCC unroll 4
        for (int part = 0; part < VECTORS; part++, indices += LANES * index_bytes, residuals += LANES) {
            __builtin_prefetch(residuals + PREFETCH_ENTRIES);
            __builtin_prefetch(indices + PREFETCH_ENTRIES * index_bytes);
            add_entries(tile, indices, residuals, step, kind, &lanes[part]);
        }
    ccd_sums sums[CPU_SLICE_LANES];
    for (int part = 0; part < VECTORS; part++)
        for (int lane = 0; lane < LANES; lane++)
            sums[part * LANES + lane] =
                (ccd_sums){lanes[part].numerator[lane], lanes[part].denominator[lane]};
    memcpy(pass->sums + slice.first_lane, sums, slice.lanes * sizeof *sums);
}

ALWAYS_INLINE void pass_slices(const ccd_panel *panel, const ccd_pass *pass, int32_t first, int32_t end,
                               ccd_mode mode, int slot, bool stale)
{
    if (panel->geometry.wide)
        for (int32_t index = first; index < end; index++)
            pass_slice(panel, pass, panel->slices[index], (variant){mode, slot, true, stale});
    else
        for (int32_t index = first; index < end; index++)
            pass_slice(panel, pass, panel->slices[index], (variant){mode, slot, false, stale});
}

/* A quad is opened for its first factor, except that the rows' bias is the second. */
static void run_pass(const ccd_panel *panel, const ccd_pass *pass, int32_t first, int32_t end)
{
    unsigned mode = simd_flush_denormals();
    if (pass->mode == CCD_LOSS)
        pass_slices(panel, pass, first, end, CCD_LOSS, -1, false);
    else if (pass->mode == CCD_SWITCH && !pass->stale)
        pass_slices(panel, pass, first, end, CCD_SWITCH, 0, false);
    else if (pass->mode == CCD_SWITCH && pass->slot == ROW_BIAS)
        pass_slices(panel, pass, first, end, CCD_SWITCH, ROW_BIAS, true);
    else if (pass->mode == CCD_SWITCH)
        pass_slices(panel, pass, first, end, CCD_SWITCH, 0, true);
    else if (pass->slot == 0)
        pass_slices(panel, pass, first, end, CCD_READ, 0, false);
    else if (pass->slot == 1)
        pass_slices(panel, pass, first, end, CCD_READ, 1, false);
    else if (pass->slot == 2)
        pass_slices(panel, pass, first, end, CCD_READ, 2, false);
    else
        pass_slices(panel, pass, first, end, CCD_READ, 3, false);
    simd_restore_mode(mode);
}

const ccd_kernel SIMD_NAME(ccd_kernel) = {run_pass};
