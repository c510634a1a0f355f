/* sparsum_nmf, for cells that are at hand. */
#pragma once

#include "nmf/nmf_model.h"
#include "runtime/option_table.h"
#include "table/weighting.h"

/* The cells have the table's shape. Free the model in any case; `arrays` are its own. */
sparsum_status nmf_of_cells(sparsum_context *context, const sparsum_table *table, const csr *cells,
                            const weighting_statistics *weighting, const sparsum_nmf_options *options,
                            sparsum_model **model, nmf_model *arrays);

extern const option_table nmf_options;
