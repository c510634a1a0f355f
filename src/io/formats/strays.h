/* Lines that split into cells without a fault, and yet are no data. They show only once all is read. */
#pragma once

#include "io/schema/layout.h"
#include "table/table.h"

/* A second header, a comment among the cells, or lines that a lone quote has joined. */
sparsum_status refuse_strays(const table_layout *layout, const sparsum_read_options *options,
                             const sparsum_table *table, sparsum_error *error);
