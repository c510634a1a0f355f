#include "runtime/launch.cuh"

extern "C" {
#include "table/block.h"
#include "table/passes.h"
}

static __global__ void count_entries(const int32_t *columns, int64_t entries, int32_t *counts)
{
    if (thread_number() < entries)
        atomicAdd(counts + columns[thread_number()], 1);
}

void count_columns_cuda(sparsum_context *context, const csr *matrix, int32_t *counts)
{
    arena memory = arena_in(context, ON_GPU);
    const int32_t *columns = mirror(&memory, matrix->indices, matrix->entries);
    int32_t *found = take_zeros<int32_t>(&memory, matrix->columns);
    launch(context, thread_each(matrix->entries), count_entries, columns, matrix->entries, found);
    gpu_download(context, counts, found, matrix->columns * sizeof *found);
    arena_release(&memory);
}

/* A block for each part, and a thread for each stream. */
static __global__ void sum_streams(const float *__restrict__ values, int64_t count, moments *parts)
{
    float shift = values[0];
    int64_t at = count * blockIdx.x / MOMENT_PARTS;
    int64_t end = count * (blockIdx.x + 1) / MOMENT_PARTS;
    int64_t turns = (end - at) / STREAMS;
    moments own;
    start_stream(&own, 0, shift);
#pragma unroll 32
    for (int64_t turn = 0; turn < turns; turn++)
        add_value(&own, 0, values[at + turn * STREAMS + threadIdx.x], shift);
    for (at += turns * STREAMS; threadIdx.x == 0 && at < end; at++)
        add_value(&own, 0, values[at], shift);
    moments *part = parts + blockIdx.x;
    part->sum[threadIdx.x] = own.sum[0];
    part->squares[threadIdx.x] = own.squares[0];
    part->lowest[threadIdx.x] = own.lowest[0];
    part->highest[threadIdx.x] = own.highest[0];
}

float sum_moments_cuda(sparsum_context *context, const csr *matrix, moments *parts)
{
    arena memory = arena_in(context, ON_GPU);
    const float *values = mirror(&memory, matrix->values, matrix->entries);
    moments *found = take<moments>(&memory, MOMENT_PARTS);
    launch(context, {MOMENT_PARTS, STREAMS, 0}, sum_streams, values, matrix->entries, found);
    gpu_download(context, parts, found, MOMENT_PARTS * sizeof *found);
    float shift = download_one(context, values);
    arena_release(&memory);
    return shift;
}

/* A warp a row. */
static __global__ void sum_rows(csr matrix, double *sums)
{
    int64_t row = thread_number() / WARP;
    if (row >= matrix.rows)
        return;
    double sum = 0;
#pragma unroll 8
    for (int64_t at = matrix.offsets[row] + threadIdx.x % WARP; at < matrix.offsets[row + 1]; at += WARP)
        sum += matrix.values[at];
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0)
        sums[row] = sum;
}

void sum_columns_cuda(sparsum_context *context, const csr *matrix, double *sums)
{
    arena memory = arena_in(context, ON_GPU);
    csr turned = csr_transpose_cuda(&memory, matrix);
    double *found = take<double>(&memory, turned.rows);
    launch(context, thread_each((int64_t)turned.rows * WARP), sum_rows, turned, found);
    gpu_download(context, sums, found, turned.rows * sizeof *found);
    arena_release(&memory);
}

static __global__ void shift_entries(csr matrix, const double *shifts, double factor, float *to)
{
    int64_t at = thread_number();
    if (at < matrix.entries)
        to[at] = nearest_float((matrix.values[at] - (shifts ? shifts[matrix.indices[at]] : 0)) * factor);
}

void shift_values_cuda(csr *matrix, const double *shifts, double factor)
{
    arena *memory = matrix->on_gpu;
    float *values = take<float>(memory, matrix->entries);
    shifts = shifts ? mirror(memory, shifts, matrix->columns) : nullptr;
    launch(memory->context, thread_each(matrix->entries), shift_entries, *matrix, shifts, factor, values);
    matrix->values = values;
}

static __global__ void weigh_entries(csr matrix, weighing how, int32_t *overflows)
{
    int64_t at = thread_number();
    if (at >= matrix.entries)
        return;
    double term = how.lengths ? row_term(&how, csr_row_of(&matrix, at)) : 0;
    double value = weighted_value(&how, term, matrix.indices[at], matrix.values[at]);
    if (!(fabs(value) <= FLT_MAX))
        *overflows = true;
    matrix.values[at] = (float)value;
}

bool weigh_cuda(sparsum_context *context, const csr *matrix, weighing how)
{
    arena memory = arena_in(context, ON_GPU);
    csr own = csr_mirror(&memory, matrix);
    how.idf = how.idf ? mirror(&memory, how.idf, matrix->columns) : nullptr;
    how.lengths = how.lengths ? mirror(&memory, how.lengths, matrix->rows) : nullptr;
    int32_t *flag = take_zeros<int32_t>(&memory, 1);
    launch(context, thread_each(matrix->entries), weigh_entries, own, how, flag);
    bool overflows = download_one(context, flag);
    gpu_download(context, matrix->values, own.values, matrix->entries * sizeof(float));
    arena_release(&memory);
    return !overflows;
}
