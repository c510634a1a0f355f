/* Starting a GPU, and its memory. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/portable.h"
#include "base/system.h"
#include "runtime/gpu.h"

sparsum_status gpu_check(int code, const char *action, sparsum_error *error)
{
    if (code == cudaSuccess)
        return SPARSUM_OK;
    cudaGetLastError(); /* clears it, or the next launch would report it again */
    if (code == cudaErrorMemoryAllocation)
        return fail(error, SPARSUM_NO_MEMORY, "CUDA ran out of memory while %s", action);
    return fail(error, SPARSUM_DEVICE_FAILED, "the GPU failed while %s: %s", action,
                cudaGetErrorString((cudaError_t)code));
}

static sparsum_status open_runtime(sparsum_context *context, sparsum_error *error)
{
    gpu_runtime runtime = {.started_in_child = system_forked()};
    sparsum_status status = gpu_pick(context, &runtime.card, error);
    if (status == SPARSUM_OK)
        status = gpu_check(cudaSetDevice(context->gpu_number), "starting", error);
    if (status == SPARSUM_OK)
        status =
            gpu_check(cudaStreamCreateWithFlags(&runtime.stream, cudaStreamNonBlocking), "starting", error);
    if (status != SPARSUM_OK)
        return status;
    context->gpu = memory_new(1, sizeof runtime, error);
    if (!context->gpu) {
        cudaStreamDestroy(runtime.stream);
        return SPARSUM_NO_MEMORY;
    }
    if (context->shared_bytes > 0)
        runtime.card.shared_bytes = (int)smaller(runtime.card.shared_bytes, context->shared_bytes);
    *context->gpu = runtime;
    return SPARSUM_OK;
}

static bool inherited(const gpu_runtime *runtime)
{
    return system_forked() && !runtime->started_in_child;
}

sparsum_status gpu_start(sparsum_context *context, sparsum_error *error)
{
    if (context->gpu && inherited(context->gpu))
        return fail(error, SPARSUM_DEVICE_FAILED, GPU_FORKED);
    if (context->gpu)
        return gpu_check(cudaSetDevice(context->gpu_number), "starting", error);
    phase before = context_enter(context, PHASE_START);
    sparsum_status status = open_runtime(context, error);
    context_enter(context, before);
    return status;
}

/* The runtime cannot go back to a card without opening a context there, or to none; the driver can. */
static void call_driver(const char *name, void *argument)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return;
    union {
        void *address;
        int (*function)(void *);
    } found = {dlsym(driver, name)};
    if (found.address)
        found.function(argument);
    dlclose(driver);
}

struct CUctx_st *gpu_visit(int number)
{
    struct CUctx_st *before = NULL;
    call_driver("cuCtxGetCurrent", &before);
    gpu_check(cudaSetDevice(number), "freeing", NULL);
    return before;
}

void gpu_leave(struct CUctx_st *before)
{
    cudaGetLastError();
    call_driver("cuCtxSetCurrent", before);
}

/* Clean-up has nobody to report to, and a failure here has already failed an earlier call. */
void gpu_stop(sparsum_context *context)
{
    gpu_runtime *runtime = context->gpu;
    if (runtime && !inherited(runtime)) {
        struct CUctx_st *before = gpu_visit(context->gpu_number);
        for (int buffer = 0; buffer < STAGING_BUFFERS; buffer++)
            if (runtime->staged[buffer])
                cudaEventDestroy(runtime->staged[buffer]);
        if (runtime->reached)
            cudaEventDestroy(runtime->reached);
        if (runtime->beside)
            cudaStreamDestroy(runtime->beside);
        cudaFreeHost(runtime->staging);
        cudaStreamDestroy(runtime->stream);
        gpu_leave(before);
    }
    memory_free(runtime);
    context->gpu = NULL;
}

sparsum_status gpu_available_memory(sparsum_context *context, uint64_t *bytes, sparsum_error *error)
{
    size_t available = 0;
    size_t total = 0;
    sparsum_status status = gpu_start(context, error);
    if (status == SPARSUM_OK)
        status = gpu_check(cudaMemGetInfo(&available, &total), "measuring its memory", error);
    *bytes = available;
    return status;
}

sparsum_status gpu_allocate(sparsum_context *context, size_t bytes, void **memory, sparsum_error *error)
{
    sparsum_status status = gpu_check(cudaMalloc(memory, bytes ? bytes : 1), "allocating", error);
    uint64_t available;
    if (status == SPARSUM_NO_MEMORY && gpu_available_memory(context, &available, NULL) == SPARSUM_OK)
        return fail(error, SPARSUM_NO_MEMORY,
                    "the GPU is full: %s more are needed, and %s are available; try --device cpu",
                    phrase_bytes((double)bytes).text, phrase_bytes((double)available).text);
    return status;
}

void gpu_free(sparsum_context *context, void *memory)
{
    if (!inherited(context->gpu))
        gpu_free_on(context->gpu_number, memory);
}

void gpu_free_on(int number, void *memory)
{
    struct CUctx_st *before = gpu_visit(number);
    cudaFree(memory);
    gpu_leave(before);
}

sparsum_status gpu_copy(sparsum_context *context, void *to, const void *from, size_t bytes,
                        sparsum_error *error)
{
    sparsum_status status = gpu_check(
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, context->gpu->stream), "copying", error);
    return status == SPARSUM_OK ? gpu_wait(context, error) : status;
}

sparsum_status gpu_clear(sparsum_context *context, void *memory, size_t bytes, sparsum_error *error)
{
    return gpu_check(cudaMemsetAsync(memory, 0, bytes, context->gpu->stream), "clearing memory", error);
}

sparsum_status gpu_wait(sparsum_context *context, sparsum_error *error)
{
    return gpu_check(cudaStreamSynchronize(context->gpu->stream), "computing", error);
}
