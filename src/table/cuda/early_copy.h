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

/* Call it once the device is chosen. It copies only where one GPU does the whole job, with no memory limit
 * and room to spare, and the table keeps no arrays of its own there. */
void early_copy_make(sparsum_context *context, const csr *matrix, early_copy *copy);
void early_copy_release(sparsum_context *context, const early_copy *copy);
