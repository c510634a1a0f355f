/* Whether a table that doesn't say so has two kinds of id, as users and films that are each numbered from 1.
 */
#pragma once

#include "table/table.h"

/* The ranks call it together. False after a failure. */
bool shape_has_two_sides(sparsum_context *context, const sparsum_table *table);
