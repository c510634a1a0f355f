#include "io/text/decoder.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/memory.h"

static const char *const MAGIC[COMPRESSIONS] = {[GZIP] = "\x1f\x8b\x08", [ZSTD] = "\x28\xb5\x2f\xfd"};

struct gzip_state {
    struct inflate_state stream;
    struct isal_gzip_header header;
    bool in_header;
};

compression compression_of_start(sparsum_text bytes)
{
    if (bytes.length >= 2 && memcmp(bytes.data, MAGIC[GZIP], 2) == 0)
        return GZIP;
    if (bytes.length < MAGIC_BYTES)
        return UNCOMPRESSED;
    uint32_t magic;
    memcpy(&magic, bytes.data, sizeof magic);
    bool skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return magic == ZSTD_MAGICNUMBER || skippable ? ZSTD : UNCOMPRESSED;
}

const char *find_member(compression kind, const char *begin, const char *end)
{
    return memmem(begin, (size_t)(end - begin), MAGIC[kind], strlen(MAGIC[kind]));
}

sparsum_status decoder_make(compression kind, decoder *made, sparsum_error *error)
{
    *made = (decoder){.kind = kind};
    if (kind == GZIP)
        made->gzip = memory_new(1, sizeof *made->gzip, error);
    else if ((made->zstd = ZSTD_createDCtx())) /* with windows as long as `zstd --long` makes them */
        ZSTD_DCtx_setParameter(made->zstd, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    else
        return fail(error, SPARSUM_NO_MEMORY, "out of memory while starting zstd");
    return error->status;
}

void decoder_release(decoder *own)
{
    memory_free(own->gzip);
    ZSTD_freeDCtx(own->zstd);
}

/* Only another member, or padding, may follow a member. gzip itself would drop anything else. */
static bool start_member(decoder *own, decoding *work)
{
    while (work->in < work->in_end && (*work->in == 0 || is_line_end(*work->in)))
        work->in++;
    if (work->in_end - work->in < MAGIC_BYTES)
        return false;
    if (compression_of_start((sparsum_text){work->in, MAGIC_BYTES}) != own->kind) {
        work->fault = NOT_A_MEMBER;
        return false;
    }
    if (own->kind == ZSTD) {
        ZSTD_DCtx_reset(own->zstd, ZSTD_reset_session_only);
    } else {
        isal_inflate_init(&own->gzip->stream);
        isal_gzip_header_init(&own->gzip->header);
        own->gzip->stream.crc_flag = ISAL_GZIP_NO_HDR_VER;
        own->gzip->in_header = true;
    }
    return true;
}

/* Returns whether the member has ended. isal_inflate could read the header too, but not one that comes in
 * two parts. */
static bool decode_gzip(struct gzip_state *own, decoding *work)
{
    struct inflate_state *stream = &own->stream;
    stream->next_in = (uint8_t *)work->in;
    stream->avail_in = (uint32_t)(work->in_end - work->in);
    stream->next_out = (uint8_t *)work->out;
    stream->avail_out = (uint32_t)(work->out_end - work->out);
    int code = own->in_header ? isal_read_gzip_header(stream, &own->header) : ISAL_DECOMP_OK;
    own->in_header = code != ISAL_DECOMP_OK;
    if (!own->in_header)
        code = isal_inflate(stream);
    if (code < 0)
        work->fault = DAMAGED;
    work->in = (const char *)stream->next_in;
    work->out = (char *)stream->next_out;
    return code == ISAL_DECOMP_OK && stream->block_state == ISAL_BLOCK_FINISH;
}

static bool decode_zstd(ZSTD_DCtx *own, decoding *work)
{
    ZSTD_inBuffer in = {work->in, (size_t)(work->in_end - work->in), 0};
    ZSTD_outBuffer out = {work->out, (size_t)(work->out_end - work->out), 0};
    size_t code = ZSTD_decompressStream(own, &out, &in);
    if (ZSTD_isError(code))
        work->fault = ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation ? OUT_OF_MEMORY : DAMAGED;
    work->in += in.pos;
    work->out += out.pos;
    return code == 0;
}

void decode(decoder *own, decoding *work)
{
    while (own->in_member || start_member(own, work)) {
        own->in_member = !(own->kind == GZIP ? decode_gzip(own->gzip, work) : decode_zstd(own->zstd, work));
        if (own->in_member)
            return;
        work->members++;
    }
}

struct inflate_state *decoder_deflate_stream(decoder *own)
{
    return own->kind == GZIP && own->in_member && !own->gzip->in_header ? &own->gzip->stream : NULL;
}
