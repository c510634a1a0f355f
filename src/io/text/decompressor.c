/* Where members are short, as in BGZF, a round's input is cut at places that look like the start of one, and
 * each part has a thread. A part counts only if the one before it ended a member just there; the rest is
 * decoded again in the next round. A long gzip member is cut between its blocks, see speculation.h. */
#include "io/text/decompressor.h"

#include "base/memory.h"
#include "base/portable.h"
#include "io/text/speculation.h"
#include "runtime/threads/background.h"

enum {
    PART_BYTES = 2 << 20,
    FIRST_BYTES = 256 << 10,
    LEAST_INPUT = 64 << 10,
    SPECULATING_PARTS = 6 /* fewer don't make up for decoding twice */
};

typedef struct part {
    decoder decoder;
    decoding work;
    const char *input, *output; /* where they began */
    background thread;
} part;

struct decompressor {
    raw_file *file;
    int most_parts;

    char *input;
    const char *unused, *input_end;
    bool input_ended;

    part parts[MOST_PARTS];
    int running;
    char *outputs[2]; /* rounds take turns, so that the last one can be read */
    int turn;
    speculation *speculation; /* made when it is first needed */
    bool speculated_in_vain;  /* in the last round */

    sparsum_text ready[MOST_PARTS];
    int ready_count, next_ready;
    decoding_fault fault; /* after those */
};

static int64_t round_bytes(const decompressor *own)
{
    return (int64_t)own->most_parts * PART_BYTES;
}

static void hold_input(decompressor *own, int64_t bytes)
{
    int64_t held = own->input_end - own->unused;
    if (held >= bytes || own->input_ended)
        return;
    own->unused = memmove(own->input, own->unused, (size_t)held);
    held += (int64_t)raw_read(own->file, own->input + held, (size_t)(bytes - held));
    own->input_end = own->input + held;
    own->input_ended = held < bytes;
}

static void decode_part(void *data)
{
    part *own = data;
    decode(&own->decoder, &own->work);
}

/* The first part goes on where the last round stopped. */
static void start_round(decompressor *own, int parts, bool speculates, int64_t input_bytes,
                        int64_t output_bytes)
{
    if (speculates && !own->speculation)
        own->speculation = speculation_new(own->file->context, output_bytes);
    hold_input(own, input_bytes);
    if (!context_ok(own->file->context))
        return;
    input_bytes = smaller(input_bytes, own->input_end - own->unused);
    const char *end = own->unused + input_bytes;
    own->turn ^= 1;
    int64_t room = output_bytes / parts;
    for (const char *begin = own->unused; begin; own->running++) {
        part *next = &own->parts[own->running];
        int64_t share = larger(input_bytes / parts, LEAST_INPUT / MOST_PARTS);
        const char *cut = own->running + 1 < parts && share < end - begin
                              ? find_member(next->decoder.kind, begin + share, end)
                              : NULL;
        char *out = own->outputs[own->turn] + own->running * room;
        next->decoder.in_member &= own->running == 0;
        next->work = (decoding){.in = begin, .in_end = cut ? cut : end, .out = out, .out_end = out + room};
        next->input = begin;
        next->output = out;
        if (speculates)
            speculation_start(own->speculation,
                              (int)smaller(own->most_parts, input_bytes / (2 * LEAST_INPUT)), &next->work);
        background_start(&next->thread, own->most_parts > 1, decode_part, next);
        begin = cut;
    }
}

/* Sizes follow the last round's ratio. Parts aim at half of their room, as a member more must fit. */
static void start_next_round(decompressor *own, int64_t used, int64_t made, int64_t members)
{
    bool short_members = members * (PART_BYTES / 2) >= made;
    bool speculates = !short_members && own->parts[0].decoder.kind == GZIP &&
                      own->most_parts >= SPECULATING_PARTS && !own->speculated_in_vain;
    int64_t aim = round_bytes(own) / (short_members || speculates ? 2 : 1);
    int64_t input_bytes = smaller(aim * used / larger(made, 1), round_bytes(own) / 2);
    own->speculated_in_vain = speculates;
    start_round(own, short_members ? own->most_parts : 1, speculates, larger(input_bytes, LEAST_INPUT),
                round_bytes(own));
}

static void wait_for_parts(decompressor *own)
{
    for (int at = 0; at < own->running; at++)
        background_wait(&own->parts[at].thread);
}

