/* The readers, one for each format. Each fills the table's ids, records, format and layout. */
#ifndef SPARSUM_IO_FORMATS_READERS_H
#define SPARSUM_IO_FORMATS_READERS_H

#include "base/random.h"
#include "io/schema/wide_line.h"
#include "table/table.h"

typedef sparsum_status format_reader(source *input, const sparsum_read_options *options, sparsum_table *table,
                                     sparsum_error *error);

format_reader read_table, read_dense, read_mtx, read_metis, read_gml, read_cxt, read_baskets, read_categories,
    read_sif;

/* For a table of categories whose first field names the rows. */
sparsum_status add_row_name(sparsum_table *table, sparsum_text name, int64_t line, sparsum_error *error);

/* Appends the cell `name=value` of a table of categories, unless the value is empty. There must be room. */
sparsum_status add_category(sparsum_table *table, int32_t row, sparsum_text name, sparsum_text value,
                            int64_t line, sparsum_error *error);

/* Appends a cell for each field of the line from `first` on that is not empty. */
sparsum_status add_basket(wide_line *line, int32_t first, int32_t row, sparsum_table *table,
                          sparsum_error *error);

/* The defaults, with the caller's options in their place. */
sparsum_status read_options_take(const sparsum_read_options *given, sparsum_read_options *chosen,
                                 sparsum_error *error);

bool is_file_format(const char *name);

/* Each makes a table that is yet to be finished. A NULL format is told from the file. */
sparsum_status read_file(sparsum_context *context, const char *path, const sparsum_read_options *options,
                         sparsum_table **table, sparsum_error *error);
sparsum_status read_10x(sparsum_context *context, const char *folder, const sparsum_read_options *options,
                        sparsum_table **table, sparsum_error *error);

/* Sums of this are 0 just where each cell has its mirror image among the others. */
static inline uint64_t asymmetry(int32_t row, int32_t column)
{
    return random_mix((uint64_t)row << 32 | (uint64_t)column) -
           random_mix((uint64_t)column << 32 | (uint64_t)row);
}

/* Whether the source starts with Matrix Market's banner. */
bool looks_like_mtx(const source *input);
bool looks_like_cxt(const source *input);

#endif
