/* sparsum_export: a model's factors as a result, which points into the model. */
#include <string.h>

#include "base/error.h"
#include "dist/placement.h"
#include "factor/factor_model.h"
#include "model/model.h"
#include "model/vectors.h"
#include "nmf/nmf_model.h"
#include "runtime/options.h"

static const sparsum_export_options DEFAULTS = {.size = sizeof DEFAULTS, .of = SPARSUM_COLUMNS};

void sparsum_export_options_init(sparsum_export_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static sparsum_status export_factors(sparsum_context *context, const sparsum_model *model,
                                     const sparsum_export_options *options, sparsum_result **result,
                                     sparsum_error *error)
{
    factor_model arrays;
    sparsum_status status = factor_model_find(model, &arrays, error);
    if (status != SPARSUM_OK)
        return status;
    const factor_side *side = &arrays.factors.sides[options->of];
    return vectors_result(context, model->ids[options->of], side->vectors, arrays.factors.rank,
                          options->biases ? side->biases : NULL, result, error);
}

static sparsum_status export_nmf(sparsum_context *context, const sparsum_model *model,
                                 const sparsum_export_options *options, sparsum_result **result,
                                 sparsum_error *error)
{
    if (options->biases)
        return fail(error, SPARSUM_BAD_ARGUMENT, "an NMF model has no biases; drop --biases");
    nmf_model arrays;
    sparsum_status status = nmf_model_find(model, &arrays, error);
    return status == SPARSUM_OK
               ? vectors_result(context, model->ids[options->of], arrays.factors[options->of], arrays.rank,
                                NULL, result, error)
               : status;
}

sparsum_status sparsum_export(sparsum_context *context, const sparsum_model *model,
                              const sparsum_export_options *options, sparsum_result **result,
                              sparsum_error *error)
{
    if (!context || !model || !result)
        return fail_null(error);
    *result = NULL;
    sparsum_export_options chosen = DEFAULTS;
    sparsum_status status = options_merge(&chosen, sizeof chosen, options, error);
    if (status != SPARSUM_OK)
        return status;
    if ((unsigned)chosen.of > SPARSUM_COLUMNS)
        return fail(error, SPARSUM_BAD_ARGUMENT, "`of` must be SPARSUM_ROWS or SPARSUM_COLUMNS");
    device_choose_cpu(context);
    status = (strcmp(model->summary.kind, NMF_KIND) == 0 ? export_nmf : export_factors)(
        context, model, &chosen, result, error);
    if (status == SPARSUM_OK)
        (*result)->item_column = chosen.of == SPARSUM_COLUMNS ? 0 : -1;
    return status;
}
