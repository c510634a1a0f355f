/* Unpacking gzip on several threads, which only a file of megabytes reaches. So an input is not the file but
 * the steps that pack it, of three bytes each. The file must give the text that was packed, or, if a step has
 * damaged it, an error. */
#include <string.h>
#include <zlib.h>

#include "base/portable.h"
#include "base/random.h"
#include "io/text/bytes.h"
#include "support.h"

enum { MOST_BYTES = 3 << 20, MOST_PACKED = 2 * MOST_BYTES, STEP_BYTES = 3, MOST_STEPS = 64, THREADS = 8 };

/* NESTED adds what is packed so far as text, so that stored blocks hold what looks like blocks and members.
 */
enum { LETTERS, NOISE, REPEAT, NESTED, SET_LEVEL, FLUSH, NEW_MEMBER, FLIP, CUT, STEP_KINDS };

static uint8_t text[MOST_BYTES], packed[MOST_PACKED], unpacked[MOST_BYTES + 1];

typedef struct packer {
    z_stream stream;
    int64_t length; /* of the text */
    bool flipped, cut;
} packer;

static int64_t packed_bytes(const packer *own)
{
    return own->stream.next_out - packed;
}

/* Less memory makes shorter blocks. */
static void start_member(packer *own, int memory)
{
    require(deflateInit2(&own->stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 1 + memory % 9, 0) == Z_OK, "a member");
}

static void end_member(packer *own)
{
    require(deflate(&own->stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&own->stream) == Z_OK, "its end");
}

static void add_text(packer *own, int kind, int64_t wanted, int64_t choice)
{
    int64_t count = smaller(wanted, MOST_BYTES - own->length);
    int64_t distance = 1 + choice * 128;
    uint8_t *to = text + own->length;
    for (int64_t at = 0; at < count; at++) {
        uint64_t drawn = random_mix((uint64_t)(own->length + at));
        if (kind == REPEAT && own->length + at >= distance && drawn % 16)
            to[at] = to[at - distance];
        else if (kind == NESTED && at < packed_bytes(own))
            to[at] = packed[at];
        else
            to[at] = (uint8_t)(kind == NOISE ? drawn >> 8 : '0' + (drawn >> 8) % (2 + choice % 64));
    }
    own->length += count;
    own->stream.next_in = to;
    own->stream.avail_in = (uInt)count;
    deflate(&own->stream, Z_NO_FLUSH);
}

static void take_step(packer *own, int kind, int size, int choice)
{
    if (kind <= NESTED) {
        add_text(own, kind, size * 4096LL + choice, choice);
    } else if (kind == SET_LEVEL) {
        deflateParams(&own->stream, size % 3, choice % (Z_FIXED + 1));
    } else if (kind == FLUSH) {
        deflate(&own->stream,
                (const int[]){Z_PARTIAL_FLUSH, Z_SYNC_FLUSH, Z_FULL_FLUSH, Z_BLOCK}[choice % 4]);
    } else if (kind == NEW_MEMBER) {
        end_member(own);
        start_member(own, choice);
    } else if (kind == FLIP && packed_bytes(own) > MAGIC_BYTES) {
        packed[MAGIC_BYTES + (packed_bytes(own) - MAGIC_BYTES) * size / 256] ^= (uint8_t)choice;
        own->flipped = true;
    } else if (kind == CUT) {
        own->cut = true;
    }
}

static sparsum_status unpack(const char *path, size_t *got)
{
    static sparsum_context *context;
    context = context ? context : context_with_threads(THREADS);
    call own = call_begin(context, PHASE_READ, &error);
    byte_reader file;
    if (bytes_open(context, path, &file) == SPARSUM_OK)
        bytes_read(&file, (char *)unpacked, sizeof unpacked, got);
    bytes_close(&file);
    return call_end(own);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    packer own = {.stream = {.next_out = packed, .avail_out = MOST_PACKED}};
    start_member(&own, (int)size);
    const uint8_t *step = data;
    for (int64_t left = smaller((int64_t)size / STEP_BYTES, MOST_STEPS); left > 0 && !own.cut;
         left--, step += STEP_BYTES)
        take_step(&own, step[0] % STEP_KINDS, step[1], step[2]);
    end_member(&own);
    size_t got = 0;
    bool read = succeeded(unpack(put_file("input", packed, (size_t)packed_bytes(&own) - own.cut), &got));
    if (own.flipped && got > MOST_BYTES) /* the checksum is yet to come */
        return 0;
    require(own.flipped || read != own.cut,
            "an error for a file that is cut short, and none for a whole one");
    require(!read || (got == (size_t)own.length && memcmp(unpacked, text, got) == 0), "the packed text");
    return 0;
}
