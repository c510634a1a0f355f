/* A table's arrays that stay on a GPU between methods. The first method to mirror one leaves its copy here.
 */
#pragma once

#include "runtime/context.h"

/* Counted by reference, and safe between threads. */
typedef struct device_cache device_cache;

device_cache *device_cache_new(sparsum_error *error);
void device_cache_free(device_cache *cache);

/* Makes the context's later mirrors look here, or for NULL nowhere. */
void device_cache_use(sparsum_context *context, device_cache *cache);

/* Frees a cache of the caller's, which may be NULL, and takes it from the context if that uses it. */
void device_cache_drop(sparsum_context *context, device_cache *cache);

/* Shares an array from memory_new, which may be NULL or here already, and must not change any more. If
 * `on_gpu` is not NULL, it has the same contents on the context's GPU, and is copied. */
sparsum_status device_cache_add(sparsum_context *context, device_cache *cache, const void *array,
                                size_t bytes, const void *on_gpu);

/* The copy of the bytes if they are part of an array of the context's cache, or NULL. */
const void *device_cache_find(sparsum_context *context, const void *part, size_t bytes);

/* Whether the copy is there already, so that a pass over the array is best made on the GPU. */
#define IS_CACHED(context, array, bytes) (SPARSUM_CUDA && device_cache_has(context, array, bytes))
bool device_cache_has(sparsum_context *context, const void *array, size_t bytes);
