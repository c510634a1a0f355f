/* sparsum_model_forget_users: a factor model that has only what serves new users. */
#include "base/error.h"
#include "base/memory.h"
#include "factor/factor_model.h"
#include "model/model.h"

/* Named one by one, so that no array that a later version adds can carry a user along. */
static const char *const OF_ITEMS[] = {
    "column_factors", "column_biases",    "column_entries",    "scale",   "objective",
    "row_penalties",  "column_variances", "weighting_numbers", "rarities"};

static sparsum_status set_no_users(const sparsum_model *model, sparsum_model *copy, sparsum_error *error)
{
    sparsum_ids *ids[2] = {NULL, model->ids[SPARSUM_COLUMNS]};
    csr history = {.columns = model->summary.columns,
                   .offsets = memory_new(1, sizeof(int64_t), error),
                   .indices = memory_new(0, sizeof(int32_t), error)};
    sparsum_status status =
        history.offsets && history.indices ? ids_new(&ids[SPARSUM_ROWS], error) : SPARSUM_NO_MEMORY;
    if (status == SPARSUM_OK)
        model_set_data(copy, ids, &history);
    ids_free(ids[SPARSUM_ROWS]);
    csr_release(&history);
    return status;
}

static sparsum_status copy_contents(const sparsum_model *model, const factor_model *arrays,
                                    sparsum_model *copy, sparsum_error *error)
{
    float *none = NULL;
    const array_place rows[] = {{"row_factors", {ELEMENT_F32, 0, arrays->factors.rank}, &none},
                                {"row_biases", {ELEMENT_F32, 0, VECTOR}, &none}};
    sparsum_status status = model_add_arrays(copy, rows, COUNT_OF(rows), error);
    for (int index = 0; index < COUNT_OF(OF_ITEMS) && status == SPARSUM_OK; index++) {
        const named_array *array = model_find_array(model, OF_ITEMS[index]);
        status = array ? model_share_array(copy, array, error) : SPARSUM_OK;
    }
    for (int32_t index = 0; index < model->property_count && status == SPARSUM_OK; index++)
        status =
            model_add_property(copy, model->properties[index].name, model->properties[index].value, error);
    if (status == SPARSUM_OK && !factor_model_is_implicit(arrays))
        status = factor_model_keep_range(copy, factor_model_range(model, arrays), error);
    return status == SPARSUM_OK && !sparsum_model_property(copy, "users")
               ? model_add_property(copy, "users", "forgotten", error)
               : status;
}

sparsum_status sparsum_model_forget_users(sparsum_context *context, const sparsum_model *model,
                                          sparsum_model **without_users, sparsum_error *error)
{
    if (!context || !model || !without_users)
        return fail_null(error);
    *without_users = NULL;
    factor_model arrays;
    sparsum_status status = factor_model_find(model, &arrays, error);
    if (status != SPARSUM_OK)
        return status;
    sparsum_model *copy = NULL;
    status = model_new(model->name, FACTOR_KIND, &copy, error);
    if (status == SPARSUM_OK)
        status = set_no_users(model, copy, error);
    if (status == SPARSUM_OK)
        status = copy_contents(model, &arrays, copy, error);
    if (status == SPARSUM_OK)
        *without_users = copy;
    else
        sparsum_model_free(copy);
    return status;
}
