/* sparsum_model_forget_users: a model that has only what serves new users. */
#include "base/memory.h"
#include "base/text.h"
#include "model/kinds.h"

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

static void copy_contents(const sparsum_model *model, const model_kind *kind, sparsum_model *copy,
                          sparsum_error *error)
{
    set_no_users(model, copy, error);
    for (const char *const *name = kind->of_items; *name; name++)
        if (model_find_array(model, *name))
            model_share_array(copy, model_find_array(model, *name), error);
    if (kind->forget_users)
        kind->forget_users(model, copy, error);
    for (int32_t index = 0; index < model->property_count; index++)
        model_add_property(copy, model->properties[index].name, model->properties[index].value, error);
    if (!sparsum_model_property(model, "users"))
        model_add_property(copy, "users", "forgotten", error);
}

sparsum_status sparsum_model_forget_users(sparsum_context *context, const sparsum_model *model,
                                          sparsum_model **without_users, sparsum_error *error)
{
    if (!context || !model || !without_users)
        return fail_null(error);
    call own = call_begin(context, PHASE_IDLE, error);
    const model_kind *kind = kind_of(model);
    *without_users = NULL;
    if (!kind || !kind->of_items)
        error_set(context->error, SPARSUM_BAD_DATA, model->name, 0,
                  "this needs a model from fit or one with factors, and this one is of the kind %s",
                  phrase_quoted(text_of(model->summary.kind)).text);
    else if (model_new(model->name, kind->name, without_users, context->error) == SPARSUM_OK)
        copy_contents(model, kind, *without_users, context->error);
    return model_finish(call_end(own), without_users);
}
