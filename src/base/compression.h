/* The kinds of compression, and the endings that name them. */
#pragma once

#include "base/text.h"

typedef enum compression { UNCOMPRESSED, GZIP, ZSTD, COMPRESSIONS } compression;

static inline const char *compression_ending(compression kind)
{
    return kind == GZIP ? ".gz" : kind == ZSTD ? ".zst" : "";
}

static inline compression compression_of_name(const char *name)
{
    compression kind = ZSTD;
    while (!text_ends_with(text_of(name), compression_ending(kind)))
        kind--;
    return kind;
}

/* The name less the ending of its compression. */
static inline sparsum_text uncompressed_name(const char *name)
{
    return (sparsum_text){name, strlen(name) - strlen(compression_ending(compression_of_name(name)))};
}
