#include "table/early_upload.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/portable.h"
#include "dist/placement.h"
#include "runtime/gpu.h"
#include "runtime/limits.h"
#include "runtime/threads/event.h"

/* A piece takes about a millisecond, which is the longest that the reader can have to wait. */
enum { NUMBER_BYTES = 4, PIECE_RECORDS = 1 << 19, ROOM_FACTOR = 8 /* leaves twice what the sort needs */ };

struct early_upload {
    sparsum_context context;
    background thread;
    pid_t process; /* a forked child must leave the copies alone */
    int64_t room;
    const char *arrays[UPLOADED_ARRAYS];
    char *memory; /* on the GPU: room for each array in turn */
    bool swapped;
    _Atomic int64_t offered;
    atomic_bool stopped;
    event changed;
    pthread_mutex_t lock; /* held while the arrays are read */
    int64_t sent;
};

static const char *array_of(const records *all, int array)
{
    return array == UPLOADED_VALUES ? (const char *)all->values : (const char *)all->numbers[array];
}

static char *copy_of(const early_upload *upload, int array)
{
    return upload->memory + array * upload->room * NUMBER_BYTES;
}

static void send_piece(early_upload *upload, int64_t count)
{
    int64_t at = upload->sent * NUMBER_BYTES;
    pthread_mutex_lock(&upload->lock);
    if (!upload->stopped) {
        for (int array = 0; array < UPLOADED_ARRAYS && upload->arrays[array]; array++)
            gpu_upload(&upload->context, copy_of(upload, array) + at, upload->arrays[array] + at,
                       (size_t)count * NUMBER_BYTES);
        upload->sent += context_ok(&upload->context) ? count : 0;
    }
    pthread_mutex_unlock(&upload->lock);
}

static void *send_all(void *data)
{
    early_upload *upload = data;
    sparsum_context *context = &upload->context;
    int64_t bytes = upload->room * NUMBER_BYTES;
    int64_t piece = smaller(PIECE_RECORDS, divide_up(upload->room, 8));
    if (GPU_IS_AT_HAND(context, upload->room, ROOM_FACTOR / 2.0 * UPLOADED_ARRAYS * (double)bytes) &&
        !upload->stopped)
        upload->memory = gpu_allocate(context, (size_t)(bytes * (upload->arrays[UPLOADED_VALUES] ? 3 : 2)));
    for (uint32_t seen;
         seen = event_count(&upload->changed), upload->memory && context_ok(context) && !upload->stopped;) {
        if (upload->offered - upload->sent >= piece)
            send_piece(upload, piece);
        else
            event_await(&upload->changed, seen);
    }
    gpu_stop(context);
    return NULL;
}

early_upload *early_upload_start(sparsum_context *context, const records *all, int64_t room)
{
    if (context->request == REQUEST_CPU || context->memory_limit || context->comm ||
        room < runtime_limits().large_step || room > context->block_entries || !records_start_unordered(all))
        return NULL;
    early_upload *upload = memory_new(1, sizeof *upload, context->error);
    if (!upload)
        return NULL;
    context_beside(context, 1, &upload->context)->has_open_card = true;
    upload->process = getpid();
    upload->room = room;
    for (int array = 0; array < UPLOADED_ARRAYS; array++)
        upload->arrays[array] = array_of(all, array);
    pthread_mutex_init(&upload->lock, NULL);
    upload->thread.running = thread_start(&upload->thread.thread, send_all, upload);
    return upload;
}

void early_upload_offer(early_upload *upload, int64_t count)
{
    if (!upload)
        return;
    upload->offered = count;
    event_signal(&upload->changed);
}

void early_upload_stop_beyond(early_upload *upload, int64_t room)
{
    if (!upload || room <= upload->room)
        return;
    upload->stopped = true;
    event_signal(&upload->changed);
    pthread_mutex_lock(&upload->lock);
    pthread_mutex_unlock(&upload->lock);
}

void early_upload_stop(early_upload *upload)
{
    early_upload_stop_beyond(upload, INT64_MAX);
    if (upload)
        background_wait(&upload->thread);
}

void early_upload_swap_axes(early_upload *upload)
{
    if (upload)
        upload->swapped = !upload->swapped;
}

sparsum_status early_upload_complete(early_upload *upload, sparsum_context *context, const records *all,
                                     int array, void *on_gpu)
{
    size_t sent =
        upload && upload->context.gpu_number == context->gpu_number ? (size_t)upload->sent * NUMBER_BYTES : 0;
    if (sent > 0)
        gpu_copy(context, on_gpu,
                 copy_of(upload, upload->swapped && array != UPLOADED_VALUES ? !array : array), sent);
    return context_ok(context) ? gpu_upload(context, (char *)on_gpu + sent, array_of(all, array) + sent,
                                            (size_t)all->count * NUMBER_BYTES - sent)
                               : context_status(context);
}

void early_upload_free(early_upload **owner)
{
    early_upload *upload = *owner;
    if (!upload)
        return;
    early_upload_stop(upload);
    if (upload->memory && upload->process == getpid())
        gpu_free_on(upload->context.gpu_number, upload->memory);
    pthread_mutex_destroy(&upload->lock);
    memory_free(upload);
    *owner = NULL;
}
