/* sparsum_fit, for `compare`: it takes the values as they were read, whatever the table's weighting. */
#pragma once

#include "table/table.h"

sparsum_status fit_table(sparsum_context *context, sparsum_table *table, const sparsum_fit_options *given,
                         sparsum_model **model);

/* Fails for a table that cannot be fitted to or added. */
sparsum_status fit_check_table(sparsum_context *context, sparsum_table *table, int64_t earlier_pairs);
