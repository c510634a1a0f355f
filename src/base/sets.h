/* Lists of sets of numbers, and what a result's SPARSUM_SET column points to. */
#pragma once

#include <string.h>

#include "base/portable.h"
#include "sparsum.h"

enum { MOST_SET_BITS = 256 };

/* Sets from a few numbers are kept as bits, and others as their rising members. All zero is an empty list of
 * the second kind. */
typedef struct set_list {
    int32_t words;     /* of bits for each set, or 0 */
    int32_t bit_count; /* in use */
    int64_t count;
    uint64_t *bits;
    int64_t *offsets; /* count + 1 */
    int32_t *members;
    int32_t legend[MOST_SET_BITS]; /* each bit's number, rising */
} set_list;

typedef struct set_column {
    const set_list *sets;
    int64_t first;             /* the set of the batch's first row */
    const int32_t *picks;      /* unless NULL, each row's set, from `first` on */
    const sparsum_text *names; /* by number, in place of the column's ids; or NULL */
} set_column;

static inline int64_t set_of_row(const set_column *column, int64_t row)
{
    return column->picks ? column->picks[column->first + row] : column->first + row;
}

static inline bool has_bit(const uint64_t *bits, int32_t bit)
{
    return bits[(uint32_t)bit / 64] >> (uint32_t)bit % 64 & 1;
}

static inline void set_bit(uint64_t *bits, int32_t bit)
{
    bits[(uint32_t)bit / 64] |= (uint64_t)1 << (uint32_t)bit % 64;
}

ALWAYS_INLINE int32_t count_bits(const uint64_t *bits, int64_t words)
{
    int32_t count = 0;
    for (int64_t word = 0; word < words; word++)
        count += __builtin_popcountll(bits[word]);
    return count;
}

/* Writes each set bit's entry in `legend`, or with none its own number. Returns how many there are. */
ALWAYS_INLINE int32_t list_bits(const uint64_t *bits, int64_t words, const int32_t *legend, int32_t *members)
{
    int32_t count = 0;
    for (int64_t word = 0; word < words; word++)
        for (uint64_t rest = bits[word]; rest; rest &= rest - 1) {
            int32_t bit = (int32_t)(64 * word) + __builtin_ctzll(rest);
            members[count++] = legend ? legend[bit] : bit;
        }
    return count;
}

static inline set_list sets_like(const set_list *other)
{
    set_list empty = {.words = other->words, .bit_count = other->bit_count};
    memcpy(empty.legend, other->legend, sizeof empty.legend);
    return empty;
}

/* Of all sets together; 0 if they are kept as bits. */
static inline int64_t sets_members(const set_list *sets)
{
    return sets->offsets ? sets->offsets[sets->count] : 0;
}

static inline int64_t sets_bytes(const set_list *sets)
{
    return 8 * sets->count * larger(sets->words, 1) + 4 * sets_members(sets);
}

static inline int32_t sets_size(const set_list *sets, int64_t at)
{
    return sets->words ? count_bits(sets->bits + at * sets->words, sets->words)
                       : (int32_t)(sets->offsets[at + 1] - sets->offsets[at]);
}

/* Writes a set's rising members, and returns how many there are. */
int32_t sets_get(const set_list *sets, int64_t at, int32_t *members);

/* Makes room for more sets, with that many members in all. */
sparsum_status sets_reserve(set_list *sets, int64_t more, int64_t members, sparsum_error *error);

/* From rising members, which a list of bits must have in its legend. */
sparsum_status sets_add(set_list *sets, const int32_t *members, int32_t count, sparsum_error *error);

/* Adds the sets of a list of the same kind. There must be room. */
void sets_copy(set_list *sets, const set_list *from);
void sets_release(set_list *sets);

void sort_members(int32_t *members, int32_t count);
