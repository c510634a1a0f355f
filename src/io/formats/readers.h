/* What the readers of several formats, and of frames, have in common. */
#pragma once

#include "base/random.h"
#include "io/formats/formats.h"
#include "io/schema/wide_line.h"
#include "runtime/options.h"

/* Appends a cell for each field of the line from `first` on that is not empty. */
sparsum_status add_basket(wide_line *line, int32_t first, int32_t row, sparsum_table *table);

extern const option_table read_options;

/* What is left to do once all records are there. */
sparsum_status apply_read_options(sparsum_context *context, const sparsum_read_options *options,
                                  sparsum_table *table);

/* Sums of this are 0 just where each cell has its mirror image among the others. */
static inline uint64_t asymmetry(int32_t row, int32_t column)
{
    return random_mix((uint64_t)row << 32 | (uint64_t)column) -
           random_mix((uint64_t)column << 32 | (uint64_t)row);
}
