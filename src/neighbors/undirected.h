#pragma once

#include "table/table.h"

/* The table as a graph's edges, each in both directions with the larger weight. Both axes have the vertices:
 * the rows, and then the columns that are no row. NULL after a failure. */
sparsum_table *table_undirected(sparsum_context *context, sparsum_table *table);
