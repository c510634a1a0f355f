/* The top of a table, from which each field gets its role. */
#ifndef SPARSUM_IO_SURVEY_H
#define SPARSUM_IO_SURVEY_H

#include "io/layout.h"
#include "io/naming.h"

typedef struct survey {
    const char *file;
    sample lines;
    int32_t header; /* a line of the sample, or -1 */
    int32_t first;  /* the first line of data; may be one past the sample */
    int32_t width;
    bool row_names; /* each line starts with R's line number, for which the header has no field */
    sparsum_text names[SAMPLE_FIELDS];
    naming fields; /* of those names */
    table_layout *layout;
} survey;

static inline sparsum_text name_at(const survey *top, int32_t position)
{
    return top->header < 0 ? text_of("") : sample_field(&top->lines, top->header, position - top->row_names);
}

static inline bool holds_only(const survey *top, int32_t position, bool (*test)(sparsum_text))
{
    for (int32_t line = top->first; line < top->lines.count; line++)
        if (!test(sample_field(&top->lines, line, position)))
            return false;
    return top->first < top->lines.count;
}

static inline int64_t first_line_number(const survey *top)
{
    return top->first < top->lines.count ? top->lines.lines[top->first].number : top->lines.end_number;
}

/* Fills the layout's positions and its order of dates. */
sparsum_status assign_roles(survey *top, const sparsum_read_options *options, sparsum_error *error);

#endif
