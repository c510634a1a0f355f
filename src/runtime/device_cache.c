#include "runtime/device_cache.h"

#include <pthread.h>
#include <unistd.h>

#include "base/memory.h"
#include "runtime/gpu.h"

typedef struct cached_array {
    const char *array;
    size_t bytes;
    void *copy; /* NULL until it is needed */
    int gpu_number;
    pid_t process; /* a forked child must leave the copy alone */
} cached_array;

struct device_cache {
    int owners;
    pthread_mutex_t lock;
    cached_array *arrays;
    int32_t count;
};

device_cache *device_cache_new(sparsum_error *error)
{
    device_cache *cache = memory_new(1, sizeof *cache, error);
    if (cache) {
        cache->owners = 1;
        pthread_mutex_init(&cache->lock, NULL);
    }
    return cache;
}

void device_cache_free(device_cache *cache)
{
    if (!cache || __atomic_sub_fetch(&cache->owners, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    for (int32_t at = 0; at < cache->count; at++) {
        const cached_array *own = &cache->arrays[at];
        memory_free(own->array);
        if (own->copy && own->process == getpid())
            gpu_free_on(own->gpu_number, own->copy);
    }
    pthread_mutex_destroy(&cache->lock);
    memory_free(cache->arrays);
    memory_free(cache);
}

void device_cache_use(sparsum_context *context, device_cache *cache)
{
    if (cache)
        __atomic_add_fetch(&cache->owners, 1, __ATOMIC_RELAXED);
    device_cache_free(context->cache);
    context->cache = cache;
}

void device_cache_drop(sparsum_context *context, device_cache *cache)
{
    if (cache && context->cache == cache)
        device_cache_use(context, NULL);
    device_cache_free(cache);
}

static cached_array *find_array(const device_cache *cache, const void *part, size_t bytes)
{
    for (int32_t at = 0; at < cache->count; at++) {
        cached_array *own = &cache->arrays[at];
        if (bytes <= own->bytes && (uintptr_t)part - (uintptr_t)own->array <= own->bytes - bytes)
            return own;
    }
    return NULL;
}

static sparsum_status make_copy(sparsum_context *context, cached_array *own, const void *on_gpu)
{
    void *copy = gpu_allocate(context, own->bytes);
    if (on_gpu)
        gpu_copy(context, copy, on_gpu, own->bytes);
    else
        gpu_upload(context, copy, own->array, own->bytes);
    if (gpu_wait(context) == SPARSUM_OK)
        *own = (cached_array){own->array, own->bytes, copy, context->gpu_number, getpid()};
    else if (copy)
        gpu_free(context, copy);
    return context_status(context);
}

sparsum_status device_cache_add(sparsum_context *context, device_cache *cache, const void *array,
                                size_t bytes, const void *on_gpu)
{
    sparsum_status status = SPARSUM_OK;
    pthread_mutex_lock(&cache->lock);
    if (array && bytes > 0 && !find_array(cache, array, bytes)) {
        status = memory_reserve(&cache->arrays, cache->count + 1, sizeof(cached_array), context->error);
        if (status == SPARSUM_OK)
            cache->arrays[cache->count++] = (cached_array){.array = memory_share(array), .bytes = bytes};
        if (status == SPARSUM_OK && on_gpu)
            status = make_copy(context, &cache->arrays[cache->count - 1], on_gpu);
    }
    pthread_mutex_unlock(&cache->lock);
    return status;
}

static void *find_copy(sparsum_context *context, const void *part, size_t bytes, bool may_make)
{
    device_cache *cache = context->cache;
    if (!cache || bytes == 0 || !context_ok(context))
        return NULL;
    pthread_mutex_lock(&cache->lock);
    cached_array *own = find_array(cache, part, bytes);
    /* Where room is short, or the array is shared out, nothing new may stay behind. */
    bool may_stay = may_make && !context->memory_limit && !context->streaming && context->ranks == 1;
    if (own && !own->copy && may_stay && (double)own->bytes <= context->spare_bytes) {
        context->spare_bytes -= (double)own->bytes;
        make_copy(context, own, NULL);
    }
    void *copy = own && own->copy && own->gpu_number == context->gpu_number
                     ? (char *)own->copy + ((const char *)part - own->array)
                     : NULL;
    pthread_mutex_unlock(&cache->lock);
    return copy;
}

const void *device_cache_find(sparsum_context *context, const void *part, size_t bytes)
{
    return find_copy(context, part, bytes, true);
}

bool device_cache_has(sparsum_context *context, const void *array, size_t bytes)
{
    return context->gpu && !context->memory_limit && find_copy(context, array, bytes, false) &&
           gpu_start(context) == SPARSUM_OK;
}
