/* ALS on the GPU: its state, the sums in full precision, and the joining of rows that were cut into pieces.
 */
#include "factor/als_system.cuh"

extern "C" {
#include "base/memory.h"
}

enum {
    LEAST_PIECE = 2048,
    MOST_PIECE = 4096,
    CACHED_BYTES = 16 << 20,
    RUN = 16,                /* entries that a warp adds at once in full precision */
    LAUNCH_PIECES = 1 << 13, /* likewise, in one launch */
};

typedef struct gpu_state {
    double *partials;
    uint4 *packed;
} gpu_state;

sides_use als_gpu_use(int32_t width, bool uncertain)
{
    sides_use use = {};
    use.rule = {CACHED_BYTES / (int32_t)(packed_octets(width, uncertain) * sizeof(uint4)), LEAST_PIECE,
                MOST_PIECE};
    use.entry_bytes = (double)system_numbers(width, DIRECTION) * sizeof(double) / LEAST_PIECE;
    return use;
}

static void prepare(als_device *device, int64_t most_rows, int32_t width, int32_t, bool uncertain)
{
    arena *memory = &device->work.memory;
    gpu_state state = {
        take<double>(memory, (int64_t)device->cells.most_slots * system_numbers(width, DIRECTION)),
        take<uint4>(memory, most_rows * packed_octets(width, uncertain))};
    device->state = memory_copy(&state, sizeof state, memory->context->error);
}

static __global__ void weigh_entries(block cells, float median, float *to)
{
    if (thread_number() < cells.entries)
        to[thread_number()] = als_weight(cells.values[thread_number()], median);
}

static void weigh(als_device *device, const block *cells, float median, float *to)
{
    launch(device->work.context, thread_each(cells->entries), weigh_entries, *cells, median, to);
}

static __device__ float multiply_range(const float *a, const float *b, const int32_t range[2])
{
    float sum = 0;
    for (int32_t at = range[0] + threadIdx.x % GPU_LANES * 4; at < range[1]; at += GPU_LANES * 4)
        sum = add_products(sum, __ldg((const float4 *)(a + at)), __ldg((const float4 *)(b + at)));
    return sum;
}

/* A warp to a piece, and GPU_LANES lanes to an entry. */
static __global__ void shift_entries(als_step step, row_pieces pieces, als_shift how)
{
    if (thread_number() / WARP >= pieces.count)
        return;
    row_piece piece = pieces.pieces[thread_number() / WARP];
    int64_t stride = step.own.vectors.stride;
    const float *own = step.own.vectors.values + piece.row * stride;
    for (int64_t at = piece.begin + threadIdx.x % WARP; at - threadIdx.x % WARP < piece.end; at += WARP) {
        int32_t index = at < piece.end ? step.own.cells.indices[at] : 0;
        float change = 0;
        for (int turn = 0; turn < GPU_LANES; turn++) {
            const float *other =
                step.other.vectors.values + __shfl_sync(ALL_LANES, index, turn, GPU_LANES) * stride;
            float sum = multiply_range(own, other, how.added) - multiply_range(own, other, how.removed);
            for (int distance = GPU_LANES / 2; distance > 0; distance /= 2)
                sum += __shfl_xor_sync(ALL_LANES, sum, distance);
            change = threadIdx.x % GPU_LANES == turn ? sum : change;
        }
        if (at < piece.end)
            step.outside[at] = (how.fresh ? 0 : step.outside[at]) + change;
    }
}

static void shift(als_device *device, const als_step *step, als_shift how)
{
    row_pieces pieces = device->pieces;
    if (can_go_on(device->work.context))
        launch(device->work.context, thread_each((int64_t)pieces.count * WARP), shift_entries, *step, pieces,
               how);
}

/* Lane e holds entry e of the run, with a negative index beyond its end. `staged` is [dimension][RUN]. */
template <typename Number>
static __device__ void add_run(const als_step &step, int32_t index, entry_terms terms, Number *staged,
                               row_system<Number> system)
{
    Number weighted[HALVES][RUN];
#pragma unroll
    for (int half = 0; half < HALVES; half++) {
        int32_t at = threadIdx.x + half * WARP;
        Number sums[SCALARS] = {};
#pragma unroll
        for (int entry = 0; entry < RUN; entry++) {
            int64_t row = __shfl_sync(ALL_LANES, index, entry);
            int64_t place = row * step.other.vectors.stride + step.first + at;
            bool present = row >= 0 && at < step.width;
            Number value = present ? step.other.vectors.values[place] : 0;
            weighted[half][entry] = value * __shfl_sync(ALL_LANES, terms.weight, entry);
            staged[at * (RUN + 4) + entry] = value;
            sums[RIGHT] += value * __shfl_sync(ALL_LANES, terms.target, entry);
            sums[OTHERS] += value;
            sums[VARIANCES] += present && step.uncertain ? step.other.variances[place] : 0;
        }
        for (int kind = 0; kind < SCALARS && at < step.width; kind++)
            system.extra(kind)[at] += sums[kind];
    }
    __syncwarp();
    for (int32_t line = 0; line < step.width; line++) {
        Number sums[HALVES] = {};
#pragma unroll
        for (int entry = 0; entry < RUN; entry += 4) {
            quad<Number> values = *(const quad<Number> *)(staged + line * (RUN + 4) + entry);
            for (int at = 0; at < 4 * HALVES; at++)
                sums[at / 4] += values.at[at % 4] * weighted[at / 4][entry + at % 4];
        }
        for (int half = 0; half < HALVES; half++)
            if (threadIdx.x + half * WARP < step.width)
                system.line(line)[threadIdx.x + half * WARP] += sums[half];
    }
    __syncwarp();
}

