#include "model/server.h"

#include "base/text.h"

static sparsum_status check_popularity(const server *use)
{
    int32_t signs = 0;
    for (int32_t item = 0; item < use->model->summary.columns; item++)
        signs |= use->column_degrees[item];
    return signs >= 0
               ? SPARSUM_OK
               : fail_at(use->context->error, use->model->name, 0,
                         "the model is damaged: a column has a negative number of entries; fit it again");
}

sparsum_status server_open(sparsum_context *context, const sparsum_model *model, server *use)
{
    *use = (server){.context = context, .model = model, .liked = 1, .host = arena_in(context, ON_HOST)};
    if (model->history.others.exist)
        return fail(context->error, SPARSUM_BAD_ARGUMENT,
                    "this model's history is shared out among the ranks; save it, and load that file");
    const model_kind *kind = kind_of(model);
    if (!kind)
        return fail_at(context->error, model->name, 0,
                       "this version of sparsum cannot use a model of the kind %s; upgrade it",
                       phrase_quoted(text_of(model->summary.kind)).text);
    if (!kind->server)
        return fail_at(context->error, model->name, 0,
                       "%s is for transform, export and neighbors; to predict or recommend, make a model "
                       "with fit, factor or knn",
                       kind->noun);
    use->steps = kind->server;
    return UNTIL_FAILURE(context_status(context), use->steps->open(use), check_popularity(use));
}

void server_close(server *use)
{
    if (use->state && use->steps->close)
        use->steps->close(use);
    arena_release(&use->device);
    arena_release(&use->host);
    use->state = NULL;
}
