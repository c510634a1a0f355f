/* Starting a GPU, and its memory. */
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/portable.h"
#include "base/system.h"
#include "device/gpu.h"

enum { OLDEST_ARCHITECTURE = 75 };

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

int gpu_count(void)
{
    int count = 0;
    return gpu_check(cudaGetDeviceCount(&count), "starting", NULL) == SPARSUM_OK ? count : 0;
}

sparsum_status gpu_describe(int number, gpu_card *card, sparsum_error *error)
{
    struct cudaDeviceProp properties;
    sparsum_status status = gpu_check(cudaGetDeviceProperties(&properties, number), "starting", error);
    if (status != SPARSUM_OK)
        return status;
    if (10 * properties.major + properties.minor < OLDEST_ARCHITECTURE)
        return fail(error, SPARSUM_DEVICE_FAILED, "no usable GPU: %s is older than compute capability 7.5",
                    properties.name);
    snprintf(card->name, sizeof card->name, "%s", properties.name);
    card->multiprocessors = properties.multiProcessorCount;
    card->shared_bytes = (int)properties.sharedMemPerBlockOptin;
    card->total_bytes = properties.totalGlobalMem;
    return SPARSUM_OK;
}

static sparsum_status refuse_after_fork(sparsum_error *error)
{
    return fail(error, SPARSUM_DEVICE_FAILED, "no usable GPU: this process was forked after CUDA was used");
}

static sparsum_status find_card(sparsum_context *context, sparsum_error *error)
{
    int count = 0;
    cudaError_t code = cudaGetDeviceCount(&count);
    cudaGetLastError();
    if (code == cudaErrorInitializationError && system_forked())
        return refuse_after_fork(error);
    if (code == cudaErrorInsufficientDriver)
        return fail(error, SPARSUM_DEVICE_FAILED, "no usable GPU: there is no NVIDIA driver for CUDA %d",
                    CUDART_VERSION / 1000);
    if (code != cudaSuccess)
        return fail(error, SPARSUM_DEVICE_FAILED, "no usable GPU: %s", cudaGetErrorString(code));
    if (context->any_gpu && count > 0)
        context->gpu_number %= count;
    if (context->gpu_number >= count)
        return fail(error, SPARSUM_DEVICE_FAILED,
                    "no usable GPU: there is no cuda:%d, as `sparsum devices` shows", context->gpu_number);
    return SPARSUM_OK;
}

static sparsum_status open_runtime(sparsum_context *context, sparsum_error *error)
{
    gpu_runtime runtime = {.started_in_child = system_forked()};
    sparsum_status status = find_card(context, error);
    if (status == SPARSUM_OK)
        status = gpu_describe(context->gpu_number, &runtime.card, error);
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
        return refuse_after_fork(error);
    if (context->gpu)
        return gpu_check(cudaSetDevice(context->gpu_number), "starting", error);
    phase before = context_enter(context, PHASE_START);
    sparsum_status status = open_runtime(context, error);
    context_enter(context, before);
    return status;
}

/* Clean-up has nobody to report to, and a failure here has already failed an earlier call. */
void gpu_stop(sparsum_context *context)
{
    gpu_runtime *runtime = context->gpu;
    if (runtime && !inherited(runtime)) {
        for (int buffer = 0; buffer < STAGING_BUFFERS; buffer++)
            if (runtime->staged[buffer])
                cudaEventDestroy(runtime->staged[buffer]);
        if (runtime->reached)
            cudaEventDestroy(runtime->reached);
        if (runtime->beside)
            cudaStreamDestroy(runtime->beside);
        cudaFreeHost(runtime->staging);
        cudaStreamDestroy(runtime->stream);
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
        gpu_check(cudaFree(memory), "freeing", NULL);
}

void gpu_free_on(int number, void *memory)
{
    int current = number;
    cudaGetDevice(&current);
    if (cudaSetDevice(number) == cudaSuccess)
        cudaFree(memory);
    cudaSetDevice(current);
    cudaGetLastError();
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
