/* A transpose on the GPU, by a stable sort of the entries. */
#include "runtime/launch.cuh"

extern "C" {
#include "runtime/primitives.h"
#include "table/block.h"
}

/* A warp a row. */
static __global__ void expand_rows(block source, int32_t *rows)
{
    int64_t row = thread_number() / WARP;
    if (row < source.rows)
        for (int64_t at = source.offsets[row] + threadIdx.x % WARP; at < source.offsets[row + 1]; at += WARP)
            rows[at] = (int32_t)row;
}

static __global__ void find_offsets(const int32_t *sorted, int32_t count, int32_t keys, int32_t *offsets)
{
    int64_t key = thread_number();
    if (key <= keys)
        offsets[key] = lower_bound(sorted, 0, count, key);
}

sparsum_status block_transpose_cuda(arena *memory, const block *source, block *transposed)
{
    sparsum_context *context = memory->context;
    int32_t *offsets = take<int32_t>(memory, (int64_t)source->columns + 1);
    int32_t *indices = take<int32_t>(memory, source->entries);
    float *values = take<float>(memory, source->entries);
    int32_t *columns = take<int32_t>(memory, source->entries);
    *transposed = {source->first_column, source->columns, source->first_row, source->rows,
                   source->entries,      offsets,         indices,           values};

    /* Two sorts by the same keys stream through memory; one sort and two gathers would not.
     * `values` holds the row numbers until the second sort fills it. */
    sort_pairs by_row = {source->entries, source->columns, source->indices, values, columns, indices};
    sort_pairs by_value = {source->entries, source->columns, source->indices,
                           source->values,  columns,         values};
    launch(context, thread_each((int64_t)source->rows * WARP), expand_rows, *source, (int32_t *)values);
    gpu_sort(context, &by_row);
    gpu_sort(context, &by_value);
    return launch(context, thread_each((int64_t)source->columns + 1), find_offsets, columns, source->entries,
                  source->columns, offsets);
}

static __global__ void widen_offsets(block source, int64_t *offsets)
{
    if (thread_number() <= source.rows)
        offsets[thread_number()] = source.offsets[thread_number()];
}

csr csr_transpose_cuda(arena *memory, const csr *on_host)
{
    arena scratch = arena_in(memory->context, ON_GPU);
    block whole, turned;
    block_of_all(&scratch, on_host, &whole);
    block_transpose_cuda(memory, &whole, &turned);
    arena_release(&scratch);
    int64_t *offsets = take<int64_t>(memory, turned.rows + 1LL);
    launch(memory->context, thread_each(turned.rows + 1LL), widen_offsets, turned, offsets);
    return {turned.rows,
            turned.columns,
            turned.entries,
            offsets,
            (int32_t *)turned.indices,
            (float *)turned.values,
            {},
            nullptr};
}
