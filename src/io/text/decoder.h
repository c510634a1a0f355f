/* Decodes gzip with ISA-L and zstd with libzstd, from memory to memory. Either is a row of members, which
 * zstd calls frames, and each member can be decoded alone. */
#pragma once

#include "base/compression.h"

enum { MAGIC_BYTES = 4 };

compression compression_of_start(sparsum_text bytes);

/* The first place where a member may start, or NULL. Such bytes also occur by chance. */
const char *find_member(compression kind, const char *begin, const char *end);

typedef enum decoding_fault { NO_FAULT, DAMAGED, CUT_SHORT, NOT_A_MEMBER, OUT_OF_MEMORY } decoding_fault;

/* What there is to decode, and room for it. Decoding moves `in` and `out` on. */
typedef struct decoding {
    const char *in, *in_end;
    char *out, *out_end;
    int64_t members; /* that have ended */
    decoding_fault fault;
} decoding;

typedef struct decoder {
    compression kind;
    bool in_member; /* clear it to start anew */
    struct gzip_state *gzip;
    struct ZSTD_DCtx_s *zstd;
} decoder;

sparsum_status decoder_make(compression kind, decoder *made, sparsum_error *error);
void decoder_release(decoder *own);

/* Goes on until a fault, or until it needs more input or room. */
void decode(decoder *own, decoding *work);

/* ISA-L's state, if the decoder is past the header of a gzip member; else NULL. */
struct inflate_state *decoder_deflate_stream(decoder *own);
