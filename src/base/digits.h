/* Numbers as text, several times faster than printf and the same in every locale. */
#ifndef SPARSUM_BASE_DIGITS_H
#define SPARSUM_BASE_DIGITS_H

#include <stdint.h>

/* Each function needs this much room at `out`, may write over all of it, and returns the end of its
 * text, which has no terminator. */
enum { DIGITS_ROOM = 32 };

char *digits_of_integer(char *out, int64_t value);

/* At most 9 digits that read back as the same finite float; an exponent only below 1e-4 or from 1e9. */
char *digits_of_float(char *out, float value);

#endif
