/* A file being written. A regular file takes its place only once it is whole, so a failure leaves the old
 * one; a pipe, a device or standard output ("-") is written in place. */
#pragma once

#include "io/write/draft.h"
#include "runtime/context.h"

typedef struct output {
    sparsum_context *context; /* cancelling it ends a wait for a pipe's reader */
    const char *name;         /* for messages */
    int descriptor;
    bool durable; /* set it to have the bytes on the disk before the old file goes */
    bool in_place, is_socket;
    draft next; /* unless it is written in place */
} output;

/* Both do nothing after a failure. Close the file in any case. */
sparsum_status output_open(sparsum_context *context, const char *path, output *file);
sparsum_status output_write(output *file, const void *bytes, size_t count);

/* Moves on or back in a file that is not written in place. */
void output_skip(output *file, int64_t bytes);

/* Puts the file in place, or discards it if the call has failed. */
void output_close(output *file);
void output_discard(output *file);
