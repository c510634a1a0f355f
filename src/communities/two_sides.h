/* Whether a table that doesn't say so has two kinds of id, as users and films that are each numbered from 1.
 */
#pragma once

#include "table/table.h"

/* What the table says, or else IDS_DIFFER or IDS_MAY_DIFFER if its shape does. The ranks call it together. */
id_kinds kinds_by_shape(sparsum_context *context, const sparsum_table *table);
