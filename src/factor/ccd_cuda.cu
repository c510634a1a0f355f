/* CCD++'s steps on the GPU.
 *
 * A pass runs one block of 1,024 threads on each multiprocessor. For each of its visits, a thread block
 * loads a tile of the gathered quads into shared memory; then its warps take slices from a counter, a
 * segment in each lane. Residuals and indices stream through once, marked for early eviction, so that the
 * factors and sums stay in L2. Memory bandwidth bounds its speed. */
#include "factor/ccd_cuda.cuh"
#include "kernels/dense.cuh"

/* Where a pass finds the gathered side: in shared memory, or for a wide panel in global memory. */
typedef struct tile_view {
    const float4 *open, *closed;
    const float *stale;
} tile_view;

/* What a lane keeps for the length of a slice. */
typedef struct lane_state {
    float4 own, own_closed;
    float4 others; /* `own` without the slot that is refitted */
    float4 pick;   /* 1 in that slot, else 0 */
    ccd_sums sums;
} lane_state;

template <typename Element> static __device__ Element gather(const Element *table, uint16_t index)
{
    return table[index];
}

template <typename Element> static __device__ Element gather(const Element *table, uint32_t index)
{
    return index == WIDE_PADDING ? Element{} : __ldg(table + index);
}

static __device__ index_step<uint16_t> load_once(const index_step<uint16_t> *from)
{
    ushort4 loaded = __ldcs((const ushort4 *)from);
    return {{loaded.x, loaded.y, loaded.z, loaded.w}};
}

static __device__ index_step<uint32_t> load_once(const index_step<uint32_t> *from)
{
    uint4 loaded = __ldcs((const uint4 *)from);
    return {{loaded.x, loaded.y, loaded.z, loaded.w}};
}

/* Returns the residual to store. Padding gathers zeros, so its residual stays 0 and it adds nothing. */
template <ccd_mode MODE, bool STALE, typename Index>
static __device__ float add_entry(const tile_view &tile, const lane_state &lane, Index index, float residual,
                                  ccd_sums &sums)
{
    float4 quad = gather(tile.open, index);
    if (MODE == CCD_SWITCH) {
        float4 opened = quad;
        if (STALE)
            opened.x = gather(tile.stale, index);
        residual +=
            add_products(0, lane.own, opened) - add_products(0, lane.own_closed, gather(tile.closed, index));
    }
    float rest = -add_products(-residual, lane.others, quad);
    float weight = MODE == CCD_LOSS ? rest : add_products(0, lane.pick, quad);
    sums.numerator = fmaf(rest, weight, sums.numerator);
    sums.denominator = fmaf(weight, weight, sums.denominator);
    return residual;
}

template <ccd_mode MODE, bool STALE, typename Index, int AHEAD>
static __device__ void pass_slice(const ccd_panel &panel, const ccd_pass &pass, const tile_view &tile,
                                  ccd_slice slice)
{
    int lane_number = threadIdx.x % WARP;
    int64_t first = (int64_t)slice.first_step * WARP + lane_number;
    const index_step<Index> *indices = (const index_step<Index> *)panel.indices + first;
    float4 *residuals = (float4 *)panel.residuals + first;
    int32_t place = slice.first_lane + min(lane_number, slice.lanes - 1);
    int64_t owner = (int64_t)panel.first_owner + __ldg(panel.lane_owners + place);
    int32_t segment = __ldg(panel.lane_segments + place);

    /* A ring of steps in flight: each is loaded again as soon as it is used. */
    index_step<Index> next_indices[AHEAD];
    float4 next_residuals[AHEAD];
#pragma unroll
    for (int ahead = 0; ahead < AHEAD; ahead++)
        if (ahead < slice.steps) {
            next_indices[ahead] = load_once(indices + ahead * WARP);
            next_residuals[ahead] = __ldcs(residuals + ahead * WARP);
        }

    lane_state lane = {};
    int slot = MODE == CCD_LOSS ? -1 : MODE == CCD_SWITCH && !STALE ? 0 : pass.slot;
    lane.own = __ldg((const float4 *)pass.own + owner);
    if (MODE == CCD_SWITCH)
        lane.own_closed = __ldg((const float4 *)pass.own_closed + owner);
    lane.pick = make_float4(slot == 0, slot == 1, slot == 2, slot == 3);
    lane.others = make_float4(slot == 0 ? 0 : lane.own.x, slot == 1 ? 0 : lane.own.y,
                              slot == 2 ? 0 : lane.own.z, slot == 3 ? 0 : lane.own.w);

    for (int left = slice.steps; left > 0;
         left -= AHEAD, indices += AHEAD * WARP, residuals += AHEAD * WARP) {
#pragma unroll
        for (int ahead = 0; ahead < AHEAD; ahead++) {
            if (ahead >= left)
                break;
            index_step<Index> step = next_indices[ahead];
            float4 values = next_residuals[ahead];
            if (ahead + AHEAD < left) {
                next_indices[ahead] = load_once(indices + (ahead + AHEAD) * WARP);
                next_residuals[ahead] = __ldcs(residuals + (ahead + AHEAD) * WARP);
            }
            ccd_sums sums = {
                0, 0}; /* a step is added up by itself, so that the long sum is rounded less often */
            values.x = add_entry<MODE, STALE>(tile, lane, step.at[0], values.x, sums);
            values.y = add_entry<MODE, STALE>(tile, lane, step.at[1], values.y, sums);
            values.z = add_entry<MODE, STALE>(tile, lane, step.at[2], values.z, sums);
            values.w = add_entry<MODE, STALE>(tile, lane, step.at[3], values.w, sums);
            lane.sums = {lane.sums.numerator + sums.numerator, lane.sums.denominator + sums.denominator};
            if (MODE == CCD_SWITCH)
                __stcs(residuals + ahead * WARP, values);
        }
    }
    if (lane_number < slice.lanes)
        ((float2 *)pass.sums)[segment] = make_float2(lane.sums.numerator, lane.sums.denominator);
}

