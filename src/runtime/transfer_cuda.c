/* Copies between ordinary host memory and the GPU. The driver moves pageable memory with one thread
 * at 7 GB/s, and pinning a gigabyte takes longer still. So large copies go through two small pinned
 * buffers: all threads fill or empty one while the bus carries the other. */
#include <cuda_runtime_api.h>

#include "base/portable.h"
#include "runtime/gpu.h"

enum { PIECE_BYTES = 8 << 20, HUGE_PAGE_BYTES = 2 << 20 };

static sparsum_status prepare_staging(gpu_runtime *runtime, sparsum_error *error)
{
    cudaError_t code = cudaSuccess;
    if (!runtime->staging)
        code = cudaMallocHost((void **)&runtime->staging, (size_t)STAGING_BUFFERS * PIECE_BYTES);
    for (int buffer = 0; buffer < STAGING_BUFFERS && code == cudaSuccess; buffer++)
        if (!runtime->staged[buffer])
            code = cudaEventCreateWithFlags(&runtime->staged[buffer], cudaEventDisableTiming);
    return gpu_check(code, "pinning a buffer", error);
}

typedef struct piece {
    int64_t at, bytes;
    char *buffer;
    cudaEvent_t done;
} piece;

static piece piece_of(const gpu_runtime *runtime, int64_t number, int64_t total)
{
    int64_t at = number * PIECE_BYTES;
    int64_t buffer = number % STAGING_BUFFERS;
    return (piece){at, smaller(PIECE_BYTES, total - at), runtime->staging + buffer * PIECE_BYTES,
                   runtime->staged[buffer]};
}

static cudaError_t send(const gpu_runtime *runtime, void *to, const void *from, piece part)
{
    cudaError_t code = cudaMemcpyAsync(to, from, (size_t)part.bytes, cudaMemcpyDefault, runtime->stream);
    return code == cudaSuccess ? cudaEventRecord(part.done, runtime->stream) : code;
}

static cudaError_t upload_staged(const sparsum_context *context, char *to, const char *from, int64_t bytes)
{
    cudaError_t code = cudaSuccess;
    for (int64_t number = 0; number * PIECE_BYTES < bytes && code == cudaSuccess; number++) {
        piece next = piece_of(context->gpu, number, bytes);
        code = cudaEventSynchronize(next.done);
        context_copy(context, next.buffer, from + next.at, next.bytes);
        if (code == cudaSuccess)
            code = send(context->gpu, to + next.at, next.buffer, next);
    }
    return code;
}

static cudaError_t download_staged(const sparsum_context *context, char *to, const char *from, int64_t bytes)
{
    piece current = piece_of(context->gpu, 0, bytes);
    cudaError_t code = send(context->gpu, current.buffer, from, current);
    /* A piece has so few huge pages that most threads would wait while the system clears them. */
    PARALLEL_FOR(context_threads(context, bytes, HUGE_PAGE_BYTES))
    for (int64_t at = 0; at < bytes; at += HUGE_PAGE_BYTES)
        ((volatile char *)to)[at] = 0;
    for (int64_t number = 1; current.bytes > 0 && code == cudaSuccess; number++) {
        piece next = piece_of(context->gpu, number, bytes);
        if (next.bytes > 0)
            code = send(context->gpu, next.buffer, from + next.at, next);
        if (code == cudaSuccess)
            code = cudaEventSynchronize(current.done);
        context_copy(context, to + current.at, current.buffer, current.bytes);
        current = next;
    }
    return code;
}

static sparsum_status transfer(sparsum_context *context, void *to, const void *from, size_t bytes,
                               cudaError_t (*staged)(const sparsum_context *, char *, const char *, int64_t))
{
    /* Kernels that are still running count as compute, not as transfer. */
    if (gpu_wait(context) != SPARSUM_OK || bytes == 0)
        return context_status(context);
    phase before = context_enter(context, PHASE_TRANSFER);
    if (bytes < PIECE_BYTES || (gpu_holds(context, to) && gpu_holds(context, from)))
        gpu_copy(context, to, from, bytes);
    else if (prepare_staging(context->gpu, context->error) == SPARSUM_OK)
        GPU_STEP(context, staged(context, to, from, (int64_t)bytes), "copying");
    gpu_wait(context);
    context_enter(context, before);
    return context_status(context);
}

sparsum_status gpu_upload(sparsum_context *context, void *to, const void *from, size_t bytes)
{
    return transfer(context, to, from, bytes, upload_staged);
}

sparsum_status gpu_download(sparsum_context *context, void *to, const void *from, size_t bytes)
{
    return transfer(context, to, from, bytes, download_staged);
}
