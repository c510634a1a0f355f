/* A part may copy from the 32 KiB before it, which are not known yet. So it is decoded twice, after two
 * made-up windows that differ in every byte. Where the outputs agree, they hold a byte of the text; where
 * they differ, the two bytes spell the place in the window that they came from. */
#include "io/text/speculation.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/portable.h"
#include "runtime/threads/background.h"

enum { WINDOW = 1 << MAX_WBITS, BYTES = 256, HEADER_BYTES = 512 };

typedef struct place {
    const char *byte; /* NULL for none */
    int bit;
} place;

typedef struct part {
    const speculation *all;
    place begin, end;
    char *outputs[2];
    int64_t made; /* or -1, if no block ends at `end` */
    uint32_t crc;
    char meanings[BYTES + WINDOW]; /* each byte as itself, and then the true window */
    struct inflate_state stream;
    background thread;
} part;

struct speculation {
    sparsum_context *context;
    char *second_output;
    int64_t room; /* of a part */
    int count;
    part parts[MOST_PARTS];
    uint8_t windows[2][WINDOW];
};

static uint64_t bits_at(const char *byte, int bit)
{
    uint64_t word;
    memcpy(&word, byte + bit / 8, sizeof word);
    return word >> bit % 8;
}

/* Whether a block with its own codes, and not the last one, could start so: the code in which those codes are
 * written must be complete (RFC 1951, 3.2.7). One place in some thousands passes by chance. */
static bool could_start_block(place at)
{
    uint64_t head = bits_at(at.byte, at.bit);
    if ((head & 7) != 4 || (head >> 3 & 31) > 29 || (head >> 8 & 31) > 29)
        return false;
    uint64_t lengths = bits_at(at.byte, at.bit + 17);
    int filled = 0;
    for (int left = 4 + (int)(head >> 13 & 15); left > 0; left--, lengths >>= 3)
        filled += 128 >> (lengths & 7) & 127;
    return filled == 128;
}

/* zlib, unlike ISA-L, refuses incomplete codes, and can stop after them. */
static bool has_valid_codes(z_stream *stream, place at)
{
    inflateReset(stream);
    inflatePrime(stream, 8 - at.bit, (uint8_t)*at.byte >> at.bit);
    stream->next_in = (Bytef *)at.byte + 1;
    stream->avail_in = HEADER_BYTES - 1;
    return inflate(stream, Z_TREES) == Z_OK && stream->data_type & 256;
}

static place find_block(const char *begin, const char *end)
{
    Bytef no_room;
    z_stream stream = {.next_out = &no_room};
    place found = {NULL, 0};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return found;
    for (int64_t bit = 0; !found.byte && bit < 8 * (end - begin - HEADER_BYTES); bit++) {
        place at = {begin + bit / 8, (int)(bit % 8)};
        if (could_start_block(at) && has_valid_codes(&stream, at))
            found = at;
    }
    inflateEnd(&stream);
    return found;
}

/* The stream goes on with the byte after that of `at`. */
static void start_at(struct inflate_state *stream, place at, const void *window)
{
    isal_inflate_init(stream);
    isal_inflate_set_dict(stream, (uint8_t *)window, WINDOW);
    stream->read_in = (uint8_t)*at.byte >> at.bit;
    stream->read_in_length = 8 - at.bit;
}

/* Whether a block ends at `at`, for a stream that has taken the bytes before it. ISA-L cannot stop between
 * blocks, so the next one is replaced by an empty last block. */
static bool ends_block(struct inflate_state *stream, place at)
{
    uint8_t last[6] = {(uint8_t)((*at.byte & ((1 << at.bit) - 1)) | 1 << at.bit)};
    int length = at.bit + 3 > 8 ? 6 : 5;
    last[length - 2] = last[length - 1] = 0xff;
    if (stream->avail_in > 0 || stream->block_state >= ISAL_BLOCK_INPUT_DONE)
        return false;
    stream->crc_flag = ISAL_DEFLATE;
    stream->next_in = last;
    stream->avail_in = (uint32_t)length;
    return isal_inflate(stream) == ISAL_DECOMP_OK && stream->block_state == ISAL_BLOCK_FINISH;
}

static void decode_twice(void *data)
{
    part *own = data;
    struct inflate_state *stream = &own->stream;
    own->made = 0;
    for (int side = 0; side < 2 && own->made >= 0; side++) {
        start_at(stream, own->begin, own->all->windows[side]);
        stream->next_in = (uint8_t *)own->begin.byte + 1;
        stream->avail_in = (uint32_t)(own->end.byte - own->begin.byte - 1);
        stream->next_out = (uint8_t *)own->outputs[side];
        stream->avail_out = (uint32_t)own->all->room;
        bool ended = isal_inflate(stream) == ISAL_DECOMP_OK && ends_block(stream, own->end);
        own->made = ended ? (char *)stream->next_out - own->outputs[side] : -1;
    }
}

