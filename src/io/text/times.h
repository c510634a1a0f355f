/* Times in a field, as Unix seconds. */
#pragma once

#include "base/digits.h"
#include "io/text/numbers.h"

/* Reads a number, or a date and maybe a clock: 2024-03-09[( |T)17:30[:05[.25]][ PM][Z|+01:00]]. A date with
 * its year last needs an order, unless its month is named, or it has points, which put the day first. */
bool parse_time_in_full(sparsum_text text, sparsum_date_order order, double *time);

/* The same, quicker for Unix seconds and milliseconds, which are too long for a date without marks. */
ALWAYS_INLINE bool parse_time(sparsum_text text, sparsum_date_order order, double *time)
{
    if (text.length > 8 && text.length < 16) {
        uint64_t first = digit_word_at(text.data);
        uint64_t last = digit_word_at(text.data + text.length - 8);
        if (!(not_digits_in(first) | not_digits_in(last))) {
            *time = (double)(join_digits(first << 8 * (16 - text.length)) * 100000000 + join_digits(last));
            return true;
        }
    }
    return parse_time_in_full(text, order, time);
}

/* The digits of a text that was read as `time`, where a double may not hold them all. */
exact_number exact_time_in(sparsum_text text, double time);

/* In any order of day and month. */
bool is_number_or_date(sparsum_text text);

/* Whether the text is a date such as 20240309, which is a number too. */
bool is_compact_date(sparsum_text text);

/* Such as 09032024, which parse_time takes for a number unless the order puts the year last. */
bool is_compact_date_with_year_last(sparsum_text text);
