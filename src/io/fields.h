/* The tokenizer for delimited text (RFC 4180 quotes). It works on whole lines of a source, so every
 * scan is stopped by a line end, and may read a word past it. */
#ifndef SPARSUM_IO_FIELDS_H
#define SPARSUM_IO_FIELDS_H

#include "base/portable.h"
#include "base/text.h"
#include "io/source.h"

enum { LONGEST_SEPARATOR = 8 };

/* A space alone stands for any run of spaces and tabs. */
typedef struct separator {
    char text[LONGEST_SEPARATOR + 1];
    uint8_t length;
} separator;

/* Those that are told from the text, the least likely to stand inside a field first. */
enum { SEPARATOR_COUNT = 6 };
extern const separator SEPARATORS[SEPARATOR_COUNT];

typedef struct cursor {
    const char *at, *limit;
    int64_t lines; /* line ends passed */
} cursor;

/* Without its quotes, or else without the spaces around it. */
typedef struct field {
    sparsum_text text;
    bool escaped; /* it still holds doubled quotes */
} field;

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

/* Handles every field; next_field calls it for all but the plainest. */
field_end next_field_in_full(cursor *text, const separator *between, field *found);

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
ALWAYS_INLINE field_end next_field(cursor *text, const separator *between, field *found)
{
    const char *begin = text->at;
    const char *end = find_stop(begin, between->text[0]);
    if ((unsigned char)*begin > '"' && end > begin && end[-1] != ' ') {
        *found = (field){{begin, (size_t)(end - begin)}, false};
        if (*end == between->text[0] && (between->length == 1 || (between->length == 2 && end[1] == between->text[1]))) {
            text->at = end + between->length;
            return FIELD_SEPARATOR;
        }
        if (is_line_end(*end)) {
            text->at = after_line_end(end);
            text->lines++;
            return FIELD_LINE_END;
        }
    }
    /* Copies, so that the caller's own can stay in registers. */
    cursor moved = *text;
    field full;
    field_end ending = next_field_in_full(&moved, between, &full);
    *text = moved;
    *found = full;
    return ending;
}

/* Writes the field with its doubled quotes made single, and returns that text. */
sparsum_text field_unescape(field escaped, char *to);

/* What is wrong with a field that ended neither at a separator nor at a line end. */
const char *field_problem(field_end ending);

#endif
