/* A large matrix goes to the GPU before its method asks for it, so that its statistics are taken there too.
 * The method's mirrors then find it. */
#pragma once

#include "runtime/device_cache.h"
#include "table/csr.h"

/* Start with zeros. */
typedef struct early_copy {
    device_cache *cache;
    double bytes;
} early_copy;

/* Call it once the device is chosen. It does nothing without a GPU that has room to spare, or for a table
 * that keeps its own arrays there. */
void early_copy_make(sparsum_context *context, const csr *matrix, early_copy *copy);
void early_copy_release(sparsum_context *context, const early_copy *copy);
