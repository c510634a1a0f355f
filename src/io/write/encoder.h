/* Compresses pieces of text, each into a whole gzip member or zstd frame, so that threads can work side by
 * side in writing and in reading. */
#pragma once

#include "base/compression.h"

/* One thread's. It starts as zeros. */
typedef struct encoder {
    compression kind;
    char *encoded;
    size_t room;
    struct gzip_encoder *gzip;
    struct ZSTD_CCtx_s *zstd;
} encoder;

/* Prepares for pieces of up to `bytes`. */
sparsum_status encoder_reserve(encoder *own, compression kind, int64_t bytes, sparsum_error *error);
void encoder_release(encoder *own);

/* The piece as it is to be written, which lasts until the next call. Its data is NULL if memory ran out. */
sparsum_text encode(encoder *own, sparsum_text piece);
