/* Concepts are found faster than the writer's general loop can spell them, so their lines have their own. */
#include "base/digits.h"
#include "io/write/lines.h"
#include "runtime/simd.h"

enum { SLOT_BYTES = 32 };

ALWAYS_INLINE char *put_number(const uint64_t *small_numbers, int32_t number, char *out)
{
    if ((uint32_t)number >= SMALL_NUMBERS) {
        out = digits_of_integer(out, number);
        *out = '\t';
        return out + 1;
    }
    uint64_t text = small_numbers[number];
    memcpy(out, &text, sizeof text);
    return out + (text >> 56);
}

/* What it reads is copied first, as every byte written could otherwise have changed it. */
static char *put_short_sets(const line_format *format, int64_t begin, int64_t end, char *out)
{
    const int32_t *numbers = format->columns[0].values;
    const set_column *column = format->columns[1].values;
    const int32_t bit_count = column->sets->bit_count;
    const int64_t words = column->sets->words;
    const uint64_t *bits = column->sets->bits + (column->first + begin) * words;
    const char *slots = format->spellings[1].slots;
    const uint64_t *small_numbers = format->small_numbers;
    for (int64_t row = begin; row < end; row++, bits += words) {
        out = put_number(small_numbers, numbers[row], out);
        const char *start = out;
        out = spell_bytes(slots, SLOT_BYTES, (const uint8_t *)bits, bit_count, out);
        out += out == start;
        out[-1] = '\n';
    }
    return out;
}

static char *put(const line_format *format, int64_t begin, int64_t end, char *out)
{
    const set_column column = *(const set_column *)format->columns[1].values;
    const set_list sets = *column.sets;
    const spelling names = format->spellings[1];
    if (names.slot_bytes == SLOT_BYTES && !column.picks)
        return put_short_sets(format, begin, end, out);
    for (int64_t row = begin; row < end; row++) {
        out = put_number(format->small_numbers, ((const int32_t *)format->columns[0].values)[row], out);
        out = spell_set(&names, &sets, set_of_row(&column, row), out);
        *out++ = '\n';
    }
    return out;
}

const concept_lines SIMD_NAME(concept_lines) = {put};
