/* Pinned host memory, and copies that run beside the kernels. */
#include <cuda_runtime_api.h>

#include "base/memory.h"
#include "base/portable.h"
#include "runtime/gpu.h"

/* From this size on, an array has pages of its own. */
enum { LEAST_BYTES = LAZY_BYTES, PAGE_BYTES = 4096, THREAD_BYTES = 4 << 20 };

/* The driver would clear and pin small pages on one thread. */
void *gpu_allocate_pinned(sparsum_context *context, size_t bytes)
{
    int64_t room = larger((int64_t)bytes, LEAST_BYTES);
    char *pages = memory_new(room, 1, context->error);
    if (!pages)
        return NULL;
    phase before = context_enter(context, PHASE_TRANSFER);
    PARALLEL_FOR(context_threads(context, room, THREAD_BYTES))
    for (int64_t at = 0; at < room; at += PAGE_BYTES)
        ((volatile char *)pages)[at] = 0;
    sparsum_status status =
        gpu_check(cudaHostRegister(pages, (size_t)room, cudaHostRegisterMapped | cudaHostRegisterPortable),
                  "pinning host memory", context->error);
    context_enter(context, before);
    if (status == SPARSUM_OK)
        return pages;
    memory_free(pages);
    return NULL;
}

void gpu_drain(sparsum_context *context)
{
    gpu_check(cudaStreamSynchronize(context->gpu->stream), "computing", context->error);
    if (context->gpu->beside)
        gpu_check(cudaStreamSynchronize(context->gpu->beside), "copying", context->error);
}

/* Where this fails, the driver copies by way of the host. */
void gpu_link(sparsum_context *context, int other)
{
    if (other != context->gpu_number && gpu_start(context) == SPARSUM_OK)
        gpu_check(cudaDeviceEnablePeerAccess(other, 0), "linking", NULL);
}

void gpu_free_pinned(sparsum_context *context, void *memory)
{
    struct CUctx_st *before = gpu_visit(context->gpu_number);
    gpu_drain(context);
    gpu_check(cudaHostUnregister(memory), "freeing", NULL);
    gpu_leave(before);
    memory_free(memory);
}

/* The later work of one stream waits for the earlier work of the other. */
static cudaError_t wait_for(gpu_runtime *runtime, cudaStream_t waiting, cudaStream_t other)
{
    cudaError_t code = cudaEventRecord(runtime->reached, other);
    return code == cudaSuccess ? cudaStreamWaitEvent(waiting, runtime->reached, 0) : code;
}

sparsum_status gpu_copy_beside(sparsum_context *context, void *to, const void *from, size_t bytes)
{
    gpu_runtime *runtime = context->gpu;
    if (!runtime->reached)
        GPU_STEP(context, cudaEventCreateWithFlags(&runtime->reached, cudaEventDisableTiming), "copying");
    if (!runtime->beside)
        GPU_STEP(context, cudaStreamCreateWithFlags(&runtime->beside, cudaStreamNonBlocking), "copying");
    GPU_STEP(context, wait_for(runtime, runtime->beside, runtime->stream), "copying");
    return GPU_STEP(context, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, runtime->beside), "copying");
}

sparsum_status gpu_await_copies(sparsum_context *context)
{
    return GPU_STEP(context, wait_for(context->gpu, context->gpu->stream, context->gpu->beside), "copying");
}
