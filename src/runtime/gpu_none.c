/* The GPU layer of a build without nvcc. gpu_start fails, so nothing after it is ever reached. */
#include "runtime/gpu.h"

int gpu_count(void)
{
    return 0;
}

sparsum_status gpu_describe(int number, gpu_card *card, sparsum_error *error)
{
    (void)number, (void)card;
    return fail(error, SPARSUM_DEVICE_FAILED, "no usable GPU: this sparsum was built without CUDA");
}

sparsum_status gpu_absent(sparsum_context *context, ...)
{
    return gpu_describe(0, NULL, context->error);
}

void gpu_stop(sparsum_context *context)
{
    (void)context;
}

uint64_t gpu_available_memory(sparsum_context *context)
{
    gpu_start(context);
    return 0;
}

void *gpu_allocate(sparsum_context *context, size_t bytes)
{
    gpu_clear(context, NULL, bytes);
    return NULL;
}

bool gpu_holds(const sparsum_context *context, const void *memory)
{
    (void)context, (void)memory;
    return false;
}

void gpu_free_on(int number, void *memory)
{
    (void)number, (void)memory;
}
