#include "knn/knn_model.h"

#include "base/memory.h"
#include "base/top_list.h"

enum { VARIANT, OF, K, METRIC, CENTER, MIN_OVERLAP, SETTINGS };
enum { MEAN, LOWEST, HIGHEST, DAMPING, SHRINK, NUMBERS };
enum { FITTED_ARRAYS = 3, SETTING_ARRAYS = 2, LIST_ARRAYS = 3 };

static const char NEIGHBORS[] = "neighbors";
static const char WEIGHTS[] = "weights";

static void place_fitted(const sparsum_model *model, knn_model *arrays, array_place *places)
{
    factor_side *rows = &arrays->baseline.sides[SPARSUM_ROWS];
    factor_side *columns = &arrays->baseline.sides[SPARSUM_COLUMNS];
    rows->count = model->summary.rows;
    columns->count = model->summary.columns;
    places[0] = (array_place){"row_biases", {ELEMENT_F32, rows->count, VECTOR}, &rows->biases};
    places[1] = (array_place){"column_biases", {ELEMENT_F32, columns->count, VECTOR}, &columns->biases};
    places[2] = popularity_place(model, &arrays->column_degrees);
}

static void place_settings(int32_t **settings, float **numbers, array_place *places)
{
    places[0] = (array_place){"settings", {ELEMENT_I32, SETTINGS, VECTOR}, settings};
    places[1] = (array_place){"scale", {ELEMENT_F32, NUMBERS, VECTOR}, numbers};
}

static void place_lists(csr *lists, array_place *places)
{
    places[0] =
        (array_place){"neighbor_offsets", {ELEMENT_I64, (int64_t)lists->rows + 1, VECTOR}, &lists->offsets};
    places[1] = (array_place){NEIGHBORS, {ELEMENT_I32, lists->entries, VECTOR}, &lists->indices};
    places[2] = (array_place){"similarities", {ELEMENT_F32, lists->entries, VECTOR}, &lists->values};
}

sparsum_status knn_model_start(sparsum_model *model, knn_model *arrays, sparsum_error *error)
{
    array_place places[FITTED_ARRAYS];
    place_fitted(model, arrays, places);
    return model_add_arrays(model, places, FITTED_ARRAYS, error);
}

sparsum_status knn_model_finish(const sparsum_context *context, sparsum_model *model, knn_model *arrays,
                                const neighbor_lists *lists)
{
    int32_t *settings = NULL;
    float *numbers = NULL;
    array_place places[SETTING_ARRAYS + LIST_ARRAYS];
    place_settings(&settings, &numbers, places);
    int32_t vectors = csr_size(&model->history, arrays->of);
    if (lists)
        arrays->lists = neighbor_lists_shape(lists, vectors, vectors);
    place_lists(&arrays->lists, places + SETTING_ARRAYS);
    int count = SETTING_ARRAYS + (lists ? LIST_ARRAYS : 0);
    if (model_add_arrays(model, places, count, context->error) != SPARSUM_OK)
        return context_status(context);
    const similarity *measure = &arrays->measure;
    const factors *baseline = &arrays->baseline;
    memcpy(settings,
           (int32_t[SETTINGS]){arrays->variant, arrays->of, arrays->k, measure->metric, measure->center,
                               measure->min_overlap},
           SETTINGS * sizeof *settings);
    memcpy(numbers,
           (float[NUMBERS]){baseline->mean, baseline->lowest, baseline->highest, arrays->damping,
                            knn_stored_shrink(measure->shrink)},
           NUMBERS * sizeof *numbers);
    return lists ? neighbor_lists_fill(context, lists, &arrays->lists) : SPARSUM_OK;
}

sparsum_status knn_model_keep_weights(const sparsum_context *context, sparsum_model *model,
                                      const csr *compared)
{
    value_statistics values = csr_statistics(context, compared);
    if (values.lowest == 1 && values.highest == 1)
        return SPARSUM_OK;
    float *weights = NULL;
    array_shape shape = {ELEMENT_F32, compared->entries, VECTOR};
    if (model_add_array(model, WEIGHTS, shape, &weights, context->error) == SPARSUM_OK)
        memcpy(weights, compared->values, (size_t)compared->entries * sizeof *weights);
    return context_status(context);
}

static sparsum_status damaged(const sparsum_model *model, const char *part, sparsum_error *error)
{
    return fail_at(error, model->name, 0, "the model is damaged: its %s make no sense; fit it again", part);
}

static sparsum_status find_lists(const sparsum_context *context, const sparsum_model *model,
                                 knn_model *arrays)
{
    const named_array *neighbors = model_find_array(model, NEIGHBORS);
    int32_t vectors = csr_size(&model->history, arrays->of);
    arrays->lists =
        (csr){.rows = vectors, .columns = vectors, .entries = neighbors ? neighbors->shape.length : 0};
    array_place places[LIST_ARRAYS];
    place_lists(&arrays->lists, places);
    if (model_require_arrays(model, places, LIST_ARRAYS, context->error) != SPARSUM_OK)
        return context_status(context);
    bool valid = csr_is_valid(context, &arrays->lists) &&
                 (arrays->lists.entries == 0 || csr_statistics(context, &arrays->lists).lowest > 0);
    return valid ? SPARSUM_OK : damaged(model, "neighbours", context->error);
}

sparsum_status knn_model_find(const sparsum_context *context, const sparsum_model *model, knn_model *arrays)
{
    *arrays = (knn_model){.ratings = model_ratings(model)};
    int32_t *settings = NULL;
    float *numbers = NULL;
    array_place places[FITTED_ARRAYS + SETTING_ARRAYS];
    place_fitted(model, arrays, places);
    place_settings(&settings, &numbers, places + FITTED_ARRAYS);
    model_require_arrays(model, places, COUNT_OF(places), context->error);
    if (model_find_array(model, WEIGHTS))
        model_require_array(model, WEIGHTS, (array_shape){ELEMENT_F32, model->summary.entries, VECTOR},
                            &arrays->weights, context->error);
    if (!context_ok(context))
        return context_status(context);
    arrays->variant = (knn_variant)settings[VARIANT];
    arrays->of = (sparsum_axis)settings[OF];
    arrays->k = settings[K];
    arrays->measure = (similarity){(sparsum_metric)settings[METRIC], settings[CENTER] != 0,
                                   settings[MIN_OVERLAP], fmax(numbers[SHRINK], 0)};
    arrays->damping = numbers[DAMPING];
    arrays->baseline.mean = numbers[MEAN];
    arrays->baseline.lowest = numbers[LOWEST];
    arrays->baseline.highest = numbers[HIGHEST];
    if ((unsigned)arrays->variant >= KNN_VARIANTS || (unsigned)arrays->of > SPARSUM_COLUMNS ||
        arrays->k < 1 || arrays->damping < 0 || similarity_check(&arrays->measure, NULL) != SPARSUM_OK ||
        (arrays->variant == KNN_IMPLICIT) != (arrays->ratings.values == NULL) || model->summary.entries == 0)
        return damaged(model, "settings", context->error);
    arrays->measure.shrink = knn_shrink_of(numbers[SHRINK]);
    return arrays->variant == KNN_CLASSIC ? SPARSUM_OK : find_lists(context, model, arrays);
}
