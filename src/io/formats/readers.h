/* What the readers of several formats, and of frames, have in common. */
#pragma once

#include "base/random.h"
#include "io/formats/formats.h"
#include "io/schema/wide_line.h"
#include "runtime/options.h"

/* For a table of categories whose first field names the rows. */
sparsum_status add_row_name(sparsum_table *table, sparsum_text name, int64_t line, sparsum_error *error);

/* Appends the cell `name=value` of a table of categories, unless the value is empty. There must be room. */
sparsum_status add_category(sparsum_table *table, int32_t row, sparsum_text name, sparsum_text value,
                            int64_t line, sparsum_error *error);

/* Appends a cell for each field of the line from `first` on that is not empty. */
sparsum_status add_basket(wide_line *line, int32_t first, int32_t row, sparsum_table *table);

extern const option_table read_options;

/* What is left to do once all records are there. */
sparsum_status apply_read_options(sparsum_context *context, const sparsum_read_options *options,
                                  sparsum_table *table);

/* For a row or a column that has no name but its number. */
static inline sparsum_text text_of_integer(char digits[DIGITS_ROOM], int64_t number)
{
    return (sparsum_text){digits, (size_t)(digits_of_integer(digits, number) - digits)};
}

/* Sums of this are 0 just where each cell has its mirror image among the others. */
static inline uint64_t asymmetry(int32_t row, int32_t column)
{
    return random_mix((uint64_t)row << 32 | (uint64_t)column) -
           random_mix((uint64_t)column << 32 | (uint64_t)row);
}