void speculation_start(speculation *own, int parts, decoding *work)
{
    int64_t share = (work->in_end - work->in) / (parts + 1);
    PARALLEL_FOR(context_threads(own->context, parts, 1))
    for (int at = 0; at < parts; at++)
        own->parts[at].end = find_block(work->in + (at + 1) * share, work->in + (at + 2) * share);
    int count = 0;
    while (count < parts && own->parts[count].end.byte)
        count++;
    if (count < 2)
        return;
    own->count = count;
    own->room = (work->out_end - work->out) / count;
    for (int at = 1; at < count; at++) {
        part *next = &own->parts[at];
        next->all = own;
        next->begin = next[-1].end;
        next->outputs[0] = work->out + at * own->room;
        next->outputs[1] = own->second_output + at * own->room;
        background_start(&next->thread, true, decode_twice, next);
    }
    work->in_end = own->parts[0].end.byte;
    work->out_end = work->out + own->room;
}

static void resolve(part *own, int64_t begin, int64_t end)
{
    uint8_t *first = (uint8_t *)own->outputs[0];
    const uint8_t *second = (const uint8_t *)own->outputs[1];
    for (int64_t at = begin; at < end; at++)
        first[at] = (uint8_t)own->meanings[(first[at] ^ second[at]) * BYTES + first[at]];
}

/* Resolves the end of each part that counts, which is the window of the next. Returns the first that doesn't
 * count. */
static int pass_windows(speculation *own, const char *first_end)
{
    int at = 1;
    for (const char *end = first_end; at < own->count && own->parts[at].made >= WINDOW; at++) {
        part *next = &own->parts[at];
        memcpy(next->meanings + BYTES, end - WINDOW, WINDOW);
        resolve(next, next->made - WINDOW, next->made);
        end = next->outputs[0] + next->made;
    }
    return at;
}

static void wait_for_parts(speculation *own)
{
    for (int at = 1; at < own->count; at++)
        background_wait(&own->parts[at].thread);
}

/* Ends the first part in a copy of its stream, which keeps the checksum and the length up to there. */
static char *end_first_part(speculation *own, const struct inflate_state *stream, const decoding *work)
{
    struct inflate_state *copy = &own->parts[0].stream;
    if (!stream || work->fault || work->in != work->in_end || work->out_end - work->out > own->room - WINDOW)
        return NULL;
    *copy = *stream;
    if (!ends_block(copy, own->parts[0].end))
        return NULL;
    uint64_t more = (uint64_t)((char *)copy->next_out - work->out);
    copy->crc = crc32_gzip_refl(stream->crc, (const uint8_t *)work->out, more);
    copy->total_out = stream->total_out + (uint32_t)more;
    return (char *)copy->next_out;
}

int speculation_finish(speculation *own, decoder *first, decoding *work, sparsum_text *outputs)
{
    wait_for_parts(own);
    struct inflate_state *stream = decoder_deflate_stream(first);
    char *first_end = own->count ? end_first_part(own, stream, work) : NULL;
    int count = first_end ? pass_windows(own, first_end) : 1;
    own->count = 0;
    if (count == 1)
        return 0;
    PARALLEL_FOR(context_threads(own->context, count - 1, 1))
    for (int at = 1; at < count; at++) {
        part *next = &own->parts[at];
        resolve(next, 0, next->made - WINDOW);
        next->crc = crc32_gzip_refl(0, (const uint8_t *)next->outputs[0], (uint64_t)next->made);
        outputs[at - 1] = (sparsum_text){next->outputs[0], (size_t)next->made};
    }
    const part *last = &own->parts[count - 1];
    start_at(stream, last->end, last->outputs[0] + last->made - WINDOW);
    stream->crc_flag = ISAL_GZIP_NO_HDR_VER;
    stream->crc = own->parts[0].stream.crc;
    stream->total_out = own->parts[0].stream.total_out;
    for (const part *next = own->parts + 1; next <= last; next++) {
        stream->crc = (uint32_t)crc32_combine(stream->crc, next->crc, next->made);
        stream->total_out += (uint32_t)next->made;
    }
    work->out = first_end;
    work->in = last->end.byte + 1;
    return count - 1;
}

speculation *speculation_new(sparsum_context *context, int64_t bytes)
{
    speculation *own = memory_new(1, sizeof *own, context->error);
    if (!own)
        return NULL;
    own->context = context;
    own->second_output = memory_new(bytes, 1, context->error);
    for (int at = 0; at < WINDOW; at++) {
        own->windows[0][at] = (uint8_t)at;
        own->windows[1][at] = (uint8_t)(at ^ (1 + at / BYTES));
    }
    for (int at = 0; at < MOST_PARTS; at++)
        memcpy(own->parts[at].meanings, own->windows[0], BYTES);
    return own;
}

void speculation_free(speculation *own)
{
    if (!own)
        return;
    wait_for_parts(own);
    memory_free(own->second_output);
    memory_free(own);
}
