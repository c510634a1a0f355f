/* ALS on tensor cores, with a warp to a piece of a row. It copies the half-precision rows of 32 entries into
 * shared memory while it multiplies the last 32, keeps the Gram matrix's upper triangle in registers, and at
 * the end solves it in the memory that the entries had. */
#include <cuda_fp16.h>

#include "factor/als_system.cuh"

/* Columns that the entries' rows are multiplied with, in half precision. What rounding takes from a target is
 * kept in a second one, times LOW_SCALE. */
enum { HIGH_TARGETS, LOW_TARGETS, ONES, WEIGHTS, ENTRY_COLUMNS, LOW_SCALE = 2048, STAGES = 2 };

SHARED_INLINE int32_t row_octets(const als_step &step)
{
    return packed_octets(step.width, step.uncertain);
}

/* Odd, which puts eight rows in different banks. */
SHARED_INLINE int32_t staged_octets(const als_step &step)
{
    return row_octets(step) | 1;
}

static __global__ void pack_rows(als_launch all)
{
    const als_step &step = all.step;
    int64_t row = thread_number() / row_octets(step);
    int32_t first = (int32_t)(thread_number() % row_octets(step)) * OCTET;
    if (row >= step.other.vectors.count)
        return;
    bool variances = first >= step.width;
    const float *from = (variances ? step.other.variances - step.width : step.other.vectors.values) +
                        row * step.other.vectors.stride + step.first + first;
    const quad<float> numbers[2] = {((const quad<float> *)from)[0], ((const quad<float> *)from)[1]};
    uint32_t pairs[4] = {};
    for (int at = 0; at < OCTET; at++) {
        float number = numbers[at / 4].at[at % 4];
        uint32_t bits = variances ? als_short_variance(number)
                                  : __half_as_ushort(__float2half_rn(number * all.factor_scale));
        pairs[at / 2] |= bits << at % 2 * 16;
    }
    all.packed[thread_number()] = {pairs[0], pairs[1], pairs[2], pairs[3]};
}

#if __CUDA_ARCH__ >= 800

typedef struct entry {
    int32_t index; /* negative beyond the end */
    float value, outside, bias;
} entry;

static __device__ entry read_entry(const als_step &step, int64_t at, int32_t end)
{
    if (at >= end)
        return {-1, 0, 0, 0};
    return {__ldcs(step.own.cells.indices + at), __ldcs(step.own.cells.values + at),
            step.outside ? __ldcs(step.outside + at) : 0, 0};
}

/* A lane's part in copying a stage: one octet of every `rows`-th entry. */
typedef struct copier {
    int32_t first, rows;
    const char *from;
    uint32_t to;
} copier;

static __device__ copier copier_of(const als_launch &all, uint32_t stages)
{
    int32_t rows = WARP / row_octets(all.step);
    int32_t first = threadIdx.x / row_octets(all.step);
    int32_t octet = threadIdx.x % row_octets(all.step);
    return {first < rows ? first : WARP, rows, (const char *)(all.packed + octet),
            stages + (first * staged_octets(all.step) + octet) * (uint32_t)sizeof(uint4)};
}

/* Entries beyond the end become zeros. Popular rows stay in L1, unless the shared Gram matrix needs it. */
static __device__ void start_stage(const als_launch &all, copier lane, entry &own, uint32_t stage)
{
    const als_step &step = all.step;
    uint32_t to = lane.to + stage;
    uint32_t row_bytes = row_octets(step) * sizeof(uint4);
    uint32_t advance = lane.rows * staged_octets(step) * sizeof(uint4);
#pragma unroll 4
    for (int32_t first = 0; first < WARP; first += lane.rows, to += advance) {
        int32_t index = __shfl_sync(ALL_LANES, own.index, first + lane.first);
        const char *from = lane.from + (uint64_t)(uint32_t)max(index, 0) * row_bytes;
        int32_t bytes = index < 0 ? 0 : sizeof(uint4);
        if (first + lane.first < WARP && step.gram)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
                         : "memory");
        else if (first + lane.first < WARP)
            asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
                         : "memory");
    }
    own.bias = step.bias && own.index >= 0 ? __ldg(step.other.biases + own.index) : 0;
}

/* Two octets of dimensions by 16 entries: the first octet is in x and z, and the second in y and w. */
static __device__ uint4 load_tile(uint32_t address)
{
    uint4 tile;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(tile.x), "=r"(tile.y), "=r"(tile.z), "=r"(tile.w)
                 : "r"(address)
                 : "memory");
    return tile;
}

