/* The bytes of a file, a pipe or standard input, unpacked if they are gzip. */
#pragma once

#include <sys/stat.h>
#include <zlib.h>

#include "runtime/context.h"

typedef struct byte_reader {
    sparsum_context *context;
    const char *name; /* for messages */
    int descriptor;
    struct stat opened; /* as it was then */
    int64_t size;       /* of a regular file that is read from its start, by threads side by side; else 0 */
    int64_t position;   /* in the file */
    bool ended;

    unsigned char *ahead; /* bytes of the file that are not yet used; `stream` points to the next */
    z_stream stream;
    bool packed, in_member;
} byte_reader;

/* Opens "-" as standard input. Close it whether or not this succeeds. */
sparsum_status bytes_open(sparsum_context *context, const char *path, byte_reader *file);
void bytes_close(byte_reader *file);

/* Reads `wanted` bytes, or fewer at the end. It fails if the file has changed since it was opened. For
 * SPARSUM_BAD_DATA the message has no file or line, and the bytes before the fault are there. */
sparsum_status bytes_read(byte_reader *file, char *to, size_t wanted, size_t *got);

/* Reads exactly `bytes` at `offset` of a regular file, with several threads. */
sparsum_status read_in_parallel(const sparsum_context *context, int descriptor, const char *name, void *to,
                                int64_t offset, int64_t bytes);
