/* sparsum_components: each component's top columns, as one batch. */
#include "base/memory.h"
#include "base/top_list.h"
#include "nmf/nmf_model.h"
#include "runtime/result.h"

#define OPTIONS_TYPE sparsum_components_options
DEFINE_OPTIONS(components,
               {OPTION(top), INTEGER_FROM(1), 10, .help = "columns to print for each component (default 10)"},
               {OPTION(names), OPTION_FLAG, .initial = true})

typedef struct top_column {
    int32_t component, rank, column;
    float weight, recurrence;
} top_column;

typedef struct lister {
    top_column *rows;
    int64_t count;
} lister;

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    lister *job = state;
    *rows = job->count;
    job->count = 0;
    result->fraction = 1;
    return SPARSUM_OK;
}

static void release(void *state)
{
    lister *job = state;
    memory_free(job->rows);
}

static sparsum_status list_columns(sparsum_context *context, const nmf_model *arrays, int32_t columns,
                                   int32_t top, lister *job)
{
    enum { THREAD_WEIGHTS = 1 << 18 };
    int32_t length = (int32_t)larger(smaller(top, columns), 1);
    int64_t places = (int64_t)arrays->rank * length;
    uint64_t *lists = memory_new(places, sizeof *lists, context->error);
    job->rows = memory_new(places, sizeof *job->rows, context->error);
    int32_t rank = lists && job->rows ? arrays->rank : 0;
    PARALLEL_FOR(context_threads(context, (int64_t)rank * columns, THREAD_WEIGHTS))
    for (int32_t component = 0; component < rank; component++) {
        uint64_t *list = lists + (int64_t)component * length;
        for (int32_t column = 0; column < columns; column++) {
            float weight = arrays->factors[SPARSUM_COLUMNS][(int64_t)column * rank + component];
            if (weight > 0)
                top_offer(list, length, top_key(weight, column));
        }
        top_sort(list, length);
    }
    for (int32_t component = 0; component < rank; component++) {
        const uint64_t *list = lists + (int64_t)component * length;
        for (int32_t place = 0; place < length && list[place]; place++)
            job->rows[job->count++] = (top_column){component + 1, place + 1, top_index(list[place]),
                                                   top_score(list[place]), arrays->recurrence[component]};
    }
    memory_free(lists);
    return context_status(context);
}

static sparsum_status list_components(sparsum_context *context, const sparsum_model *model,
                                      const nmf_model *arrays, const sparsum_components_options *options,
                                      sparsum_result **result)
{
    lister *job = result_new(context, next, release, sizeof *job, result);
    if (!job || list_columns(context, arrays, model->summary.columns, options->top, job) != SPARSUM_OK)
        return context_status(context);
    const int64_t stride = sizeof(top_column) / 4;
    const sparsum_column columns[] = {
        {"component", SPARSUM_INT32, NULL, &job->rows->component, stride},
        {"rank", SPARSUM_INT32, NULL, &job->rows->rank, stride},
        {"id", SPARSUM_ID, model->ids[SPARSUM_COLUMNS], &job->rows->column, stride},
        {"weight", SPARSUM_FLOAT32, NULL, &job->rows->weight, stride},
        {"recurrence", SPARSUM_FLOAT32, NULL, &job->rows->recurrence, stride}};
    (*result)->item_column = 2;
    return UNTIL_FAILURE(result_add_columns(*result, columns, 4 + (arrays->recurrence[0] >= 0)),
                         options->names ? sparsum_result_add_symbols(*result, context->error) : SPARSUM_OK);
}

sparsum_status sparsum_components(sparsum_context *context, const sparsum_model *model,
                                  const sparsum_components_options *options, sparsum_result **result,
                                  sparsum_error *error)
{
    if (!context || !model || !result)
        return fail_null(error);
    *result = NULL;
    call own = call_begin(context, PHASE_IDLE, error);
    sparsum_components_options chosen;
    nmf_model arrays;
    UNTIL_FAILURE(options_take(&components_options, options, &chosen, context->error),
                  nmf_model_find(model, &arrays, context->error),
                  list_components(context, model, &arrays, &chosen, result));
    return result_finish(call_end(own), result);
}
