/* Rows that a model was not fitted to, in its terms. */
#ifndef SPARSUM_MODEL_NEW_ROWS_H
#define SPARSUM_MODEL_NEW_ROWS_H

#include "model/model.h"
#include "table/table.h"

/* Gives the cells of `table` the model's column numbers, and drops those that it lacks. `any` is whether it
 * has some. */
sparsum_status model_match_columns(sparsum_context *context, const sparsum_model *model,
                                   const sparsum_table *table, csr *cells, bool *any, sparsum_error *error);

/* Adds what a recommender needs to weight later rows as its own were. */
sparsum_status model_keep_weighting(sparsum_model *model, const weighting_statistics *learnt,
                                    sparsum_error *error);

/* The table's rows, merged, matched and weighted as a recommender's own. Release them in any case. */
sparsum_status model_new_rows(sparsum_context *context, const sparsum_model *model, sparsum_table *table,
                              bool implicit, csr *cells, sparsum_error *error);

#endif
