#include "io/text/numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "io/text/scanner.h"

enum { EXACT_POWERS = 22, LARGEST_EXPONENT = 100000 };
static const uint64_t ROOM_FOR_A_DIGIT = 1000000000000000000U;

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

/* Passes a mark between thousands, if three digits follow it and the `count` before it fit. */
static bool accept_thousands(scanner *text, unsigned marks, int64_t count)
{
    scanner next = *text;
    if (!(marks & MARK_TOLD) || count < 1 || count > 3 ||
        !(accept(&next, marks & MARK_COMMA ? '.' : ',') || accept(&next, ' ') || accept(&next, '\'') ||
          accept_word(&next, "\u00a0") || accept_word(&next, "\u202f")))
        return false;
    const char *group = next.at;
    while (at_digit(&next))
        next.at++;
    text->at = next.at - group == 3 ? group : text->at;
    return text->at == group;
}

static unsigned accept_mark(scanner *text, unsigned marks)
{
    unsigned allowed = marks & MARK_TOLD ? marks : marks & POINT_ONLY ? MARK_POINT : MARK_POINT | MARK_COMMA;
    if (allowed & MARK_POINT && accept(text, '.'))
        return MARK_POINT;
    return allowed & MARK_COMMA && accept(text, ',') ? MARK_COMMA : MARK_WHOLE;
}

ALWAYS_INLINE bool scan_number(sparsum_text text, unsigned *marks, exact_number *number)
{
    scanner rest = {text.data, text.data + text.length};
    int sign = accept_sign(&rest);
    uint64_t digits = 0;
    int64_t exponent = 0;
    bool any = at_digit(&rest);
    const char *group;
    do {
        for (group = rest.at; at_digit(&rest); rest.at++) {
            if (digits < ROOM_FOR_A_DIGIT)
                digits = digits * 10 + (uint64_t)(*rest.at - '0');
            else
                exponent++;
        }
    } while (digits > 0 && accept_thousands(&rest, *marks, rest.at - group));
    bool like_thousands = digits > 0 && rest.at - group <= 3 && rest.end - rest.at == 4;
    unsigned mark = accept_mark(&rest, *marks);
    for (any |= at_digit(&rest); at_digit(&rest); rest.at++) {
        if (digits < ROOM_FOR_A_DIGIT) {
            digits = digits * 10 + (uint64_t)(*rest.at - '0');
            exponent--;
        }
    }
    mark |= mark == MARK_WHOLE || (like_thousands && rest.at == rest.end) ? 0 : MARK_SURE;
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
    *number = (exact_number){digits, (int32_t)exponent, sign < 0, true};
    return true;
}

static double exact_value(exact_number number)
{
    return (number.negative ? -1 : 1) * scale_by_ten(number.digits, number.exponent);
}

bool parse_number_in_full(sparsum_text text, unsigned *marks, double *value)
{
    exact_number number;
    return scan_number(text, marks, &number) && isfinite(*value = exact_value(number));
}

exact_number exact_number_in(sparsum_text text, unsigned marks, double value)
{
    exact_number number;
    return scan_number(text, &marks, &number) && exact_value(number) == value ? number : (exact_number){0};
}

unsigned marks_for(sparsum_decimal decimal)
{
    unsigned mark = decimal == SPARSUM_DECIMAL_COMMA ? MARK_COMMA : MARK_POINT;
    return decimal == SPARSUM_DECIMAL_AUTO ? 0 : mark | MARK_TOLD | MARK_SURE;
}

static bool is_number_under(sparsum_text text, unsigned marks)
{
    double value;
    return parse_number_in_full(text, &marks, &value);
}

bool is_number(sparsum_text text)
{
    return is_number_under(text, marks_for(SPARSUM_DECIMAL_POINT)) ||
           is_number_under(text, marks_for(SPARSUM_DECIMAL_COMMA));
}

#define NAME_THE_MARK "name the decimal mark with " OPT_IS(decimal, "point") " or " OPT_IS(decimal, "comma")

const char *marks_conflict(unsigned marks)
{
    if (!(marks & MARK_POINT) || !(marks & MARK_COMMA))
        return NULL;
    return marks & MARK_TOLD
        ? "a value has a decimal point, and " OPT(decimal) " says comma; correct one of them"
        : "the values use both a point and a comma, so one may mark thousands; " NAME_THE_MARK;
}

/* Semicolons go with decimal commas. But a program that writes three decimals gives them to every value. */
const char *marks_ambiguity(unsigned marks, bool semicolons)
{
    bool ambiguity = semicolons ? marks & MARK_POINT && marks & MARK_WHOLE : marks & MARK_COMMA;
    return ambiguity && !(marks & MARK_SURE)
               ? "every mark in the values has three digits after it, so it could mark decimals or "
                 "thousands; " NAME_THE_MARK
               : NULL;
}

const char *number_problem(sparsum_text text, unsigned marks)
{
    if (is_number_under(text, marks))
        return "is too large for float32; scale the values down";
    if (!is_number(text))
        return NULL;
    return marks & MARK_TOLD ? "has another decimal mark than " OPT(decimal) " says; correct one of them"
                             : "has a mark between thousands; " NAME_THE_MARK;
}

bool is_infinity(sparsum_text text)
{
    if (text.length > 0 && (text.data[0] == '-' || text.data[0] == '+'))
        text = (sparsum_text){text.data + 1, text.length - 1};
    return text_spells(text, "inf") || text_spells(text, "infinity");
}

bool is_missing_value(sparsum_text text)
{
    static const char *const spellings[] = {"",     "na",   "n/a", "#n/a", "nan", "-nan",
                                            "null", "none", "\\n", "?",    "-",   "."};
    for (int index = 0; index < COUNT_OF(spellings); index++)
        if (text_spells(text, spellings[index]))
            return true;
    return is_infinity(text);
}

int parse_flag(sparsum_text text)
{
    static const char *const FLAGS[] = {"0", "false", "1", "true", "x"};
    for (int index = 0; index < COUNT_OF(FLAGS); index++)
        if (text_spells(text, FLAGS[index]))
            return index >= 2;
    return -1;
}