/* Copies the tile, and zeros after it up to the place that padding names. */
template <typename Element>
static __device__ const Element *load_tile(Element *to, const Element *from, int32_t count, int32_t tile_size)
{
#pragma unroll 8
    for (int32_t at = threadIdx.x; at <= tile_size; at += BLOCK_THREADS)
        to[at] = at < count ? __ldg(from + at) : Element{};
    return to;
}

template <ccd_mode MODE, bool STALE, typename Index, int AHEAD>
static __global__ void __launch_bounds__(BLOCK_THREADS, 1) pass_panel(ccd_panel panel, ccd_pass pass)
{
    extern __shared__ float4 shared[];
    __shared__ int32_t next_slice;
    int32_t tile_size = panel.geometry.tile_size;
    for (int32_t number = panel.first_visit[blockIdx.x]; number < panel.first_visit[blockIdx.x + 1];
         number++) {
        ccd_visit visit = panel.visits[number];
        int64_t start = panel.first_gathered + (int64_t)visit.tile * tile_size;
        tile_view tile = {(const float4 *)pass.gathered + start, (const float4 *)pass.gathered_closed + start,
                          STALE ? pass.stale + start : NULL};
        __syncthreads();
        if (sizeof(Index) == sizeof(uint16_t)) {
            int32_t count = min(tile_size, panel.gathered - visit.tile * tile_size);
            tile.open = load_tile(shared, tile.open, count, tile_size);
            if (MODE == CCD_SWITCH)
                tile.closed = load_tile(shared + tile_size + 1, tile.closed, count, tile_size);
            if (STALE)
                tile.stale = load_tile((float *)(shared + 2 * (tile_size + 1)), tile.stale, count, tile_size);
        }
        if (threadIdx.x == 0)
            next_slice = visit.first_slice + BLOCK_WARPS;
        __syncthreads();
        for (int32_t index = visit.first_slice + threadIdx.x / WARP; index < visit.end_slice;) {
            pass_slice<MODE, STALE, Index, AHEAD>(panel, pass, tile, panel.slices[index]);
            if (threadIdx.x % WARP == 0)
                index = atomicAdd(&next_slice, 1);
            index = __shfl_sync(ALL_LANES, index, 0);
        }
    }
}

template <ccd_mode MODE, bool STALE>
static void launch_pass(sparsum_context *context, const ccd_panel *panel, const ccd_pass *pass)
{
    launch_shape shape = {panel->thread_blocks, BLOCK_THREADS, 0};
    if (panel->geometry.wide) {
        launch(context, shape, pass_panel<MODE, STALE, uint32_t, 2>, *panel, *pass);
        return;
    }
    /* A switch has no registers to spare for a second step in flight. */
    constexpr int ahead = MODE == CCD_SWITCH ? 1 : 2;
    auto kernel = pass_panel<MODE, STALE, uint16_t, ahead>;
    size_t index_bytes = STALE ? (size_t)TILE_BYTES : (MODE == CCD_SWITCH ? 2 : 1) * sizeof(float4);
    shape.shared_bytes = (panel->geometry.tile_size + 1) * index_bytes;
    allow_shared_memory(context, kernel, BLOCK_STATIC_BYTES);
    launch(context, shape, kernel, *panel, *pass);
}

static void run_pass(sparsum_context *context, const ccd_panel *panel, const ccd_pass *pass)
{
    (pass->mode == CCD_LOSS   ? launch_pass<CCD_LOSS, false>
     : pass->mode == CCD_READ ? launch_pass<CCD_READ, false>
     : pass->stale            ? launch_pass<CCD_SWITCH, true>
                              : launch_pass<CCD_SWITCH, false>)(context, panel, pass);
}

