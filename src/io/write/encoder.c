#include "io/write/encoder.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "base/memory.h"

enum { LEVEL = 1, FRAMING_BYTES = 1024 };

struct gzip_encoder {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
};

sparsum_status encoder_reserve(encoder *own, compression kind, int64_t bytes, sparsum_error *error)
{
    own->kind = kind;
    if (kind == UNCOMPRESSED)
        return error->status;
    own->room = (size_t)(bytes + bytes / 8 + FRAMING_BYTES);
    if (own->room > UINT32_MAX)
        return fail(error, SPARSUM_BAD_ARGUMENT, "the lines are too long to compress; write a plain file");
    if (kind == GZIP && !own->gzip)
        own->gzip = memory_new(1, sizeof *own->gzip, error);
    if (kind == ZSTD && !own->zstd) {
        if (!(own->zstd = ZSTD_createCCtx()))
            return fail(error, SPARSUM_NO_MEMORY, "out of memory while starting zstd");
        ZSTD_CCtx_setParameter(own->zstd, ZSTD_c_compressionLevel, LEVEL);
        ZSTD_CCtx_setParameter(own->zstd, ZSTD_c_checksumFlag, true);
    }
    return memory_reserve(&own->encoded, (int64_t)own->room, 1, error);
}

void encoder_release(encoder *own)
{
    memory_free(own->encoded);
    memory_free(own->gzip);
    ZSTD_freeCCtx(own->zstd);
}

static sparsum_text encode_gzip(encoder *own, sparsum_text piece)
{
    struct isal_zstream *stream = &own->gzip->stream;
    isal_deflate_stateless_init(stream);
    stream->gzip_flag = IGZIP_GZIP;
    stream->level = LEVEL;
    stream->level_buf = own->gzip->tables;
    stream->level_buf_size = sizeof own->gzip->tables;
    stream->next_in = (uint8_t *)piece.data;
    stream->avail_in = (uint32_t)piece.length;
    stream->next_out = (uint8_t *)own->encoded;
    stream->avail_out = (uint32_t)own->room;
    bool whole = isal_deflate_stateless(stream) == COMP_OK;
    return (sparsum_text){whole ? own->encoded : NULL, stream->total_out};
}

sparsum_text encode(encoder *own, sparsum_text piece)
{
    if (own->kind != ZSTD)
        return own->kind == GZIP ? encode_gzip(own, piece) : piece;
    size_t bytes = ZSTD_compress2(own->zstd, own->encoded, own->room, piece.data, piece.length);
    return (sparsum_text){ZSTD_isError(bytes) ? NULL : own->encoded, bytes};
}
