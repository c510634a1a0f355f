/* Text for a terminal, which control characters could otherwise command. */
#pragma once

#include "sparsum.h"

enum { ESCAPE_BYTES = 4 }; /* the most that a byte becomes */

/* Copies as many whole characters as fit in `room`, with each byte of a control character as \xNN. Returns
 * the end, and writes no terminator. */
char *put_escaped(char *out, size_t room, sparsum_text text);