template <typename Number> static __global__ void __launch_bounds__(WARP) plain_pieces(als_launch all)
{
    extern __shared__ uint4 shared[];
    const als_step &step = all.step;
    row_piece piece = all.pieces.pieces[all.first_piece + blockIdx.x];
    row_system<Number> system = {(Number *)shared, step.width};
    for (int32_t at = threadIdx.x; at < system_numbers(step.width, EXTRA_LINES); at += WARP)
        system.numbers[at] = 0;
    __syncwarp();
    Number targets = 0;
    Number errors = 0;
    for (int64_t first = piece.begin; first < piece.end; first += RUN) {
        int64_t at = first + threadIdx.x;
        int32_t index = threadIdx.x < RUN && at < piece.end ? step.own.cells.indices[at] : -1;
        entry_terms terms = index < 0 ? entry_terms{}
                                      : als_terms(&step, step.own.cells.values[at], step.other.biases[index],
                                                  step.outside ? step.outside[at] : 0, all.root_unit);
        targets += terms.target;
        errors += terms.error;
        add_run(step, index, terms, system.extra(EXTRA_LINES), system);
    }
    end_piece(all, system, piece, targets, errors);
}

/* A block of threads adds a cut row's pieces, and its first warp solves it. */
template <typename Number> static __global__ void __launch_bounds__(PLAIN_THREADS) join_pieces(als_launch all)
{
    extern __shared__ uint4 shared[];
    cut_row cut = all.pieces.cut_rows[blockIdx.x];
    row_system<Number> system = {(Number *)shared, all.step.width};
    int32_t count = system_numbers(system.width, DIRECTION);
    for (int32_t at = threadIdx.x; at < count; at += PLAIN_THREADS) {
        const Number *partials = (const Number *)all.partials + (int64_t)cut.first_slot * count + at;
        Number sum = 0;
#pragma unroll 8
        for (int64_t slot = 0; slot < cut.slots; slot++)
            sum += partials[slot * count];
        system.numbers[at] = sum;
    }
    __syncthreads();
    if (threadIdx.x < WARP)
        solve_system(all, system, cut.row);
}

template <typename Number>
static void solve_in(workspace *work, als_launch all, bool on_tensor_cores, bool packed)
{
    size_t bytes = system_numbers(all.step.width, EXTRA_LINES) * sizeof(Number);
    if (on_tensor_cores)
        als_run_on_tensor_cores(work, &all, packed);
    else
        for (; all.first_piece < all.pieces.count && can_go_on(work->context);
             all.first_piece += (int32_t)smaller(LAUNCH_PIECES, all.pieces.count - all.first_piece))
            launch(work->context,
                   {smaller(LAUNCH_PIECES, all.pieces.count - all.first_piece), WARP,
                    bytes + ALS_BLOCK * (RUN + 4) * sizeof(Number)},
                   plain_pieces<Number>, all);
    launch(work->context, {all.pieces.cut_count, PLAIN_THREADS, bytes}, join_pieces<Number>, all);
}

static __global__ void narrow_gram(const double *gram, int64_t count, float *to)
{
    if (thread_number() < count)
        to[thread_number()] = (float)gram[thread_number()];
}

static void solve(als_device *device, const als_step *step)
{
    workspace *work = &device->work;
    const gpu_state *state = (gpu_state *)device->state;
    als_launch all = {*step,
                      device->pieces,
                      0,
                      state->partials,
                      work->matrix,
                      state->packed,
                      1,
                      1,
                      (float)(1 / sqrt(step->unit))};
    int64_t size =
        step->gram && !device->packed ? (int64_t)step->own.vectors.stride * step->own.vectors.stride : 0;
    launch(work->context, thread_each(size), narrow_gram, step->gram, size, work->matrix);
    if (step->precision == ALS_DOUBLE)
        solve_in<double>(work, all, false, false);
    else
        solve_in<float>(work, all, step->precision == ALS_HALF && als_has_tensor_code(), device->packed);
}

const als_steps ALS_ON_GPU = {prepare, weigh, shift, solve};
