/* Telling where a table's data begins: after a header and its title, after a size line, or at once. */
#ifndef SPARSUM_IO_HEADER_H
#define SPARSUM_IO_HEADER_H

#include "io/sample.h"

/* The line of the sample that is the header, or -1. The lines above it are a title. */
int32_t find_header(const sample *lines, sparsum_choice choice);

/* Whether the first line is just `rows columns`, above numeric triplets. */
bool has_size_line(const sample *lines);

/* Whether each line below the header starts with one more field, its number, as R's write.table has it. */
bool has_unnamed_line_numbers(const sample *lines, int32_t header);

/* Such as the dashes that sqlite3, psql and Markdown put under a header. */
bool is_rule(const sample *lines, int32_t line);

#endif
