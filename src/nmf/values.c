#include "nmf/values.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "table/sharing.h"
#include "table/view.h"
#include "table/weighting.h"

enum { PLAIN_EXPONENT = 16 };

sparsum_status nmf_cells(sparsum_context *context, sparsum_table *table, sparsum_weighting weighting,
                         csr *cells, sparsum_error *error)
{
    *cells = (csr){0};
    sparsum_status status = table_require_share(context, table, error);
    if (status == SPARSUM_OK && weighting != SPARSUM_WEIGHTING_BINARY)
        status = table_refuse_negative(context, table,
                                       "NMF needs values from 0 up; `sparsum factor` takes any", error);
    if (status == SPARSUM_OK)
        status = view_build(context, table, table->repeats ? table->repeats : SPARSUM_REPEATS_SUM,
                            &(weighting_statistics){0}, cells, error);
    if (status == SPARSUM_OK)
        status = csr_settle(context, cells, error);
    if (status == SPARSUM_OK)
        status = table_visit(context, table, NULL, error);
    if (status == SPARSUM_OK)
        table_note_entries(table, csr_all_entries(cells));
    return status;
}

/* The values may be the table's own, so changed ones go to a new array. */
static sparsum_status replace_values(sparsum_context *context, const char *name, csr *cells,
                                     const weighting_statistics *learnt, int exponent, sparsum_error *error)
{
    float *values = memory_new(cells->entries, sizeof *values, error);
    sparsum_status status = !values  ? SPARSUM_NO_MEMORY
                            : learnt ? weighting_use(context, name, cells, learnt, values, error)
                                     : SPARSUM_OK;
    for (int64_t at = 0; !learnt && values && at < cells->entries; at++)
        values[at] = nearest_float(ldexp(cells->values[at], -exponent));
    memory_free(cells->values);
    cells->values = values;
    return status;
}

static sparsum_status weigh(sparsum_context *context, const char *name, csr *cells, const nmf_model *model,
                            bool learning, sparsum_error *error)
{
    weighting_statistics learnt = {(sparsum_weighting)model->settings[SETTING_WEIGHTING], NULL, 0};
    sparsum_status status = learning ? weighting_learn(context, name, cells, &learnt, error) : SPARSUM_OK;
    if (learning)
        model->numbers[NUMBER_MEAN_LENGTH] = nearest_float(learnt.mean_length);
    for (int32_t column = 0; learnt.rarities && column < cells->columns; column++)
        model->rarities[column] = (float)learnt.rarities[column];
    if (status == SPARSUM_OK)
        status = memory_reserve(&learnt.rarities, cells->columns, sizeof(double), error);
    for (int32_t column = 0; status == SPARSUM_OK && column < cells->columns; column++)
        learnt.rarities[column] = model->rarities[column];
    learnt.mean_length = model->numbers[NUMBER_MEAN_LENGTH];
    if (status == SPARSUM_OK)
        status = replace_values(context, name, cells, &learnt, 0, error);
    memory_free(learnt.rarities);
    return status;
}

sparsum_status nmf_weigh(sparsum_context *context, const char *name, csr *cells, const nmf_model *model,
                         bool learning, int32_t *exponent, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    if (model->settings[SETTING_WEIGHTING] > SPARSUM_WEIGHTING_NONE)
        status = weigh(context, name, cells, model, learning, error);
    value_statistics values = {0};
    if (status == SPARSUM_OK && csr_all_entries(cells) > 0)
        status = csr_all_statistics(context, cells, &values, error);
    float highest = status == SPARSUM_OK ? values.highest : 0;
    if (status == SPARSUM_OK && learning && highest == 0)
        return fail_at(error, name, 0, "every value is 0, so there is nothing to factorize");
    *exponent = highest > 0 && abs(ilogbf(highest)) > PLAIN_EXPONENT ? ilogbf(highest) : 0;
    return *exponent ? replace_values(context, name, cells, NULL, *exponent, error) : status;
}
