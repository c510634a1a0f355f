#include "table/early_upload.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/portable.h"
#include "dist/placement.h"
#include "runtime/gpu.h"

enum { NUMBER_BYTES = 4, RECORD_BYTES = 52 /* here and in the sort */ };

struct early_upload {
    char *memory; /* on the GPU: room for each array in turn */
    int gpu_number;
    pid_t process; /* a forked child must leave it alone */
    int64_t room, sent;
    bool swapped;
};

static const char *array_of(const records *all, int array)
{
    return array == UPLOADED_VALUES ? (const char *)all->values : (const char *)all->numbers[array];
}

static char *copy_of(const early_upload *upload, int array)
{
    return upload->memory +
           (upload->swapped && array != UPLOADED_VALUES ? !array : array) * upload->room * NUMBER_BYTES;
}

early_upload *early_upload_new(sparsum_context *context, const records *all, int64_t room)
{
    bool suits = !context->comm && room <= context->block_entries && records_start_unordered(all);
    early_upload *upload = NULL;
    if (GPU_IS_AT_HAND(context, suits ? room : 0, (double)room * RECORD_BYTES))
        upload = memory_new(1, sizeof *upload, context->error);
    if (upload)
        *upload = (early_upload){gpu_allocate(context, (size_t)room * NUMBER_BYTES * UPLOADED_ARRAYS),
                                 context->gpu_number,
                                 getpid(),
                                 room,
                                 0,
                                 false};
    if (upload && !upload->memory) { /* the sort will say so, if the GPU is still full then */
        early_upload_free(&upload);
        error_clear(context->error);
    }
    return upload;
}

void early_upload_send(early_upload *upload, const sparsum_context *context, const records *all, int64_t most)
{
    if (!upload)
        return;
    int64_t at = upload->sent * NUMBER_BYTES;
    int64_t count = smaller(smaller(all->count, upload->room) - upload->sent, most);
    sparsum_context own;
    context_beside(context, 1, &own)->gpu = context->gpu;
    gpu_start(&own);
    for (int array = 0; array < UPLOADED_ARRAYS && array_of(all, array); array++)
        gpu_copy(&own, copy_of(upload, array) + at, array_of(all, array) + at, (size_t)count * NUMBER_BYTES);
    upload->sent += gpu_wait(&own) == SPARSUM_OK ? count : 0;
}

void early_upload_swap_axes(early_upload *upload)
{
    if (upload)
        upload->swapped = !upload->swapped;
}

sparsum_status early_upload_complete(const early_upload *upload, sparsum_context *context, const records *all,
                                     int array, void *on_gpu)
{
    size_t sent =
        upload && upload->gpu_number == context->gpu_number ? (size_t)upload->sent * NUMBER_BYTES : 0;
    if (sent > 0)
        gpu_copy(context, on_gpu, copy_of(upload, array), sent);
    if (!context_ok(context))
        return context_status(context);
    return gpu_upload(context, (char *)on_gpu + sent, array_of(all, array) + sent,
                      (size_t)all->count * NUMBER_BYTES - sent);
}

void early_upload_free(early_upload **owner)
{
    early_upload *upload = *owner;
    if (!upload)
        return;
    if (upload->memory && upload->process == getpid())
        gpu_free_on(upload->gpu_number, upload->memory);
    memory_free(upload);
    *owner = NULL;
}
