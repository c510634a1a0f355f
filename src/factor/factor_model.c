#include "factor/factor_model.h"

#include <math.h>

#include "base/text.h"
#include "kernels/baseline.h"

enum {
    SCALE_MEAN,
    SCALE_LOWEST,
    SCALE_HIGHEST,
    SCALE_VALUES,
    BASIC_ARRAYS = 6,
    OBJECTIVE_ARRAYS = 2,
    ARRAYS = 9,
    SAMPLED_ROWS = 1024
};

static const char OBJECTIVE[] = "objective";
static const char VARIANCES[] = "column_variances";
static const char RANGE[] = "rating_range";

static void list_arrays(const sparsum_model *model, factor_model *arrays, float **scale,
                        array_place places[ARRAYS])
{
    factor_side *rows = &arrays->factors.sides[SPARSUM_ROWS];
    factor_side *columns = &arrays->factors.sides[SPARSUM_COLUMNS];
    int32_t rank = arrays->factors.rank;
    rows->count = model->summary.rows;
    columns->count = model->summary.columns;
    places[0] = (array_place){"row_factors", {ELEMENT_F32, rows->count, rank}, &rows->vectors};
    places[1] = (array_place){"column_factors", {ELEMENT_F32, columns->count, rank}, &columns->vectors};
    places[2] = (array_place){"row_biases", {ELEMENT_F32, rows->count, VECTOR}, &rows->biases};
    places[3] = (array_place){"column_biases", {ELEMENT_F32, columns->count, VECTOR}, &columns->biases};
    places[4] = popularity_place(model, &arrays->column_degrees);
    places[5] = (array_place){"scale", {ELEMENT_F32, SCALE_VALUES, VECTOR}, scale};
    factor_objective *objective = &arrays->objective;
    places[6] = (array_place){OBJECTIVE, {ELEMENT_F32, OBJECTIVE_NUMBERS, VECTOR}, &objective->numbers};
    places[7] = (array_place){"row_penalties", {ELEMENT_F32, rank, VECTOR}, &objective->penalties};
    places[8] = (array_place){VARIANCES, {ELEMENT_F32, columns->count, rank}, &objective->variances};
}

sparsum_status factor_model_add(sparsum_model *model, factor_model *arrays, bool variational,
                                sparsum_error *error)
{
    float *scale = NULL;
    array_place places[ARRAYS];
    list_arrays(model, arrays, &scale, places);
    sparsum_status status = model_add_arrays(model, places, ARRAYS - !variational, error);
    if (status == SPARSUM_OK) {
        scale[SCALE_MEAN] = arrays->factors.mean;
        scale[SCALE_LOWEST] = arrays->factors.lowest;
        scale[SCALE_HIGHEST] = arrays->factors.highest;
    }
    return status;
}

sparsum_status factor_model_find(const sparsum_model *model, factor_model *arrays, sparsum_error *error)
{
    if (strcmp(model->summary.kind, FACTOR_KIND) != 0)
        return fail_at(error, model->name, 0,
                       "this needs a model with factors, and this one is of the kind %s",
                       phrase_quoted(text_of(model->summary.kind)).text);
    const named_array *vectors = model_find_array(model, "row_factors");
    int64_t rank = vectors ? vectors->shape.width : 0;
    if (rank < 1 || rank > SPARSUM_MAX_RANK || model->summary.columns == 0)
        return fail_at(
            error, model->name, 0,
            "the model is damaged: it has no columns, or no factors of a rank from 1 to 1,024; fit it again");
    *arrays = (factor_model){.factors.rank = (int32_t)rank};
    float *scale = NULL;
    array_place places[ARRAYS];
    list_arrays(model, arrays, &scale, places);
    int count = model_find_array(model, VARIANCES)   ? ARRAYS
                : model_find_array(model, OBJECTIVE) ? BASIC_ARRAYS + OBJECTIVE_ARRAYS
                                                     : BASIC_ARRAYS;
    sparsum_status status = model_require_arrays(model, places, count, error);
    if (status == SPARSUM_OK) {
        arrays->factors.mean = scale[SCALE_MEAN];
        arrays->factors.lowest = scale[SCALE_LOWEST];
        arrays->factors.highest = scale[SCALE_HIGHEST];
    }
    return status;
}

/* Of what it predicts for the entries of some rows. */
static double range_of_fit(const csr *history, const factors *model)
{
    float lowest = FLT_MAX;
    float highest = -FLT_MAX;
    for (int64_t row = 0; row < history->rows; row += divide_up(history->rows, SAMPLED_ROWS))
        for (int64_t at = history->offsets[row]; at < history->offsets[row + 1]; at++) {
            float predicted = factors_predict(model, (int32_t)row, history->indices[at]);
            lowest = fminf(lowest, predicted);
            highest = fmaxf(highest, predicted);
        }
    return fmax((double)highest - lowest, 0);
}

double factor_model_range(const sparsum_model *model, const factor_model *arrays)
{
    const float *kept = NULL;
    if (model_require_array(model, RANGE, (array_shape){ELEMENT_F32, 1, VECTOR}, &kept, NULL) == SPARSUM_OK)
        return *kept;
    if (arrays->factors.highest < FLT_MAX) /* it clips */
        return (double)arrays->factors.highest - arrays->factors.lowest;
    double range = model_rating_range(model);
    return range >= 0 ? range : range_of_fit(&model->history, &arrays->factors);
}

void factor_model_keep_range(sparsum_model *model, double range, sparsum_error *error)
{
    float *kept = NULL;
    if (model_add_array(model, RANGE, (array_shape){ELEMENT_F32, 1, VECTOR}, &kept, error) == SPARSUM_OK)
        *kept = nearest_float(range);
}
