/* Starting a GPU, and its memory. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include "base/memory.h"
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

static sparsum_status open_runtime(sparsum_context *context)
{
    gpu_runtime runtime = {.started_in_child = system_forked()};
    gpu_pick(context, &runtime.card);
    GPU_STEP(context, cudaSetDevice(context->gpu_number), "starting");
    if (GPU_STEP(context, cudaStreamCreateWithFlags(&runtime.stream, cudaStreamNonBlocking), "starting"))
        return context_status(context);
    context->gpu = memory_new(1, sizeof runtime, context->error);
    if (context->gpu)
        *context->gpu = runtime;
    else
        cudaStreamDestroy(runtime.stream);
    return context_status(context);
}

static bool inherited(const gpu_runtime *runtime)
{
    return system_forked() && !runtime->started_in_child;
}

sparsum_status gpu_start(sparsum_context *context)
{
    if (context->gpu && inherited(context->gpu))
        return fail(context->error, SPARSUM_DEVICE_FAILED, GPU_FORKED);
    if (context->gpu || !context_ok(context))
        return GPU_STEP(context, cudaSetDevice(context->gpu_number), "starting");
    phase before = context_enter(context, PHASE_START);
    sparsum_status status = open_runtime(context);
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

uint64_t gpu_available_memory(sparsum_context *context)
{
    size_t available = 0;
    size_t total = 0;
    gpu_start(context);
    GPU_STEP(context, cudaMemGetInfo(&available, &total), "measuring its memory");
    return available;
}

void *gpu_allocate(sparsum_context *context, size_t bytes)
{
    void *memory = NULL;
    size_t available;
    size_t total;
    cudaError_t code = cudaMalloc(&memory, bytes ? bytes : 1);
    if (code == cudaErrorMemoryAllocation && cudaMemGetInfo(&available, &total) == cudaSuccess)
        error_set(context->error, SPARSUM_NO_MEMORY, NULL, 0,
                  "the GPU is full: %s more are needed, and %s are available; try " OPT_IS(device, "cpu"), phrase_bytes((double)bytes).text, phrase_bytes((double)available).text);
    return gpu_check(code, "allocating", context->error) == SPARSUM_OK ? memory : NULL;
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

bool gpu_holds(const sparsum_context *context, const void *memory)
{
    struct cudaPointerAttributes found;
    return gpu_check(cudaPointerGetAttributes(&found, memory), "finding an array", NULL) == SPARSUM_OK &&
           (found.type == cudaMemoryTypeManaged ||
            (found.type == cudaMemoryTypeDevice && found.device == context->gpu_number));
}

sparsum_status gpu_copy(sparsum_context *context, void *to, const void *from, size_t bytes)
{
    return GPU_STEP(context, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, context->gpu->stream),
                    "copying");
}

sparsum_status gpu_clear(sparsum_context *context, void *memory, size_t bytes)
{
    return GPU_STEP(context, cudaMemsetAsync(memory, 0, bytes, context->gpu->stream), "clearing memory");
}

sparsum_status gpu_wait(sparsum_context *context)
{
    return GPU_STEP(context, cudaStreamSynchronize(context->gpu->stream), "computing");
}
