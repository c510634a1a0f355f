#include "io/numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXACT_POWERS = 22, LARGEST_EXPONENT = 100000 };
static const uint64_t ROOM_FOR_A_DIGIT = 1000000000000000000U;

typedef struct scanner {
    const char *at, *end;
} scanner;

static bool accept(scanner *text, char byte)
{
    bool found = text->at < text->end && *text->at == byte;
    text->at += found;
    return found;
}

static bool at_digit(const scanner *text)
{
    return text->at < text->end && is_digit(*text->at);
}

static int accept_sign(scanner *text)
{
    if (accept(text, '-'))
        return -1;
    accept(text, '+');
    return 1;
}

/* Up to 2^53 the digits and the power of ten are both exact, so one operation rounds correctly. Longer
 * digits are off by one unit of a double at most, which float32 doesn't see. */
static double scale_by_ten(uint64_t digits, int64_t exponent)
{
    static const double powers[EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (exponent >= 0 && exponent <= EXACT_POWERS)
        return (double)digits * powers[exponent];
    if (exponent < 0 && exponent >= -EXACT_POWERS)
        return (double)digits / powers[-exponent];
    char plain[64]; /* has no decimal mark, so the locale can't matter */
    snprintf(plain, sizeof plain, "%llue%lld", (unsigned long long)digits, (long long)exponent);
    return strtod(plain, NULL);
}

bool parse_number_in_full(sparsum_text text, bool comma, unsigned *marks, double *value)
{
    scanner rest = {text.data, text.data + text.length};
    int sign = accept_sign(&rest);
    uint64_t digits = 0;
    int64_t exponent = 0;
    bool any = at_digit(&rest);
    for (; at_digit(&rest); rest.at++) {
        if (digits < ROOM_FOR_A_DIGIT)
            digits = digits * 10 + (uint64_t)(*rest.at - '0');
        else
            exponent++;
    }
    unsigned mark = accept(&rest, '.') ? MARK_POINT : comma && accept(&rest, ',') ? MARK_COMMA : 0;
    for (any |= at_digit(&rest); at_digit(&rest); rest.at++) {
        if (digits < ROOM_FOR_A_DIGIT) {
            digits = digits * 10 + (uint64_t)(*rest.at - '0');
            exponent--;
        }
    }
    if (accept(&rest, 'e') || accept(&rest, 'E')) {
        int exponent_sign = accept_sign(&rest);
        int64_t written = 0;
        for (any &= at_digit(&rest); at_digit(&rest); rest.at++)
            written = smaller(written * 10 + (*rest.at - '0'), LARGEST_EXPONENT);
        exponent += exponent_sign * written;
    }
    if (!any || rest.at != rest.end)
        return false;
    *marks |= mark;
    *value = sign * scale_by_ten(digits, exponent);
    return isfinite(*value);
}

static bool accept_digits(scanner *text, int fewest, int most, int highest, int *value)
{
    int count = 0;
    for (*value = 0; count < most && at_digit(text); count++)
        *value = *value * 10 + (*text->at++ - '0');
    return count >= fewest && *value <= highest;
}

/* Counting years from March puts the leap day last, and makes the months 153 days in every five. */
static int days_since_1970(int year, int month, int day)
{
    const int days_from_year_0 = 719468;
    year -= month <= 2;
    int day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return 365 * year + year / 4 - year / 100 + year / 400 + day_of_year - days_from_year_0;
}

static bool accept_date(scanner *text, double *time)
{
    int year;
    int month;
    int day;
    if (!accept_digits(text, 4, 4, 9999, &year) || !(accept(text, '-') || accept(text, '/')) ||
        !accept_digits(text, 1, 2, 12, &month) || !(accept(text, '-') || accept(text, '/')) ||
        !accept_digits(text, 1, 2, 31, &day) || month == 0 || day == 0)
        return false;
    int days = days_since_1970(year, month, day);
    *time = 86400.0 * days;
    return days < days_since_1970(year + month / 12, month % 12 + 1, 1);
}

static bool accept_clock(scanner *text, double *time)
{
    int hours;
    int minutes;
    int seconds = 0;
    if (!accept_digits(text, 1, 2, 24, &hours) || !accept(text, ':') ||
        !accept_digits(text, 2, 2, 59, &minutes) ||
        (accept(text, ':') && !accept_digits(text, 2, 2, 60, &seconds)))
        return false;
    *time += 3600 * hours + 60 * minutes + seconds;
    double unit = 1;
    if (accept(text, '.') || accept(text, ','))
        for (; at_digit(text); text->at++) {
            unit /= 10;
            *time += unit * (*text->at - '0');
        }
    return true;
}

static bool accept_zone(scanner *text, double *time)
{
    accept(text, ' ');
    if (text->at == text->end || accept(text, 'Z'))
        return true;
    if (accept(text, 'U'))
        return accept(text, 'T') && accept(text, 'C');
    int sign = accept(text, '-') ? -1 : accept(text, '+');
    int hours;
    int minutes = 0;
    if (sign == 0 || !accept_digits(text, 2, 2, 23, &hours))
        return false;
    if ((accept(text, ':') || at_digit(text)) && !accept_digits(text, 2, 2, 59, &minutes))
        return false;
    *time -= sign * (3600 * hours + 60 * minutes);
    return true;
}

bool parse_time(sparsum_text text, bool comma, double *time)
{
    unsigned marks = 0;
    if (parse_number_in_full(text, comma, &marks, time))
        return true;
    scanner rest = {text.data, text.data + text.length};
    if (!accept_date(&rest, time))
        return false;
    if ((accept(&rest, 'T') || accept(&rest, ' ')) &&
        !(accept_clock(&rest, time) && accept_zone(&rest, time)))
        return false;
    return rest.at == rest.end;
}

bool is_infinity(sparsum_text text)
{
    if (text.length > 0 && (text.data[0] == '-' || text.data[0] == '+'))
        text = (sparsum_text){text.data + 1, text.length - 1};
    return text_equals_ignoring_case(text, text_of("inf")) ||
           text_equals_ignoring_case(text, text_of("infinity"));
}

bool is_missing_value(sparsum_text text)
{
    static const char *const spellings[] = {"",     "na",   "n/a", "#n/a", "nan", "-nan",
                                            "null", "none", "\\n", "?",    "-",   "."};
    for (int index = 0; index < COUNT_OF(spellings); index++)
        if (text_equals_ignoring_case(text, text_of(spellings[index])))
            return true;
    return is_infinity(text);
}

int parse_flag(sparsum_text text)
{
    static const char *const FLAGS[] = {"0", "false", "1", "true", "x"};
    for (int index = 0; index < COUNT_OF(FLAGS); index++)
        if (text_equals_ignoring_case(text, text_of(FLAGS[index])))
            return index >= 2;
    return -1;
}
