/* sparsum_model_forget_users: a factor model that has only what serves new users. */
#include "base/memory.h"
#include "factor/factor_model.h"
#include "model/model.h"

/* Named one by one, so that no array that a later version adds can carry a user along. */
static const char *const OF_ITEMS[] = {
    "column_factors", "column_biases",    "column_entries",    "scale",   "objective",
    "row_penalties",  "column_variances", "weighting_numbers", "rarities"};

static void set_no_users(const sparsum_model *model, sparsum_model *copy, sparsum_error *error)
{
    sparsum_ids *ids[2] = {NULL, model->ids[SPARSUM_COLUMNS]};
    csr history = {.columns = model->summary.columns,
                   .offsets = memory_new(1, sizeof(int64_t), error),
                   .indices = memory_new(0, sizeof(int32_t), error)};
    if (ids_new(&ids[SPARSUM_ROWS], error) == SPARSUM_OK)
        model_set_data(copy, ids, &history);
    ids_free(ids[SPARSUM_ROWS]);
    csr_release(&history);
}

static void copy_contents(const sparsum_model *model, const factor_model *arrays, sparsum_model *copy,
                          sparsum_error *error)
{
    set_no_users(model, copy, error);
    float *none = NULL;
    const array_place rows[] = {{"row_factors", {ELEMENT_F32, 0, arrays->factors.rank}, &none},
                                {"row_biases", {ELEMENT_F32, 0, VECTOR}, &none}};
    model_add_arrays(copy, rows, COUNT_OF(rows), error);
    for (int index = 0; index < COUNT_OF(OF_ITEMS); index++)
        if (model_find_array(model, OF_ITEMS[index]))
            model_share_array(copy, model_find_array(model, OF_ITEMS[index]), error);
    for (int32_t index = 0; index < model->property_count; index++)
        model_add_property(copy, model->properties[index].name, model->properties[index].value, error);
    if (!factor_model_is_implicit(arrays))
        factor_model_keep_range(copy, factor_model_range(model, arrays), error);
    if (!sparsum_model_property(model, "users"))
        model_add_property(copy, "users", "forgotten", error);
}

sparsum_status sparsum_model_forget_users(sparsum_context *context, const sparsum_model *model,
                                          sparsum_model **without_users, sparsum_error *error)
{
    if (!context || !model || !without_users)
        return fail_null(error);
    call own = call_begin(context, PHASE_IDLE, error);
    factor_model arrays;
    factor_model_find(model, &arrays, context->error);
    if (model_new(model->name, FACTOR_KIND, without_users, context->error) == SPARSUM_OK)
        copy_contents(model, &arrays, *without_users, context->error);
    return model_finish(call_end(own), without_users);
}
