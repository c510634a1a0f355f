/* A part of a file that goes to the disk on a thread of its own, before the rest is known. The draft has no
 * name, so nothing is left if the rest never comes. */
#pragma once

#include "io/write/output.h"

typedef struct file_part {
    const void *data; /* from memory_new */
    int64_t offset, bytes;
} file_part;

typedef struct head_start head_start;

/* NULL where `path` allows no such draft. */
head_start *head_start_new(const char *path, file_part part, sparsum_error *error);
void head_start_free(head_start *own);

/* Opens the output on the draft, once, if that is for this path and holds this part. `own` may be NULL. */
bool head_start_take(sparsum_context *context, head_start *own, const char *path, file_part part, output *to);
