/* The GPU layer of a build without nvcc. gpu_start fails, so nothing after it is ever reached. */
#include "runtime/gpu.h"

static sparsum_status absent(sparsum_error *error)
{
    return fail(error, SPARSUM_DEVICE_FAILED, "no usable GPU: this sparsum was built without CUDA");
}

int gpu_count(void)
{
    return 0;
}

sparsum_status gpu_describe(int number, gpu_card *card, sparsum_error *error)
{
    (void)number, (void)card;
    return absent(error);
}

sparsum_status gpu_pick(sparsum_context *context, gpu_card *card)
{
    return gpu_describe(context->gpu_number, card, context->error);
}

sparsum_status gpu_start(sparsum_context *context)
{
    (void)context;
    return absent(context->error);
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

void gpu_free(sparsum_context *context, void *memory)
{
    (void)context, (void)memory;
}

sparsum_status gpu_upload(sparsum_context *context, void *to, const void *from, size_t bytes)
{
    (void)context, (void)to, (void)from, (void)bytes;
    return absent(context->error);
}

sparsum_status gpu_download(sparsum_context *context, void *to, const void *from, size_t bytes)
{
    return gpu_upload(context, to, from, bytes);
}

void gpu_free_on(int number, void *memory)
{
    (void)number, (void)memory;
}

sparsum_status gpu_copy(sparsum_context *context, void *to, const void *from, size_t bytes)
{
    return gpu_upload(context, to, from, bytes);
}

sparsum_status gpu_clear(sparsum_context *context, void *memory, size_t bytes)
{
    return gpu_upload(context, memory, NULL, bytes);
}

sparsum_status gpu_wait(sparsum_context *context)
{
    return gpu_start(context);
}

void *gpu_allocate_pinned(sparsum_context *context, size_t bytes)
{
    return gpu_allocate(context, bytes);
}

void gpu_free_pinned(sparsum_context *context, void *memory)
{
    gpu_free(context, memory);
}

sparsum_status gpu_upload_beside(sparsum_context *context, void *to, const void *pinned, size_t bytes)
{
    return gpu_upload(context, to, pinned, bytes);
}

sparsum_status gpu_await_uploads(sparsum_context *context)
{
    return gpu_start(context);
}
