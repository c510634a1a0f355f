/* Numbers and times in a field, read the same in every locale. */
#pragma once

#include "base/digits.h"
#include "base/portable.h"
#include "base/text.h"

/* Flags for how a file writes its numbers. The first four are found, and the others given. */
enum {
    MARK_POINT = 1, /* as the decimal mark */
    MARK_COMMA = 2,
    MARK_SURE = 4,  /* a mark has stood where none between thousands could */
    MARK_WHOLE = 8, /* a number had no mark */
    MARK_TOLD = 16, /* by --decimal, so the other mark may stand between thousands */
    POINT_ONLY = 32
};

typedef struct marks_found {
    unsigned kinds;
    int64_t line; /* of the value with the first decimal mark */
} marks_found;

/* Reads a finite decimal number, and adds to `*marks`. */
bool parse_number_in_full(sparsum_text text, unsigned *marks, double *value);

/* The same, quicker for ratings and counts. */
ALWAYS_INLINE bool parse_number(sparsum_text text, unsigned *marks, double *value)
{
    const char *at = text.data;
    if (text.length == 1 && is_digit(at[0])) {
        *value = at[0] - '0';
        *marks |= MARK_WHOLE;
        return true;
    }
    if (text.length == 3 && at[1] == '.' && is_digit(at[0]) && is_digit(at[2])) {
        *value = (10 * (at[0] - '0') + (at[2] - '0')) / 10.0;
        *marks |= MARK_POINT | MARK_SURE;
        return true;
    }
    return parse_number_in_full(text, marks, value);
}

/* As programs write it: with a decimal point, or none. */
ALWAYS_INLINE bool parse_plain_number(sparsum_text text, double *value)
{
    unsigned marks = POINT_ONLY;
    return parse_number(text, &marks, value);
}

/* The digits of a text that was read as `value`; not known if it was no number, as a date is not. */
exact_number exact_number_in(sparsum_text text, unsigned marks, double value);

/* With either decimal mark, and maybe the other between thousands. */
bool is_number(sparsum_text text);

unsigned marks_for(sparsum_decimal decimal);

/* Adds the marks of a later part of the file. */
static inline void marks_join(marks_found *all, marks_found later)
{
    if (later.kinds & ~all->kinds & (MARK_POINT | MARK_COMMA))
        all->line = later.line;
    all->kinds |= later.kinds;
}

/* What is wrong with the marks so far, or at the end of the file; or NULL. */
const char *marks_conflict(unsigned marks);
const char *marks_ambiguity(unsigned marks, bool semicolons);

/* For a text that is no value under these marks: the rest of a sentence about it, or NULL if it is no number.
 */
const char *number_problem(sparsum_text text, unsigned marks);

/* Rounds to float32; false if the value is too large for it. */
static inline bool narrow_to_float(double value, float *narrow)
{
    const double first_too_large = 0x1.ffffffp127; /* halfway from FLT_MAX to 2^128 */
    bool fits = value < first_too_large && value > -first_too_large;
    *narrow = fits ? (float)value : 0;
    return fits;
}

/* 1 or 0 for a cell of a one-hot table: those digits, True, False, or a cross. Otherwise -1. */
int parse_flag(sparsum_text text);

/* A number, or true or false. */
ALWAYS_INLINE bool parse_value(sparsum_text text, unsigned *marks, double *value)
{
    return parse_number(text, marks, value) || (text.length > 1 && (*value = parse_flag(text)) >= 0);
}

/* Whether the text is one of the ways to write a missing value: empty, NA, NaN, null, inf and the like. */
bool is_missing_value(sparsum_text text);
bool is_infinity(sparsum_text text);

/* Eight bytes of text, each less '0' if it is a digit. */
ALWAYS_INLINE uint64_t digit_word_at(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word ^ 0x3030303030303030U;
}

/* The high bit of its first byte that is no digit, and maybe of later ones; or 0. */
ALWAYS_INLINE uint64_t not_digits_in(uint64_t word)
{
    return ((word + 0x7676767676767676U) | word) & 0x8080808080808080U;
}

/* The digits are joined in pairs, fours and eights by three multiplications. */
ALWAYS_INLINE int64_t join_digits(uint64_t word)
{
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    return (int64_t)((word * 10000 + (word >> 32)) & 0xffffffffU);
}

/* Reads up to 18 digits from text that is followed by a word of slack, and returns their end. */
ALWAYS_INLINE const char *scan_digits(const char *at, int64_t *value)
{
    uint64_t word = digit_word_at(at);
    uint64_t not_digits = not_digits_in(word);
    int count = not_digits ? __builtin_ctzll(not_digits) / 8 : 8;
    *value = join_digits(count ? word << (64 - 8 * count) : 0);
    if (!not_digits)
        for (; count < 18 && is_digit(at[count]); count++)
            *value = *value * 10 + (at[count] - '0');
    return at + count;
}
