/* The readers, one for each format. Each fills the table's ids, records, format and layout. */
#ifndef SPARSUM_IO_READERS_H
#define SPARSUM_IO_READERS_H

#include "io/source.h"
#include "table/table.h"

sparsum_status read_table(source *input, const sparsum_read_options *options, sparsum_table *table,
                          sparsum_error *error);

sparsum_status read_dense(source *input, const sparsum_read_options *options, sparsum_table *table,
                          sparsum_error *error);

/* Whether the source starts with Matrix Market's banner. */
bool looks_like_mtx(const source *input);
sparsum_status read_mtx(source *input, const sparsum_read_options *options, sparsum_table *table,
                        sparsum_error *error);

#endif
