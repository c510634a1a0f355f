#include "kernels/dense.cuh"

enum { RUN_ROWS = 128, PART_LANES = PLAIN_THREADS / GPU_LANES };

/* Thread t has number t % GPU_LANES. The first GPU_LANES threads get the sums. */
static __device__ double sum_over_part_lanes(double value)
{
    __shared__ double all[PLAIN_THREADS];
    __syncthreads();
    all[threadIdx.x] = value;
    __syncthreads();
    for (int lane = 1; threadIdx.x < GPU_LANES && lane < PART_LANES; lane++)
        value += all[lane * GPU_LANES + threadIdx.x];
    return value;
}

static __global__ void add_parts_kernel(const double *parts, int64_t count, int64_t spacing, int64_t size,
                                        double *to)
{
    int64_t at = (int64_t)blockIdx.x * GPU_LANES + threadIdx.x % GPU_LANES;
    double sum = 0;
#pragma unroll 8
    for (int64_t part = threadIdx.x / GPU_LANES; at < size && part < count; part += PART_LANES)
        sum += parts[part * spacing + at];
    sum = sum_over_part_lanes(sum);
    if (threadIdx.x < GPU_LANES && at < size)
        to[at] = sum;
}

void add_parts(workspace *work, const double *parts, int64_t count, int64_t spacing, int64_t size, double *to)
{
    launch(work->context, {divide_up(size, GPU_LANES), PLAIN_THREADS, 0}, add_parts_kernel, parts, count,
           spacing, size, to);
}

static __global__ void sum_components_kernel(factor_rows rows, int64_t count, double *parts)
{
    int32_t across = rows.stride / GPU_LANES;
    int64_t part = blockIdx.x / across;
    int32_t at = blockIdx.x % across * GPU_LANES + threadIdx.x % GPU_LANES;
    double sums[COMPONENT_SUMS] = {};
#pragma unroll 4
    for (int64_t row = part * PART_LANES + threadIdx.x / GPU_LANES; row < rows.count;
         row += count * PART_LANES) {
        double value = rows.values[row * rows.stride + at];
        sums[TOTALS] += value;
        sums[POSITIVE_SQUARES] += value > 0 ? value * value : 0;
        sums[NEGATIVE_SQUARES] += value > 0 ? 0 : value * value;
    }
    for (int kind = 0; kind < COMPONENT_SUMS; kind++) {
        double sum = sum_over_part_lanes(sums[kind]);
        if (threadIdx.x < GPU_LANES)
            parts[(part * COMPONENT_SUMS + kind) * rows.stride + at] = sum;
    }
}

void dense_sum_components_cuda(workspace *work, factor_rows rows, double *sums)
{
    int64_t size = (int64_t)COMPONENT_SUMS * rows.stride;
    int64_t count =
        smaller(smaller(divide_up(rows.count, 8 * PART_LANES), MOST_PARTS / 4), work->part_room / size);
    launch(work->context, {count * rows.stride / GPU_LANES, PLAIN_THREADS, 0}, sum_components_kernel, rows,
           count, work->parts);
    add_parts(work, work->parts, count, size, size, sums);
}

static __global__ void rescale_kernel(rescaling job)
{
    if (thread_number() / job.count < job.to.count)
        rescale_one(&job, thread_number() / job.count, (int32_t)(thread_number() % job.count));
}

void dense_rescale_cuda(workspace *work, const rescaling *job)
{
    rescaling copy = *job;
    double *scales = (double *)work->matrix;
    int32_t *sources = (int32_t *)(scales + job->count);
    if (job->scales)
        arena_put(&work->memory, scales, job->scales, (size_t)job->count * sizeof *scales);
    if (job->sources)
        arena_put(&work->memory, sources, job->sources, (size_t)job->count * sizeof *sources);
    copy.scales = job->scales ? scales : nullptr;
    copy.sources = job->sources ? sources : nullptr;
    launch(work->context, thread_each((int64_t)job->to.count * job->count), rescale_kernel, copy);
}

static __global__ void randomize_kernel(randomizing job)
{
    if (thread_number() / job.to.stride < job.to.count)
        randomize_one(&job, thread_number() / job.to.stride, (int32_t)(thread_number() % job.to.stride));
}

void dense_randomize_cuda(workspace *work, const randomizing *job)
{
    launch(work->context, thread_each((int64_t)job->to.count * job->to.stride), randomize_kernel, *job);
}

template <typename Number> static __global__ void gram_kernel(factor_rows rows, int64_t count, double *parts)
{
    int32_t squares = rows.stride * rows.stride / 16;
    int64_t part = thread_number() / squares;
    for (int64_t first = part * RUN_ROWS; part < count && first < rows.count; first += count * RUN_ROWS)
        add_square<Number>(rows.values + first * rows.stride, (int32_t)smaller(RUN_ROWS, rows.count - first),
                           rows.stride, rows.stride, (int32_t)(thread_number() % squares),
                           first == part * RUN_ROWS, parts + part * squares * 16);
}

void dense_gram_cuda(workspace *work, factor_rows rows, bool exact, double *gram)
{
    int64_t size = (int64_t)rows.stride * rows.stride;
    int64_t count = smaller(smaller(divide_up(rows.count, RUN_ROWS), MOST_PARTS), work->part_room / size);
    launch(work->context, thread_each(count * size / 16), exact ? gram_kernel<double> : gram_kernel<float>,
           rows, count, work->parts);
    add_parts(work, work->parts, count, size, size, gram);
}

enum { ROTATED_FLOATS = 8192 };

static __global__ void rotate_kernel(factor_rows rows, const float *matrix)
{
    __shared__ float old[ROTATED_FLOATS];
    int32_t stride = rows.stride;
    int64_t first = (int64_t)blockIdx.x * (ROTATED_FLOATS / stride);
    int32_t floats = (int32_t)smaller(ROTATED_FLOATS / stride, rows.count - first) * stride;
    float *own = rows.values + first * stride;
    for (int32_t at = threadIdx.x; at < floats; at += blockDim.x)
        old[at] = own[at];
    __syncthreads();
    for (int32_t at = threadIdx.x * 4; at < floats; at += blockDim.x * 4) {
        int32_t place = at % stride;
        float4 sum = {};
#pragma unroll 8
        for (int32_t line = 0; line < stride; line++)
            add_scaled(sum, __ldg((const float4 *)(matrix + line * stride + place)), old[at - place + line]);
        *(float4 *)(own + at) = sum;
    }
}

void dense_rotate_cuda(workspace *work, factor_rows rows, const float *matrix)
{
    float *copy = work->matrix;
    arena_put(&work->memory, copy, matrix, (size_t)rows.stride * rows.stride * sizeof *copy);
    launch(work->context, {divide_up(rows.count, ROTATED_FLOATS / rows.stride), PLAIN_THREADS, 0},
           rotate_kernel, rows, copy);
}
