/* The dense part of the sums, on tensor cores: a strip of queries times a strip of candidates for each
 * block of threads, and a quarter of that for each warp.
 *
 * Floats take three float16 products, which leave out only the product of the remainders, 2^-22 of the
 * whole. Tensor cores round their sums towards zero, so each step starts from zero and is added outside
 * them (Ootomo and Yokota, 2022). */
#include <cuda_pipeline.h>

#include "kernels/tensor.cuh"
#include "neighbors/cuda/index_cuda.cuh"

enum {
    THREADS = 4 * WARP,
    STAGES = 4,
    GROUP = 16,         /* strips of queries that run together, to share candidates in the cache */
    FLUSH_STAGES = 256, /* float32 sums this many steps, then starts again */
    FRAGMENTS = 4,      /* of 16 vectors, along each side of a warp's part */
    CHUNK = STRIP * CHUNK_BYTES
};

/* Four matrices of 8 vectors by 16 bytes. Each lane gives the address of one vector's bytes. */
static __device__ uint4 load_matrices(const char *address)
{
    uint4 to;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to.x), "=r"(to.y), "=r"(to.z), "=r"(to.w)
                 : "r"((uint32_t)__cvta_generic_to_shared(address)));
    return to;
}

/* Index 0 is from a stage's first two chunks, and 1 from the others. */
static __device__ void step(int32_t (&sums)[4], const uint4 (&a)[2], uint2 b_first, uint2 b_second)
{
    tensor_multiply(sums, a[0], b_first.x, b_first.y);
    tensor_multiply(sums, a[1], b_second.x, b_second.y);
}

static __device__ void step(float (&sums)[4], const uint4 (&a)[2], uint2 b_first, uint2 b_second)
{
    float more[4] = {};
    tensor_multiply(more, a[1], b_first.x, b_first.y);
    tensor_multiply(more, a[0], b_second.x, b_second.y);
    tensor_multiply(more, a[0], b_first.x, b_first.y);
#pragma unroll
    for (int at = 0; at < 4; at++)
        sums[at] += more[at];
}

template <typename Sum> struct alignas(8) two {
    Sum first, second;
};

template <typename Sum> struct warp_part {
    Sum sums[FRAGMENTS][2 * FRAGMENTS][4];

    __device__ void add_stage(const char *queries, const char *candidates)
    {
        uint4 a[FRAGMENTS][2];
#pragma unroll
        for (int row = 0; row < FRAGMENTS; row++)
#pragma unroll
            for (int half = 0; half < 2; half++)
                a[row][half] = load_matrices(queries + row * 16 * CHUNK_BYTES + half * 2 * CHUNK);
#pragma unroll
        for (int column = 0; column < FRAGMENTS; column++) {
            uint4 first = load_matrices(candidates + column * 16 * CHUNK_BYTES);
            uint4 second = load_matrices(candidates + column * 16 * CHUNK_BYTES + 2 * CHUNK);
#pragma unroll
            for (int row = 0; row < FRAGMENTS; row++) {
                step(sums[row][2 * column], a[row], {first.x, first.y}, {second.x, second.y});
                step(sums[row][2 * column + 1], a[row], {first.z, first.w}, {second.z, second.w});
            }
        }
    }

    __device__ void flush(Sum *to, int64_t stride, bool adding)
    {
#pragma unroll
        for (int row = 0; row < 2 * FRAGMENTS; row++)
#pragma unroll
            for (int column = 0; column < 2 * FRAGMENTS; column++) {
                two<Sum> *pair = (two<Sum> *)(to + row * 8 * stride + column * 8);
                Sum *own = sums[row / 2][column] + row % 2 * 2;
                two<Sum> before = adding ? *pair : two<Sum>{};
                *pair = {before.first + own[0], before.second + own[1]};
                own[0] = own[1] = 0;
            }
    }
};

static __device__ void fetch_stage(char *to, const char *from)
{
#pragma unroll
    for (int at = 0; at < STAGE_BYTES; at += THREADS * 16)
        __pipeline_memcpy_async(to + at + threadIdx.x * 16, from + at + threadIdx.x * 16, 16);
}

template <typename Sum, bool EXACT>
static __global__ __launch_bounds__(THREADS, 2) void multiply_tiles(gpu_index index, dense_sums out)
{
    extern __shared__ __align__(128) char stages[];
    int32_t query_strips = (int32_t)divide_up(out.count, STRIP);
    int32_t group_blocks = GROUP * (out.stride / STRIP);
    int32_t first_strip = blockIdx.x / group_blocks * GROUP;
    int32_t group_strips = min(GROUP, query_strips - first_strip);
    int32_t row = (first_strip + blockIdx.x % group_blocks % group_strips) * STRIP;
    int32_t column = blockIdx.x % group_blocks / group_strips * STRIP;
    const staircase *stairs = index.stairs;
    int32_t count =
        stairs->depths[staircase_class(stairs, out.first + row)][staircase_class(stairs, column)] /
        stage_depth(EXACT);
    if (count == 0)
        return;
    const char *queries = strip_of(index, out.first + row);
    const char *candidates = strip_of(index, column);
    auto fetch = [&](int32_t stage) {
        if (stage < count) {
            char *to = stages + stage % STAGES * 2 * STAGE_BYTES;
            fetch_stage(to, queries + (int64_t)stage * STAGE_BYTES);
            fetch_stage(to + STAGE_BYTES, candidates + (int64_t)stage * STAGE_BYTES);
        }
        __pipeline_commit();
    };
    for (int stage = 0; stage < STAGES - 1; stage++)
        fetch(stage);

    int lane = threadIdx.x % WARP;
    int warp_row = threadIdx.x / WARP / 2 * (STRIP / 2);
    int warp_column = threadIdx.x / WARP % 2 * (STRIP / 2);
    int own_query = (warp_row + lane % 16) * CHUNK_BYTES + lane / 16 * CHUNK;
    int own_candidate =
        STAGE_BYTES + (warp_column + lane % 8 + lane / 16 * 8) * CHUNK_BYTES + lane / 8 % 2 * CHUNK;
    Sum *to = (Sum *)out.sums + (int64_t)(row + warp_row + lane / 4) * out.stride + column + warp_column +
              lane % 4 * 2;
    warp_part<Sum> part = {};
    for (int32_t stage = 0; stage < count;) {
        bool adding = stage > 0;
        for (int32_t end = EXACT ? count : min(count, stage + FLUSH_STAGES); stage < end; stage++) {
            __pipeline_wait_prior(STAGES - 2);
            __syncthreads();
            fetch(stage + STAGES - 1);
            const char *current = stages + stage % STAGES * 2 * STAGE_BYTES;
            part.add_stage(current + own_query, current + own_candidate);
        }
        part.flush(to, out.stride, !EXACT && adding);
    }
}

sparsum_status multiply_strips(sparsum_context *context, const gpu_index *index, dense_sums out)
{
    auto kernel = index->rule.unit > 0 ? multiply_tiles<int32_t, true> : multiply_tiles<float, false>;
    launch_shape shape = {divide_up(out.count, STRIP) * (out.stride / STRIP), THREADS,
                          STAGES * 2 * STAGE_BYTES};
    return UNTIL_FAILURE(allow_shared_memory(context, kernel, 0),
                         launch(context, shape, kernel, *index, out));
}
