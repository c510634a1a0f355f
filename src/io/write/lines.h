/* A result's rows as lines of text, in each style. */
#pragma once

#include "io/write/spelling.h"
#include "runtime/result.h"

typedef struct line_format {
    sparsum_style style;
    instruction_set isa;
    const sparsum_column *columns;
    int32_t width;
    int32_t *column_widths;  /* for SPARSUM_STYLE_ALIGNED, in terminal cells */
    spelling *spellings;     /* for each column, used by those of sets */
    uint64_t *small_numbers; /* NULL unless the lines are those of concepts */
} line_format;

/* Call it once the style is chosen and the first batch is there. Release the format in any case. */
sparsum_status lines_prepare(line_format *format, sparsum_error *error);
void lines_release(line_format *format);

/* The most bytes that the header, or any of the batch's first `rows`, can need. */
int64_t lines_longest(const line_format *format, int64_t rows);

/* Widens the aligned columns to hold the header and the batch. `scratch` has room for a line. */
void lines_measure(const line_format *format, int64_t rows, char *scratch);

/* Each returns the end of what it wrote. `guarded` counts the apostrophes put before formulas. */
char *lines_put_header(const line_format *format, char *out);
char *lines_put_rows(const line_format *format, int64_t begin, int64_t end, char *out, int64_t *guarded);

/* For lines of a number, a tab and a plain set, the format's `small_numbers` have this many texts, each with
 * its tab, and its length in the last byte. */
enum { SMALL_NUMBERS = 1 << 13 };

typedef struct concept_lines {
    char *(*put)(const line_format *format, int64_t begin, int64_t end, char *out);
} concept_lines;

SIMD_DECLARE(concept_lines, concept_lines);
