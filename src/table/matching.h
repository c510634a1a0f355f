/* Whether a table that is put to a model speaks of the model's rows and columns, or misses them by mistake.
 */
#pragma once

#include "table/table.h"

typedef enum table_purpose {
    TABLE_OF_PAIRS,   /* both of its axes are meant to be the model's */
    TABLE_OF_NEW_ROWS /* only its columns are */
} table_purpose;

/* Refuses axes that are plainly swapped or shifted by one, and near misses (near_miss.h); unless the context
 * wants exact ids. */
sparsum_status table_check_ids(sparsum_context *context, const sparsum_table *table, table_purpose purpose,
                               sparsum_ids *const known[2]);
