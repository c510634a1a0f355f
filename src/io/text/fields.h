/* The tokenizer for delimited text (RFC 4180 quotes). It works on whole lines of a source, so every
 * scan is stopped by a line end, and may read SOURCE_SLACK bytes past it. */
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/portable.h"
#include "base/text.h"
#include "io/text/source.h"

enum { LONGEST_SEPARATOR = 8 };

/* A space alone stands for any run of spaces and tabs. */
typedef struct separator {
    char text[LONGEST_SEPARATOR + 1];
    uint8_t length;
} separator;

sparsum_status separator_parse(const char *text, separator *between, sparsum_error *error);
phrase separator_in_words(const separator *between);

typedef struct cursor {
    const char *at, *limit;
    int64_t lines; /* line ends passed */
    bool goes_on;  /* the file does, after the limit */
} cursor;

/* Without its quotes, or else without the spaces around it. */
typedef struct token {
    sparsum_text text;
    char escaped; /* the quote or backslash that still stands before each quote inside it, or 0 */
} token;

typedef enum field_end {
    FIELD_SEPARATOR,
    FIELD_LINE_END,
    FIELD_OPEN_QUOTE, /* not closed before the limit */
    FIELD_STRAY_QUOTE,
    FIELD_ZERO_BYTE
} field_end;

static inline bool separator_is_spaces(const separator *between)
{
    return between->length == 1 && between->text[0] == ' ';
}

static inline bool separator_is_semicolon(const separator *between)
{
    return between->length == 1 && between->text[0] == ';';
}

/* Handles every field; next_field calls it for all but the plainest. */
field_end next_field_in_full(cursor *text, const separator *between, token *found);

/* The first byte that is `byte` or below 14, which covers tab, LF, CR and NUL. */
ALWAYS_INLINE const char *find_stop(const char *at, char byte)
{
    const uint64_t ones = 0x0101010101010101U;
    for (;; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        uint64_t differs = word ^ ones * (unsigned char)byte;
        uint64_t hits = (((differs - ones) & ~differs) | ((word - 14 * ones) & ~word)) & 0x80 * ones;
        if (hits)
            return at + __builtin_ctzll(hits) / 8;
    }
}

/* Reads a field, and moves the cursor past the separator or line end that follows it. */
ALWAYS_INLINE field_end next_field(cursor *text, const separator *between, token *found)
{
    const char *begin = text->at;
    const char *end = find_stop(begin, between->text[0]);
    if ((unsigned char)*begin > '"' && end > begin && end[-1] != ' ') {
        *found = (token){{begin, (size_t)(end - begin)}, 0};
        if (*end == between->text[0] &&
            (between->length == 1 || (between->length == 2 && end[1] == between->text[1]))) {
            text->at = end + between->length;
            return FIELD_SEPARATOR;
        }
        if (is_line_end(*end)) {
            text->at = after_line_end(end);
            text->lines++;
            return FIELD_LINE_END;
        }
    }
    return next_field_in_full(text, between, found);
}

/* Bit b of each mask is about byte b of a line. */
typedef struct byte_masks {
    uint64_t first; /* the separator's first byte */
    uint64_t spaces;
    uint64_t stops; /* quotes, and the bytes that find_stop ends at */
} byte_masks;

#ifdef __SSE2__
ALWAYS_INLINE void add_masks(const char *line, int from, const separator *between, byte_masks *masks)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)(line + from));
    __m128i low = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(13)), bytes);
    masks->first |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(between->text[0])))
                    << from;
    masks->spaces |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(' '))) << from;
    masks->stops |= (uint64_t)_mm_movemask_epi8(_mm_or_si128(low, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"'))))
                    << from;
}
#else
ALWAYS_INLINE void add_masks(const char *line, int from, const separator *between, byte_masks *masks)
{
    for (int at = from; at < from + 16; at++) {
        masks->first |= (uint64_t)(line[at] == between->text[0]) << at;
        masks->spaces |= (uint64_t)(line[at] == ' ') << at;
        masks->stops |= (uint64_t)((unsigned char)line[at] <= 13 || line[at] == '"') << at;
    }
}
#endif

/* Splits a whole line at once, where field by field each scan would wait for the one before. Returns a bit
 * for the end of each field; or 0 unless the line is plain: under 64 bytes, with no quote, no empty field and
 * no space around a field, and split at one byte or at a doubled one. */
ALWAYS_INLINE uint64_t split_plain_line(const char *line, const separator *between)
{
    byte_masks masks = {0};
    add_masks(line, 0, between, &masks);
    add_masks(line, 16, between, &masks);
    if (!(masks.stops & ~masks.first)) {
        add_masks(line, 32, between, &masks);
        add_masks(line, 48, between, &masks);
    }
    uint64_t stops = masks.stops & ~masks.first;
    uint64_t line_end = stops & (0 - stops);
    if (!stops || !is_line_end(line[__builtin_ctzll(stops)]))
        return 0;
    uint64_t ends = masks.first & (line_end - 1);
    if (between->length > 1) {
        ends &= ends >> 1;
        if (between->length > 2 || between->text[1] != between->text[0] || (ends & ends >> 1))
            return 0;
    }
    uint64_t starts = ends << between->length | 1;
    ends |= line_end;
    return (starts & ends) || (masks.spaces & (starts | ends >> 1)) ? 0 : ends;
}

/* Writes the field without what escapes its quotes, and returns that text. */
sparsum_text field_unescape(token escaped, char *to);

/* The number of the id that the field holds, or -1. */
int32_t field_find(token id, const sparsum_ids *ids);

/* What is wrong with a field that ended neither at a separator nor at a line end. */
const char *field_problem(field_end ending);
