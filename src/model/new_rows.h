/* Rows that a model was not fitted to, in its terms. */
#pragma once

#include "model/model.h"
#include "table/view.h"

/* Adds what a model needs to weight later rows as its own were. */
sparsum_status model_keep_weighting(sparsum_model *model, int32_t columns, const weighting_statistics *learnt,
                                    sparsum_error *error);

typedef struct new_values {
    feedback kind;
    const char *why_not_negative; /* or NULL if the method takes any sign */
    bool as_vectors;              /* by table_vectors, whatever the kind; then */
    sparsum_axis of;              /* the table's columns can be the new rows */
} new_values;

/* The table's rows, merged and weighted as the model's own, with its column numbers and without the columns
 * that it lacks. `any` is whether it has some. Release the cells in any case. */
sparsum_status model_new_rows(sparsum_context *context, const sparsum_model *model, sparsum_table *table,
                              new_values values, csr *cells, bool *any);

/* The same, but it fails if the model knows none of the columns. */
sparsum_status model_rows_to_transform(sparsum_context *context, const sparsum_model *model,
                                       sparsum_table *table, new_values values, csr *cells);

/* For a model that transforms, where no id matches: one side may have genes by their ids and symbols, and the
 * other only by their symbols. Returns how many match so, and sets their `numbers` unless that is NULL. */
int32_t model_match_symbols(const sparsum_model *model, const sparsum_ids *given, sparsum_axis axis,
                            int32_t *numbers, sparsum_error *error);
