/* The first lines of a delimited file, split into fields, from which its layout is told. */
#ifndef SPARSUM_IO_SAMPLE_H
#define SPARSUM_IO_SAMPLE_H

#include "base/error.h"
#include "io/fields.h"
#include "io/roles.h"

enum { SAMPLE_LINES = 100, SAMPLE_FIELDS = 1024 };

typedef struct sample_line {
    const char *begin;
    int64_t number;
    int32_t width;  /* up to its last field that is not empty */
    int32_t filled; /* fields that are not empty */
    int32_t first_field;
} sample_line;

/* Empty lines, and those of only separators, are left out. */
typedef struct sample {
    separator between;
    sample_line lines[SAMPLE_LINES];
    int32_t count;
    sparsum_text *fields;
    const char *end; /* after the last of the lines */
    int64_t end_number;
    bool says_bipartite; /* by KONECT's comment "% bip" */
} sample;

sparsum_status separator_parse(const char *text, separator *between, sparsum_error *error);
phrase separator_in_words(const separator *between);

/* Passes the comments at the top of the source, and samples what follows without consuming it. A NULL
 * separator is told from the text. Release the sample whether or not this succeeds. */
sparsum_status sample_take(source *input, const char *separator_text, sample *lines, sparsum_error *error);
void sample_release(sample *lines);

/* Empty beyond the line's width. */
sparsum_text sample_field(const sample *lines, int32_t line, int32_t position);

/* Whether each field from this line and position on is empty or a flag (parse_flag). */
bool sample_has_only_flags(const sample *lines, int32_t first_line, int32_t first_position);

#endif