#define MULTIPLY(type, sums, tile, low, high)                                                                \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                                       \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                    \
        : "+f"((sums)[0]), "+f"((sums)[1]), "+f"((sums)[2]), "+f"((sums)[3])                                 \
        : "r"((tile).x), "r"((tile).y), "r"((tile).z), "r"((tile).w), "r"(low), "r"(high))

static __device__ uint32_t times(uint32_t halves, uint32_t weights)
{
    uint32_t products;
    asm("mul.f16x2 %0, %1, %2;" : "=r"(products) : "r"(halves), "r"(weights));
    return products;
}

/* Sums 0 and 1 of a thread are in line lane / 4 of their tile, and 2 and 3 eight lines further. */
template <int TILES> struct tile_sums {
    float gram[TILES][2 * TILES][4], columns[TILES][4], variances[TILES][4];
};

/* `rows` is the address of the lane's line of the first tile, and `columns` that of the 16 entries' first. */
template <int TILES>
static __device__ void add_entries(const als_step &step, uint32_t rows, const __half *columns,
                                   tile_sums<TILES> &sums)
{
    const uint32_t two_ones = 0x3f803f80; /* in bfloat16 */
    const uint32_t *pairs = (const uint32_t *)columns + threadIdx.x % 4;
    const uint32_t *column = pairs + min((int)threadIdx.x / 4, ONES) * (WARP / 2);
    /* Where the last tile has only one octet, it is read twice. */
    bool lacking = step.width < 2 * TILES * OCTET && threadIdx.x / OCTET % 2;
    uint32_t last = rows + (2 * (TILES - 1) - lacking) * sizeof(uint4);
    uint4 tiles[TILES];
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) {
        tiles[tile] = load_tile(tile + 1 < TILES ? rows + 2 * tile * sizeof(uint4) : last);
        MULTIPLY("f16", sums.columns[tile], tiles[tile], column[0], column[4]);
    }
#pragma unroll
    for (int octet = 0; octet < 2 * TILES; octet++) {
        uint32_t low = octet % 2 ? tiles[octet / 2].y : tiles[octet / 2].x;
        uint32_t high = octet % 2 ? tiles[octet / 2].w : tiles[octet / 2].z;
        if (step.gram) {
            low = times(low, pairs[WEIGHTS * WARP / 2]);
            high = times(high, pairs[WEIGHTS * WARP / 2 + 4]);
        }
        if (octet + 1 < 2 * TILES || step.width == 2 * TILES * OCTET)
#pragma unroll
            for (int tile = 0; tile <= octet / 2; tile++)
                MULTIPLY("f16", sums.gram[tile][octet], tiles[tile], low, high);
    }
    if (step.uncertain)
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            uint4 variances = load_tile((tile + 1 < TILES ? rows + 2 * tile * sizeof(uint4) : last) +
                                        step.width / OCTET * sizeof(uint4));
            MULTIPLY("bf16", sums.variances[tile], variances, two_ones, two_ones);
        }
}

template <int TILES>
static __device__ void store_system(const als_launch &all, const tile_sums<TILES> &sums,
                                    row_system<float> system)
{
    float back = 1 / all.factor_scale;
    int32_t pair = threadIdx.x % 4;
#pragma unroll
    for (int octet = 0; octet < 2 * TILES; octet++) {
        if (octet * OCTET >= system.width)
            continue;
        int32_t line = octet * OCTET + threadIdx.x / 4;
        const float *columns = sums.columns[octet / 2] + octet % 2 * 2;
        if (pair == HIGH_TARGETS / 2)
            system.extra(RIGHT)[line] =
                (columns[0] + columns[1] * (1.0F / LOW_SCALE)) * (back / all.target_scale);
        if (pair == ONES / 2) {
            system.extra(OTHERS)[line] = columns[0] * back;
            system.extra(VARIANCES)[line] = sums.variances[octet / 2][octet % 2 * 2];
        }
#pragma unroll
        for (int at = 2 * octet; at < 4 * TILES; at++) {
            int32_t place = at / 2 * OCTET + 2 * pair + at % 2;
            if (at / 2 * OCTET < system.width && (at / 2 > octet || place >= line))
                system.line(line)[place] = system.line(place)[line] =
                    sums.gram[octet / 2][at / 2][octet % 2 * 2 + at % 2] * (back * back);
        }
    }
}

