#include "runtime/launch.cuh"

extern "C" {
#include "table/block.h"
#include "table/cuda/borrow.h"
}

static __global__ void find_faults(csr matrix, unsigned long long *first)
{
    int64_t at = thread_number();
    if (at >= matrix.entries)
        return;
    bool falls = at > 0 && matrix.indices[at] <= matrix.indices[at - 1];
    if ((uint32_t)matrix.indices[at] >= (uint32_t)matrix.columns || !isfinite(matrix.values[at]) ||
        (falls && matrix.offsets[csr_row_of(&matrix, at)] != at))
        atomicMin(first, (unsigned long long)at);
}

int64_t first_faulty_cuda(sparsum_context *context, const csr *matrix)
{
    arena memory = arena_in(context, ON_GPU);
    unsigned long long first = matrix->entries;
    unsigned long long *found = take<unsigned long long>(&memory, 1);
    gpu_upload(context, found, &first, sizeof first);
    launch(context, thread_each(matrix->entries), find_faults, csr_mirror(&memory, matrix), found);
    gpu_download(context, &first, found, sizeof first);
    arena_release(&memory);
    return (int64_t)first;
}
