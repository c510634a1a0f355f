/* sparsum_transform: new rows in terms of a model's components. */
#include "base/text.h"
#include "model/kinds.h"
#include "runtime/result.h"

DEFINE_NO_OPTIONS(transform)

sparsum_status sparsum_transform(sparsum_context *context, const sparsum_model *model, sparsum_table *table,
                                 const sparsum_transform_options *options, sparsum_result **result,
                                 sparsum_error *error)
{
    if (!context || !model || !table || !result)
        return fail_null(error);
    *result = NULL;
    call own = call_begin(context, PHASE_COMPUTE, error);
    const model_kind *kind = kind_of(model);
    options_take(&transform_options, options, &(sparsum_transform_options){0}, context->error);
    if (!kind || !kind->transform)
        error_set(context->error, SPARSUM_BAD_DATA, model->name, 0,
                  "this needs a model from `sparsum nmf` or `sparsum embed`, and this one is of the kind %s",
                  phrase_quoted(text_of(model->summary.kind)).text);
    else if (context_ok(context))
        kind->transform(context, model, table, result);
    return result_finish(call_end(own), result);
}
