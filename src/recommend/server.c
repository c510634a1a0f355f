#include "recommend/server.h"

#include "base/error.h"
#include "base/text.h"
#include "nmf/nmf_model.h"

static sparsum_status check_popularity(const server *use, sparsum_error *error)
{
    bool negative = false;
    for (int32_t item = 0; item < use->model->summary.columns; item++)
        negative |= use->column_degrees[item] < 0;
    return negative ? fail_at(error, use->model->name, 0,
                              "the model is damaged: a column has a negative number of entries; fit it again")
                    : SPARSUM_OK;
}

sparsum_status server_open(sparsum_context *context, const sparsum_model *model, server *use,
                           sparsum_error *error)
{
    static const server_steps *const KINDS[] = {&FACTOR_SERVER, &KNN_SERVER, NULL};
    *use = (server){.context = context, .model = model, .host = arena_in(context, ON_HOST)};
    if (model->history.others.exist)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "this model's history is shared out among the ranks; save it, and load that file");
    for (const server_steps *const *kind = KINDS; *kind; kind++)
        if (strcmp(model->summary.kind, (*kind)->kind) == 0) {
            use->steps = *kind;
            sparsum_status status = use->steps->open(use, error);
            return status == SPARSUM_OK ? check_popularity(use, error) : status;
        }
    if (strcmp(model->summary.kind, NMF_KIND) == 0)
        return fail_at(error, model->name, 0,
                       "an NMF model is for transform, export and neighbors; to predict or recommend, fit "
                       "one with factor or knn");
    return fail_at(error, model->name, 0,
                   "this version of sparsum cannot use a model of the kind %s; upgrade it",
                   phrase_quoted(text_of(model->summary.kind)).text);
}

void server_close(server *use)
{
    if (use->state)
        use->steps->close(use);
    arena_release(&use->device);
    arena_release(&use->host);
    use->state = NULL;
}
