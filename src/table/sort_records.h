/* From records in any order to sorted rows, on a GPU. The result is the host's, bit for bit. */
#pragma once

#include "runtime/device_cache.h"
#include "table/csr.h"
#include "table/early_upload.h"

typedef struct sort_request {
    const records *source;
    const early_upload *early; /* or NULL */
    sparsum_repeats rule;
    bool overwrites;     /* the view may take the records' arrays */
    device_cache *cache; /* gets the GPU's copy of the indices, unless it is NULL; and */
    bool caches_values;
} sort_request;

/* For each record, on the GPU. */
enum { SORTING_BYTES = 40 };

/* `view` comes with its shape. Returns false, with nothing changed, if a cell is for the host to refuse or to
 * add up. */
bool sort_records_cuda(sparsum_context *context, const sort_request *request, csr *view);
