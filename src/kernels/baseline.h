/* What a model of ratings keeps so that `evaluate` can show a baseline beside it. */
#ifndef SPARSUM_KERNELS_BASELINE_H
#define SPARSUM_KERNELS_BASELINE_H

#include "model/model.h"

/* `ratings` is the matrix of the fit, with its values as the user gave them. */
sparsum_status model_keep_baseline(sparsum_context *context, sparsum_model *model, const csr *ratings,
                                   sparsum_error *error);

#endif