/* Returns how many members have ended. */
static int64_t finish_round(decompressor *own)
{
    wait_for_parts(own);
    const char *began = own->unused;
    int64_t made = 0;
    int64_t members = 0;
    part *last = own->parts;
    own->ready_count = own->next_ready = 0;
    int guessed = own->speculation
                      ? speculation_finish(own->speculation, &last->decoder, &last->work, own->ready + 1)
                      : 0;
    own->speculated_in_vain &= guessed < 2;
    for (;; last++) {
        own->ready[own->ready_count++] =
            (sparsum_text){last->output, (size_t)(last->work.out - last->output)};
        made += last->work.out - last->output;
        members += last->work.members;
        if (own->ready_count == own->running || last->decoder.in_member || last->work.in != last[1].input)
            break;
    }
    for (; guessed > 0; guessed--)
        made += (int64_t)own->ready[own->ready_count++].length;
    own->running = 0;
    own->unused = last->work.in;
    own->fault = last->work.fault;
    decoder stopped = last->decoder;
    last->decoder = own->parts[0].decoder;
    own->parts[0].decoder = stopped;
    if (own->fault || (own->input_ended && own->unused == own->input_end && !stopped.in_member))
        return members;
    if (own->input_ended && own->unused == began && made == 0)
        own->fault = stopped.in_member ? CUT_SHORT : NOT_A_MEMBER;
    else
        start_next_round(own, own->unused - began, made, members);
    return members;
}

static void report_fault(const decompressor *own)
{
    sparsum_error *error = own->file->context->error;
    compression kind = own->parts[0].decoder.kind;
    const char *tool = kind == GZIP ? "gzip" : "zstd";
    if (own->fault == OUT_OF_MEMORY)
        error_set(error, SPARSUM_NO_MEMORY, NULL, 0, "out of memory while unpacking %s", own->file->name);
    else if (own->fault == NOT_A_MEMBER && own->file->position >= MAGIC_BYTES)
        error_set(error, SPARSUM_BAD_DATA, NULL, 0,
                  "the %s data ends here, and something that is not %s was appended to it; pack all of "
                  "it again, or append through %s, as in: %s < more >> FILE%s",
                  tool, tool, tool, tool, compression_ending(kind));
    else
        error_set(error, SPARSUM_BAD_DATA, NULL, 0, "the %s data %s; fetch or pack the file again", tool,
                  own->fault == DAMAGED ? "is damaged" : "is cut short");
}

size_t decompressor_read(decompressor *own, char *to, size_t wanted)
{
    sparsum_context *context = own->file->context;
    size_t got = 0;
    while (got < wanted && context_ok(context)) {
        if (own->next_ready < own->ready_count) {
            sparsum_text *ready = &own->ready[own->next_ready];
            size_t bytes = (size_t)smaller((int64_t)ready->length, (int64_t)(wanted - got));
            context_copy(context, to + got, ready->data, (int64_t)bytes);
            *ready = (sparsum_text){ready->data + bytes, ready->length - bytes};
            own->next_ready += ready->length == 0;
            got += bytes;
        } else if (own->running) {
            finish_round(own);
        } else if (own->fault) {
            report_fault(own);
        } else {
            break;
        }
    }
    return got;
}

void decompressor_blame_damage(decompressor *own, bool reads_on)
{
    sparsum_context *context = own->file->context;
    sparsum_error blamed = *context->error;
    error_clear(context->error);
    while (reads_on && own->running && context_check(context) == SPARSUM_OK && finish_round(own) == 0)
        continue;
    if (own->fault == DAMAGED) {
        report_fault(own);
        blamed = *context->error;
        error_pass_on(error_clear(context->error), &blamed, own->file->name, 0);
    } else {
        *context->error = blamed;
    }
}

decompressor *decompressor_new(raw_file *file, compression kind, sparsum_text start)
{
    sparsum_error *error = file->context->error;
    decompressor *own = memory_new(1, sizeof *own, error);
    if (!own)
        return NULL;
    own->file = file;
    own->most_parts = context_threads(file->context, MOST_PARTS, 1);
    for (int at = 0; at < own->most_parts; at++)
        decoder_make(kind, &own->parts[at].decoder, error);
    for (int side = 0; side < 2; side++)
        own->outputs[side] = memory_new(round_bytes(own), 1, error);
    own->input = memory_new(round_bytes(own) / 2, 1, error);
    if (!own->input)
        return own;
    own->unused = memcpy(own->input, start.data, start.length);
    own->input_end = own->input + start.length;
    start_round(own, 1, false, FIRST_BYTES, FIRST_BYTES);
    return own;
}

void decompressor_free(decompressor *own)
{
    if (!own)
        return;
    wait_for_parts(own);
    speculation_free(own->speculation);
    for (int at = 0; at < own->most_parts; at++)
        decoder_release(&own->parts[at].decoder);
    memory_free(own->outputs[0]);
    memory_free(own->outputs[1]);
    memory_free(own->input);
    memory_free(own);
}
