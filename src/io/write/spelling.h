/* A set as text: its names joined by |, with \| and \\ for those characters in a name. */
#pragma once

#include "base/sets.h"

enum { COPIED_BYTES = 16, SPELLING_SLACK = 64 };

typedef char name_bytes __attribute__((vector_size(32), aligned(1), may_alias));

typedef struct spelling {
    char *bytes; /* each name, and a | */
    int64_t *offsets;
    int64_t longest;
    int64_t all_bits; /* the bytes of the whole legend */

    /* For sets of bits with short names, the text of every value of each byte, with its length at the end. */
    char *slots;
    int32_t slot_bytes;

    bool plain; /* for the writer: no set needs quotes */
} spelling;

/* Release it whether or not this succeeds. An item without a name keeps its id. */
sparsum_status spelling_make(const sparsum_ids *ids, const set_column *column, spelling *made,
                             sparsum_error *error);
void spelling_release(spelling *names);

static inline sparsum_text spelling_of(const spelling *names, int32_t number)
{
    return (sparsum_text){names->bytes + names->offsets[number],
                          (size_t)(names->offsets[number + 1] - names->offsets[number] - 1)};
}

/* The room that spelling a set takes. It is the same for all sets of bits. */
static inline int64_t spelling_bytes(const spelling *names, const set_list *sets, int64_t at)
{
    return (sets->words ? names->all_bits : sets_size(sets, at) * names->longest) + SPELLING_SLACK;
}

ALWAYS_INLINE char *spell_name(const spelling *names, int32_t number, char *out)
{
    const char *name = names->bytes + names->offsets[number];
    int64_t length = names->offsets[number + 1] - names->offsets[number];
    memcpy(out, name, COPIED_BYTES);
    for (int64_t done = COPIED_BYTES; done < length; done += COPIED_BYTES)
        memcpy(out + done, name + done, COPIED_BYTES);
    return out + length;
}

ALWAYS_INLINE char *spell_bytes(const char *slots, size_t slot_bytes, const uint8_t *bytes, int32_t bits,
                                char *out)
{
#pragma GCC unroll 32
    for (int32_t at = 0; at < MOST_SET_BITS / 8; at++) {
        if (8 * at >= bits)
            break;
        const char *slot = slots + (256 * (size_t)at + bytes[at]) * slot_bytes;
        size_t length = (uint8_t)slot[slot_bytes - 1];
        for (size_t done = 0; done < slot_bytes; done += sizeof(name_bytes))
            *(name_bytes *)(out + done) = *(const name_bytes *)(slot + done);
        out += length;
    }
    return out;
}

/* Returns the end of the text. */
ALWAYS_INLINE char *spell_set(const spelling *names, const set_list *sets, int64_t at, char *out)
{
    const char *begin = out;
    if (!sets->words) {
        for (int64_t place = sets->offsets[at], end = sets->offsets[at + 1]; place < end; place++)
            out = spell_name(names, sets->members[place], out);
    } else if (names->slots) {
        const uint8_t *bytes = (const uint8_t *)(sets->bits + at * sets->words);
        out = names->slot_bytes == 32 ? spell_bytes(names->slots, 32, bytes, sets->bit_count, out)
                                      : spell_bytes(names->slots, 64, bytes, sets->bit_count, out);
    } else {
        for (int32_t word = 0; word < sets->words; word++)
            for (uint64_t rest = sets->bits[at * sets->words + word]; rest; rest &= rest - 1)
                out = spell_name(names, sets->legend[64 * word + __builtin_ctzll(rest)], out);
    }
    return out - (out > begin);
}
