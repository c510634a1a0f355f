/* The bytes of a file, a pipe or standard input, as they are. */
#pragma once

#include <sys/stat.h>

#include "runtime/context.h"

typedef struct raw_file {
    sparsum_context *context;
    const char *name; /* for messages */
    int descriptor;
    struct stat opened; /* as it was then */
    int64_t size;       /* of a regular file that is read from its start, by threads side by side; else 0 */
    int64_t position;
    int64_t end; /* where reading such a file stops */
    bool is_standard, ended;
} raw_file;

/* Opens "-" as standard input. Close it whether or not this succeeds. */
sparsum_status raw_open(sparsum_context *context, const char *path, raw_file *file);
void raw_close(raw_file *file);

/* Reads `wanted` bytes, or fewer at the end. The call fails if the file has changed since it was opened. */
size_t raw_read(raw_file *file, void *to, size_t wanted);

/* Reads exactly `bytes` at `offset` of a regular file, with several threads. */
sparsum_status read_in_parallel(const sparsum_context *context, int descriptor, const char *name, void *to,
                                int64_t offset, int64_t bytes);
