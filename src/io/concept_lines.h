/* Lines of a number, a tab and a plain set. Concepts are found faster than the writer's general loop can
 * spell them, so they have their own. */
#ifndef SPARSUM_IO_CONCEPT_LINES_H
#define SPARSUM_IO_CONCEPT_LINES_H

#include "io/lines.h"

/* The format's `small_numbers` have this many texts, each with its tab, and its length in the last byte. */
enum { SMALL_NUMBERS = 1 << 13 };

typedef struct concept_lines {
    char *(*put)(const line_format *format, int64_t begin, int64_t end, char *out);
} concept_lines;

SIMD_DECLARE(concept_lines, concept_lines);

#endif
