/* sparsum_components: each component's top columns, as one batch. */
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "nmf/nmf_model.h"
#include "runtime/options.h"
#include "runtime/result.h"

static const sparsum_components_options DEFAULTS = {.size = sizeof DEFAULTS, .top = 10, .names = true};

void sparsum_components_options_init(sparsum_components_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

typedef struct top_column {
    int32_t component, rank, column;
    float weight, recurrence;
} top_column;

typedef struct lister {
    top_column *rows;
    sparsum_text *names;
    int64_t count;
} lister;

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows, sparsum_error *error)
{
    (void)error;
    lister *job = state;
    *rows = job->count;
    job->count = 0;
    result->fraction = 1;
    return SPARSUM_OK;
}

static void destroy(void *state)
{
    lister *job = state;
    memory_free(job->rows);
    memory_free(job->names);
    memory_free(job);
}

static int compare_weights(const void *first, const void *second)
{
    const top_column *a = first;
    const top_column *b = second;
    return a->weight != b->weight ? (a->weight < b->weight) - (a->weight > b->weight) : a->column - b->column;
}

static sparsum_status list_columns(const nmf_model *arrays, int32_t columns, int32_t top, lister *job,
                                   sparsum_error *error)
{
    for (int32_t component = 0; component < arrays->rank; component++) {
        sparsum_status status = memory_reserve(&job->rows, job->count + columns, sizeof *job->rows, error);
        if (status != SPARSUM_OK)
            return status;
        top_column *own = job->rows + job->count;
        size_t count = 0;
        for (int32_t column = 0; column < columns; column++) {
            float weight = arrays->factors[SPARSUM_COLUMNS][(int64_t)column * arrays->rank + component];
            if (weight > 0)
                own[count++] = (top_column){component + 1, 0, column, weight, arrays->recurrence[component]};
        }
        qsort(own, count, sizeof *own, compare_weights);
        for (int32_t place = 0; place < smaller(top, (int64_t)count); place++, job->count++)
            own[place].rank = place + 1;
    }
    return SPARSUM_OK;
}

static sparsum_status name_columns(const named_array *symbols, int32_t columns, lister *job,
                                   sparsum_error *error)
{
    sparsum_text *all = memory_new(columns, sizeof *all, error);
    job->names = all ? memory_new(job->count, sizeof *job->names, error) : NULL;
    const char *at = symbols->data;
    const char *end = at + shape_bytes(symbols->shape);
    for (int32_t column = 0; all && column < columns; column++) {
        all[column] = (sparsum_text){at, strnlen(at, (size_t)(end - at))};
        at += smaller((int64_t)all[column].length + 1, end - at);
    }
    for (int64_t row = 0; job->names && row < job->count; row++)
        job->names[row] = all[job->rows[row].column];
    memory_free(all);
    return job->names ? SPARSUM_OK : SPARSUM_NO_MEMORY;
}

sparsum_status sparsum_components(sparsum_context *context, const sparsum_model *model,
                                  const sparsum_components_options *options, sparsum_result **result,
                                  sparsum_error *error)
{
    if (!context || !model || !result)
        return fail_null(error);
    *result = NULL;
    sparsum_components_options chosen = DEFAULTS;
    nmf_model arrays;
    sparsum_status status = options_merge(&chosen, sizeof chosen, options, error);
    if (status == SPARSUM_OK)
        status = nmf_model_find(model, &arrays, error);
    if (status != SPARSUM_OK)
        return status;
    if (chosen.top < 1)
        return fail(error, SPARSUM_BAD_ARGUMENT, "top must be at least 1");
    lister *job = memory_new(1, sizeof *job, error);
    status =
        job ? result_new(context, (result_producer){next, destroy, job}, result, error) : SPARSUM_NO_MEMORY;
    if (status == SPARSUM_OK)
        status = list_columns(&arrays, model->summary.columns, chosen.top, job, error);
    const named_array *symbols = chosen.names ? model_find_array(model, "column_names") : NULL;
    if (status == SPARSUM_OK && symbols)
        status = name_columns(symbols, model->summary.columns, job, error);
    if (status != SPARSUM_OK)
        return result_finish(status, result);
    const int64_t stride = sizeof(top_column) / 4;
    const sparsum_column columns[] = {
        {"component", SPARSUM_INT32, NULL, &job->rows->component, stride},
        {"rank", SPARSUM_INT32, NULL, &job->rows->rank, stride},
        {"id", SPARSUM_ID, model->ids[SPARSUM_COLUMNS], &job->rows->column, stride},
        {"weight", SPARSUM_FLOAT32, NULL, &job->rows->weight, stride},
        {"recurrence", SPARSUM_FLOAT32, NULL, &job->rows->recurrence, stride}};
    (*result)->item_column = 2;
    status = result_add_columns(*result, columns, 4 + (arrays.recurrence[0] >= 0), error);
    if (status == SPARSUM_OK && symbols)
        status = result_add_columns(*result, &(sparsum_column){"name", SPARSUM_TEXT, NULL, job->names, 1}, 1,
                                    error);
    return result_finish(status, result);
}
