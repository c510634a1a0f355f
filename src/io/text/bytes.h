/* The bytes of a file, a pipe or standard input, decompressed if they are gzip or zstd. */
#pragma once

#include "io/text/decompressor.h"

typedef struct byte_reader {
    raw_file raw;
    char magic[MAGIC_BYTES];
    sparsum_text unread;        /* of those */
    decompressor *decompressor; /* or NULL */
} byte_reader;

/* Opens "-" as standard input. Close it whether or not this succeeds. */
sparsum_status bytes_open(sparsum_context *context, const char *path, byte_reader *file);
void bytes_close(byte_reader *file);

/* Reads `wanted` bytes, or fewer at the end. It fails if the file has changed since it was opened. For
 * SPARSUM_BAD_DATA the message has no file or line, and the bytes before the fault are there. */
sparsum_status bytes_read(byte_reader *file, char *to, size_t wanted, size_t *got);
