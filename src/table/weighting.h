/* Weighting a view's values. Rows are the documents, and columns the terms. */
#ifndef SPARSUM_TABLE_WEIGHTING_H
#define SPARSUM_TABLE_WEIGHTING_H

#include "table/csr.h"

/* Writes the weighted values to `to`, which may be the matrix's own. `name` is for messages. */
sparsum_status weighting_apply(const sparsum_context *context, const char *name, const csr *matrix,
                               sparsum_weighting weighting, float *to, sparsum_error *error);

/* As the command spells it. */
const char *weighting_name(sparsum_weighting weighting);

#endif
