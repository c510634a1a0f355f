/* The first lines of a file or a frame, as text in fields. */
#pragma once

#include "io/text/fields.h"

enum { SAMPLE_LINES = 100, SAMPLE_FIELDS = 1024, MOST_TITLE_LINES = 10 };

typedef struct sample_line {
    const char *begin;
    int64_t number;
    int32_t width;  /* up to its last field that is not empty */
    int32_t filled; /* fields that are not empty */
    int32_t first_field;
} sample_line;

/* Empty lines, and those of only separators, are left out. Start with zeros, and free `fields` at the end. */
typedef struct sample {
    separator between;
    sample_line lines[SAMPLE_LINES];
    int32_t count;
    sparsum_text *fields;
    cursor rest; /* after the last of the lines */
} sample;

/* Replaces the sample. It stops before a line that can't be split, which a reader will refuse in its turn. */
void sample_split(cursor text, separator between, sample *lines, sparsum_error *error);

/* Empty beyond the line's width. */
sparsum_text sample_field(const sample *lines, int32_t line, int32_t position);

/* Of the fields that are kept. */
static inline int32_t sample_width(const sample *lines, int32_t line)
{
    return (int32_t)smaller(lines->lines[line].width, SAMPLE_FIELDS);
}

/* The width that most lines have; `lines_with_it`, unless NULL, gets their number. */
int32_t sample_usual_width(const sample *lines, int32_t *lines_with_it);

/* Whether a line from `first` on has this text in one of its first two fields. */
bool sample_has_id(const sample *lines, int32_t first, sparsum_text text);
