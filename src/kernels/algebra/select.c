#include "kernels/algebra/select.h"

#include "base/memory.h"

enum { THREAD_NUMBERS = 1 << 16 };

void select_largest(sparsum_context *context, memory_space space, const selection *job)
{
    if (IS_GPU(space)) {
        select_largest_cuda(context, job);
        return;
    }
    int threads = context_threads(context, (int64_t)job->numbers.rows * job->numbers.columns, THREAD_NUMBERS);
    int64_t room = 4LL * job->count + SELECT_SLACK;
    uint64_t *keys = memory_new(threads * room, sizeof *keys, context->error);
    if (!keys)
        return;
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int32_t row = 0; row < job->numbers.rows; row++)
        SIMD_PICK(context->isa, select_kernel)->select_row(job, row, keys + omp_get_thread_num() * room);
    memory_free(keys);
}
