/* From a table to the values that are fitted. */
#ifndef SPARSUM_NMF_VALUES_H
#define SPARSUM_NMF_VALUES_H

#include "nmf/nmf_model.h"
#include "table/table.h"

/* The cells with repeats added up, and not yet weighted. Refuses a negative one. Release them in any case. */
sparsum_status nmf_cells(sparsum_context *context, sparsum_table *table, sparsum_weighting weighting,
                         csr *cells, sparsum_error *error);

/* Weights the values as the model says, and divides them by 2^exponent, which keeps their squares
 * within float32. With `learning`, the model gets its statistics from these cells first. */
sparsum_status nmf_weigh(sparsum_context *context, const char *name, csr *cells, const nmf_model *model,
                         bool learning, int32_t *exponent, sparsum_error *error);

#endif
