#include "device/residence.h"

#include <pthread.h>
#include <unistd.h>

#include "base/memory.h"
#include "device/gpu.h"

typedef struct resident {
    const char *array;
    size_t bytes;
    void *copy; /* NULL until it is needed */
    int gpu_number;
    pid_t process; /* a forked child must leave the copy alone */
} resident;

struct residence {
    int owners;
    pthread_mutex_t lock;
    resident *residents;
    int32_t count;
};

residence *residence_new(sparsum_error *error)
{
    residence *home = memory_new(1, sizeof *home, error);
    if (home) {
        home->owners = 1;
        pthread_mutex_init(&home->lock, NULL);
    }
    return home;
}

void residence_free(residence *home)
{
    if (!home || __atomic_sub_fetch(&home->owners, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    for (int32_t at = 0; at < home->count; at++) {
        const resident *own = &home->residents[at];
        memory_free(own->array);
        if (own->copy && own->process == getpid())
            gpu_free_on(own->gpu_number, own->copy);
    }
    pthread_mutex_destroy(&home->lock);
    memory_free(home->residents);
    memory_free(home);
}

void residence_visit(sparsum_context *context, residence *home)
{
    if (home)
        __atomic_add_fetch(&home->owners, 1, __ATOMIC_RELAXED);
    residence_free(context->residence);
    context->residence = home;
}

static resident *find_resident(const residence *home, const void *part, size_t bytes)
{
    for (int32_t at = 0; at < home->count; at++) {
        resident *own = &home->residents[at];
        if (bytes <= own->bytes && (uintptr_t)part - (uintptr_t)own->array <= own->bytes - bytes)
            return own;
    }
    return NULL;
}

static sparsum_status move_in(sparsum_context *context, resident *own, const void *on_gpu,
                              sparsum_error *error)
{
    void *copy = NULL;
    sparsum_status status = gpu_allocate(context, own->bytes, &copy, error);
    if (status != SPARSUM_OK)
        return status;
    status = on_gpu ? gpu_copy(context, copy, on_gpu, own->bytes, error)
                    : gpu_upload(context, copy, own->array, own->bytes, error);
    if (status == SPARSUM_OK)
        *own = (resident){own->array, own->bytes, copy, context->gpu_number, getpid()};
    else
        gpu_free(context, copy);
    return status;
}

sparsum_status residence_admit(sparsum_context *context, residence *home, const void *array, size_t bytes,
                               const void *on_gpu, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    pthread_mutex_lock(&home->lock);
    if (array && bytes > 0 && !find_resident(home, array, bytes)) {
        status = memory_reserve(&home->residents, home->count + 1, sizeof(resident), error);
        if (status == SPARSUM_OK)
            home->residents[home->count++] = (resident){.array = memory_share(array), .bytes = bytes};
        if (status == SPARSUM_OK && on_gpu)
            status = move_in(context, &home->residents[home->count - 1], on_gpu, error);
    }
    pthread_mutex_unlock(&home->lock);
    return status;
}

sparsum_status residence_find(sparsum_context *context, const void *part, size_t bytes, const void **copy,
                              sparsum_error *error)
{
    residence *home = context->residence;
    if (!home || bytes == 0)
        return SPARSUM_OK;
    pthread_mutex_lock(&home->lock);
    resident *own = find_resident(home, part, bytes);
    /* Where room is short, or the array is shared out, nothing new may stay behind. */
    bool may_stay = !context->memory_limit && !context->streaming && context->ranks == 1;
    sparsum_status status = SPARSUM_OK;
    if (own && !own->copy && may_stay && (double)own->bytes <= context->spare_bytes) {
        context->spare_bytes -= (double)own->bytes;
        status = move_in(context, own, NULL, error);
    }
    if (own && own->copy && own->gpu_number == context->gpu_number)
        *copy = (const char *)own->copy + ((const char *)part - own->array);
    pthread_mutex_unlock(&home->lock);
    return status;
}
