#include "kernels/baseline.h"

sparsum_status model_keep_baseline(sparsum_context *context, sparsum_model *model, const csr *ratings,
                                   sparsum_error *error)
{
    (void)context;
    return model_keep_ratings(model, ratings->values, error);
}
