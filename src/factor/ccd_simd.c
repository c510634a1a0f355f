/* A pass of CCD++ over slices, a segment in each lane. The gather of one quad for each entry bounds its
 * speed on a few cores, and memory bandwidth on many. */
#include "device/simd.h"
#include "factor/ccd.h"

enum { PREFETCH_ENTRIES = 512 };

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

ALWAYS_INLINE void pass_slice(const ccd_panel *panel, const ccd_pass *pass, ccd_slice slice, variant kind)
{
    int64_t tile_start = panel->first_gathered + (int64_t)slice.tile * panel->geometry.tile_size;
    const float *gathered = pass->gathered + QUAD * tile_start;
    const float *gathered_closed = pass->gathered_closed + QUAD * tile_start;
    const float *stale = kind.stale ? pass->stale + tile_start : NULL;
    size_t index_bytes = kind.wide ? sizeof(uint32_t) : sizeof(uint16_t);
    const char *indices = (const char *)panel->indices + (size_t)slice.first_step * LANES * index_bytes;
    float *residuals = panel->residuals + (size_t)slice.first_step * LANES;

    floats own[QUAD];
    floats own_closed[QUAD] = {0};
    const int32_t *owners = panel->lane_owners + slice.first_lane;
    simd_gather_quads(pass->own + (int64_t)QUAD * panel->first_owner, owners, true, own);
    if (kind.mode == CCD_SWITCH)
        simd_gather_quads(pass->own_closed + (int64_t)QUAD * panel->first_owner, owners, true, own_closed);
    integers lengths;
    memcpy(&lengths, panel->lane_lengths + slice.first_lane, sizeof lengths);

    floats numerator = {0};
    floats denominator = {0};
    for (int32_t step = 0; step < slice.steps; step++, indices += LANES * index_bytes, residuals += LANES) {
        __builtin_prefetch(residuals + PREFETCH_ENTRIES);
        __builtin_prefetch(indices + PREFETCH_ENTRIES * index_bytes);
        floats quad[QUAD];
        simd_gather_quads(gathered, indices, kind.wide, quad);
        floats residual = simd_load(residuals);
        if (kind.mode == CCD_SWITCH) {
            floats closed[QUAD];
            simd_gather_quads(gathered_closed, indices, kind.wide, closed);
            floats opened[QUAD] = {kind.stale ? simd_gather(stale, indices, kind.wide) : quad[0], quad[1], quad[2], quad[3]};
            residual += dot(own, opened) - dot(own_closed, closed);
            simd_store(residuals, residual);
        }
#pragma GCC unroll 4
        for (int slot = 0; slot < QUAD; slot++)
            if (slot != kind.slot)
                residual -= own[slot] * quad[slot];
        floats weight = simd_where(lengths > step, kind.mode == CCD_LOSS ? residual : quad[kind.slot & 3]);
        numerator += residual * weight;
        denominator += weight * weight;
    }
    const int32_t *segments = panel->lane_segments + slice.first_lane;
    for (int lane = 0; lane < slice.lanes; lane++)
        pass->sums[segments[lane]] = (ccd_sums){numerator[lane], denominator[lane]};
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

const ccd_kernel SIMD_NAME(ccd_kernel) = {LANES, run_pass};
