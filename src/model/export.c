/* sparsum_export: a model's factors as a result, which points into the model. */
#include "base/text.h"
#include "dist/placement.h"
#include "model/kinds.h"
#include "model/vectors.h"

#define OPTIONS_TYPE sparsum_export_options
DEFINE_OPTIONS(export,
               {OPTION(of), AXIS_WORDS(SPARSUM_ROWS, SPARSUM_COLUMNS), .initial = SPARSUM_COLUMNS,
                .help = "whose factors; users and items work too (default columns)"},
               {OPTION(biases), OPTION_FLAG, .help = "add a column with each one's bias"})

static sparsum_status list_vectors(sparsum_context *context, const sparsum_model *model,
                                   const sparsum_export_options *options, sparsum_result **result)
{
    const model_kind *kind = kind_of(model);
    model_vectors found;
    if (!kind || !kind->find_vectors)
        return fail_at(context->error, model->name, 0,
                       "this needs a model with factors, and this one is of the kind %s",
                       phrase_quoted(text_of(model->summary.kind)).text);
    if (kind->find_vectors(model, options->of, &found, context->error) != SPARSUM_OK)
        return context_status(context);
    if (options->biases && !found.biases)
        return fail(context->error, SPARSUM_BAD_ARGUMENT, "%s has no biases; drop " OPT(biases), kind->noun);
    if (context->request == REQUEST_CUDA &&
        context->space == ON_HOST) /* or the usage stays that of the fit */
        device_choose_cpu(context);
    if (vectors_result(context, model->ids[options->of], found.vectors, found.rank,
                       options->biases ? found.biases : NULL, result) == SPARSUM_OK)
        (*result)->item_column = options->of == SPARSUM_COLUMNS ? 0 : -1;
    return context_status(context);
}

sparsum_status sparsum_export(sparsum_context *context, const sparsum_model *model,
                              const sparsum_export_options *options, sparsum_result **result,
                              sparsum_error *error)
{
    if (!context || !model || !result)
        return fail_null(error);
    *result = NULL;
    call own = call_begin(context, PHASE_IDLE, error);
    sparsum_export_options chosen;
    if (options_take(&export_options, options, &chosen, context->error) == SPARSUM_OK)
        list_vectors(context, model, &chosen, result);
    return result_finish(call_end(own), result);
}
