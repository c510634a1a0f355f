/* A file being written. A regular file takes its place only once it is whole, so a failure leaves the old
 * one; a pipe, a device or standard output ("-") is written in place. */
#ifndef SPARSUM_IO_WRITE_OUTPUT_H
#define SPARSUM_IO_WRITE_OUTPUT_H

#include "io/write/draft.h"
#include "runtime/context.h"

typedef struct output {
    sparsum_context *context; /* cancelling it ends a wait for a pipe's reader; or NULL */
    const char *name;         /* for messages */
    int descriptor;
    bool durable; /* set it to have the bytes on the disk before the old file goes */
    bool in_place, is_socket;
    draft next; /* unless it is written in place */
} output;

/* Close it whether or not this succeeds. */
sparsum_status output_open(sparsum_context *context, const char *path, output *file);
sparsum_status output_write(output *file, const void *bytes, size_t count, sparsum_error *error);

/* Puts the file in place if `status` is fine, and otherwise removes it. Returns the final status. */
sparsum_status output_close(output *file, sparsum_status status, sparsum_error *error);

#endif