static __device__ ccd_totals add_segments(const ccd_sums *sums, int32_t begin, int32_t end, int32_t stride)
{
    ccd_totals totals = {0, 0};
#pragma unroll 8
    for (int32_t segment = begin; segment < end; segment += stride) {
        float2 pair = ((const float2 *)sums)[segment];
        totals.numerator += pair.x;
        totals.denominator += pair.y;
    }
    return totals;
}

/* A warp takes `warp_owners` owners, one for each of its first lanes. A lane adds a few segments by itself;
 * for more, the whole warp helps. */
static __global__ void update_owners(ccd_panel panel, ccd_update update, int warp_owners)
{
    const int32_t most_alone = 16;
    int lane = threadIdx.x % WARP;
    int64_t owner = thread_number() / WARP * warp_owners + lane;
    bool has_owner = lane < warp_owners && owner < panel.owners;
    int32_t begin = has_owner ? panel.first_segment[owner] : 0;
    int32_t end = has_owner ? panel.first_segment[owner + 1] : 0;
    bool alone = end - begin <= most_alone;
    ccd_totals totals = add_segments(update.sums, begin, alone ? end : begin, 1);
    for (unsigned waiting = __ballot_sync(ALL_LANES, !alone); waiting; waiting &= waiting - 1) {
        int helped = __ffs((int)waiting) - 1;
        ccd_totals share = add_segments(update.sums, __shfl_sync(ALL_LANES, begin, helped) + lane,
                                        __shfl_sync(ALL_LANES, end, helped), WARP);
        share = {warp_sum(share.numerator), warp_sum(share.denominator)};
        if (lane == helped)
            totals = share;
    }
    if (has_owner)
        ccd_apply(&update, panel.first_owner + owner, totals);
}

static void run_update(sparsum_context *context, const ccd_panel *panel, const ccd_update *update)
{
    const int64_t warp_segments = 160;
    int64_t owners = larger(1, smaller(WARP, warp_segments * panel->owners / larger(1, panel->segments)));
    launch(context, thread_each(divide_up(panel->owners, owners) * WARP), update_owners, *panel, *update,
           (int)owners);
}

/* A thread for each value. */
static __global__ void start_values(ccd_side side, uint64_t seed)
{
    int64_t at = thread_number();
    int64_t quad = at / QUAD / side.count;
    if (quad < side.quads)
        side.factors[at] =
            ccd_first_value(&side, seed, at / QUAD % side.count, (int32_t)(quad * QUAD + at % QUAD));
}

static void start_side(sparsum_context *context, const ccd_side *side)
{
    launch(context, thread_each((int64_t)side->count * side->quads * QUAD), start_values, *side,
           context->seed);
}

static __device__ void store_part(double sum, double *parts)
{
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        parts[blockIdx.x] = sum;
}

enum { SUM_THREADS = SUM_PARTS * PLAIN_THREADS };

static __global__ void add_numerators(const ccd_sums *sums, int32_t count, double *parts)
{
    double sum = 0;
    for (int64_t at = thread_number(); at < count; at += SUM_THREADS)
        sum += sums[at].numerator;
    store_part(sum, parts);
}

static __global__ void add_penalties(ccd_side side, double lambda, double *parts)
{
    double sum = 0;
    for (int64_t row = thread_number(); row < side.count; row += SUM_THREADS)
        for (int32_t quad = 0; quad < side.quads; quad++)
            sum += ccd_penalty(&side, lambda, row, quad);
    store_part(sum, parts);
}

static void sum_numerators(sparsum_context *context, const ccd_sums *sums, int32_t count, double *parts)
{
    launch(context, thread_each(SUM_THREADS), add_numerators, sums, count, parts);
}

static void sum_penalties(sparsum_context *context, const ccd_side *side, double lambda, double *parts)
{
    launch(context, thread_each(SUM_THREADS), add_penalties, *side, lambda, parts);
}

/* A thread for each value of the vectors. */
static __global__ void unpack_values(ccd_side side, factor_side to)
{
    int64_t at = thread_number();
    int64_t row = at / side.rank;
    if (row >= side.count)
        return;
    to.vectors[at] = side.factors[ccd_place(&side, row, side.first_rank + (int32_t)(at % side.rank))];
    if (at % side.rank == 0)
        to.biases[row] = ccd_bias(&side, row);
}

static void unpack_side(sparsum_context *context, const ccd_side *side, const factor_side *to)
{
    launch(context, thread_each((int64_t)side->count * side->rank), unpack_values, *side, *to);
}

const ccd_steps ccd_steps_cuda = {block_transpose_cuda, ccd_build_panel_cuda, start_side,    run_pass,
                                  run_update,           sum_numerators,       sum_penalties, unpack_side};