#endif

template <int TILES>
static __global__ void __launch_bounds__(WARP, TILES < 4 ? 16 : 12) tensor_pieces(als_launch all)
{
#if __CUDA_ARCH__ >= 800
    extern __shared__ uint4 shared[];
    const als_step &step = all.step;
    int lane = threadIdx.x;
    row_piece piece = all.pieces.pieces[blockIdx.x];
    uint32_t stage_bytes = WARP * staged_octets(step) * sizeof(uint4);
    uint32_t stages = (uint32_t)__cvta_generic_to_shared(shared);
    uint32_t own_line = ((lane % 8 + lane / 16 * 8) * staged_octets(step) + lane / 8 % 2) * sizeof(uint4);
    __half *columns = (__half *)((char *)shared + STAGES * stage_bytes);
    columns[ONES * WARP + lane] = __float2half(1);
    tile_sums<TILES> sums = {};
    float targets = 0;
    float errors = 0;
    entry next = read_entry(step, (int64_t)piece.begin + lane, piece.end);
    entry later = read_entry(step, (int64_t)piece.begin + WARP + lane, piece.end);
    copier own_part = copier_of(all, stages);
    start_stage(all, own_part, next, 0);
    asm volatile("cp.async.commit_group;" ::: "memory");
    uint32_t stage = 0;
    for (int64_t first = piece.begin; first < piece.end; first += WARP, stage = stage_bytes - stage) {
        entry own = next;
        next = later;
        later = read_entry(step, first + 2 * WARP + lane, piece.end);
        if (first + WARP < piece.end)
            start_stage(all, own_part, next, stage_bytes - stage);
        asm volatile("cp.async.commit_group;" ::: "memory");
        entry_terms terms =
            own.index < 0 ? entry_terms{} : als_terms(&step, own.value, own.bias, own.outside, all.root_unit);
        __half high = __float2half_rn(terms.target * all.target_scale);
        columns[HIGH_TARGETS * WARP + lane] = high;
        columns[LOW_TARGETS * WARP + lane] =
            __float2half_rn((terms.target * all.target_scale - __half2float(high)) * LOW_SCALE);
        columns[WEIGHTS * WARP + lane] = __float2half_rn(terms.weight);
        targets += terms.target;
        errors += terms.error;
        asm volatile("cp.async.wait_group 1;" ::: "memory");
        __syncwarp();
        add_entries(step, stages + stage + own_line, columns, sums);
        if (first + WARP / 2 < piece.end)
            add_entries(step, stages + stage + stage_bytes / 2 + own_line, columns + WARP / 2, sums);
        __syncwarp();
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncwarp();
    row_system<float> system = {(float *)shared, step.width};
    store_system(all, sums, system);
    end_piece(all, system, piece, targets, errors);
#endif
}

/* The power of two that takes `bound` to just below 2^exponent. */
static float scale_for(double bound, int exponent)
{
    return bound > 0 && bound <= DBL_MAX
               ? ldexpf(1, (int)larger(smaller(exponent - 1 - ilogb(bound), 50), -50))
               : 1;
}

bool als_has_tensor_code()
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, tensor_pieces<1>) == cudaSuccess && attributes.ptxVersion >= 80;
}

void als_run_on_tensor_cores(workspace *work, als_launch *all, bool packed)
{
    static void (*const KERNELS[])(als_launch) = {tensor_pieces<1>, tensor_pieces<2>, tensor_pieces<3>,
                                                  tensor_pieces<4>};
    const als_step &step = all->step;
    all->factor_scale = scale_for(step.largest_factor * (step.gram ? step.largest_target : 1), 15);
    all->target_scale = scale_for(step.largest_target, 6);
    int64_t staged =
        STAGES * WARP * staged_octets(step) * sizeof(uint4) + ENTRY_COLUMNS * WARP * sizeof(__half);
    size_t bytes = (size_t)larger(staged, system_numbers(step.width, EXTRA_LINES) * sizeof(float));
    if (!packed)
        launch(work->context, thread_each((int64_t)step.other.vectors.count * row_octets(step)), pack_rows,
               *all);
    launch(work->context, {all->pieces.count, WARP, bytes}, KERNELS[(step.width - 1) / (2 * OCTET)], *all);
}
