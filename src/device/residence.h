/* A table's arrays that stay on a GPU between methods. The first method to mirror one leaves its copy here.
 */
#ifndef SPARSUM_DEVICE_RESIDENCE_H
#define SPARSUM_DEVICE_RESIDENCE_H

#include "base/context.h"

/* Counted by reference, and safe between threads. */
typedef struct residence residence;

residence *residence_new(sparsum_error *error);
void residence_free(residence *home);

/* Makes the context's later mirrors look here, or for NULL nowhere. */
void residence_visit(sparsum_context *context, residence *home);

/* Shares an array from memory_new, which may be NULL or here already, and must not change any more. If
 * `on_gpu` is not NULL, it has the same contents on the context's GPU, and is copied. */
sparsum_status residence_admit(sparsum_context *context, residence *home, const void *array, size_t bytes,
                               const void *on_gpu, sparsum_error *error);

/* Sets `*copy` if the bytes are part of an array of the context's residence, and otherwise leaves it. */
sparsum_status residence_find(sparsum_context *context, const void *part, size_t bytes, const void **copy,
                              sparsum_error *error);

#endif
