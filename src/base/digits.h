/* Numbers as text, several times faster than printf and the same in every locale. */
#pragma once

#include "sparsum.h"

/* Each function needs this much room at `out`, may write over all of it, and returns the end of its
 * text, which has no terminator. */
enum { DIGITS_ROOM = 32 };

char *digits_of_integer(char *out, int64_t value);

static inline sparsum_text text_of_integer(char digits[DIGITS_ROOM], int64_t number)
{
    return (sparsum_text){digits, (size_t)(digits_of_integer(digits, number) - digits)};
}

/* At most 9 digits that read back as the same finite float; an exponent only below 1e-4 or from 1e9. */
char *digits_of_float(char *out, float value);

/* At most 17 digits that read back as the same finite double; a whole number below 1e18 has no exponent. */
char *digits_of_double(char *out, double value);

/* Seven digits, as "%.7g" gives them. */
char *digits_of_rough(char *out, double value);

/* A number as it was written, to 19 digits. */
typedef struct exact_number {
    uint64_t digits;
    int32_t exponent; /* of ten */
    bool negative;
    bool known;
} exact_number;

char *digits_of_exact(char *out, exact_number value);
