#include "kernels/baseline.h"

#include <math.h>

#include "kernels/biases.h"

enum { MEAN, LOWEST, HIGHEST, SCALE_VALUES, ARRAYS = 3, ASIDE_ENTRIES = 1 << 19 };

/* Those of Koren (2008) as the Surprise library sets them, so that the row compares with published ones. */
static const double PENALTIES[2] = {[SPARSUM_ROWS] = 15, [SPARSUM_COLUMNS] = 10};

static const char SCALE[] = "baseline.scale";

static void list_arrays(const sparsum_model *model, factors *baseline, float **scale,
                        array_place places[ARRAYS])
{
    *baseline = (factors){.sides = {{.count = model->summary.rows}, {.count = model->summary.columns}}};
    factor_side *rows = &baseline->sides[SPARSUM_ROWS];
    factor_side *columns = &baseline->sides[SPARSUM_COLUMNS];
    places[0] = (array_place){"baseline.row_biases", {ELEMENT_F32, rows->count, VECTOR}, &rows->biases};
    places[1] =
        (array_place){"baseline.column_biases", {ELEMENT_F32, columns->count, VECTOR}, &columns->biases};
    places[2] = (array_place){SCALE, {ELEMENT_F32, SCALE_VALUES, VECTOR}, scale};
}

static sparsum_status fill_arrays(sparsum_context *context, baseline_fit *fit)
{
    sparsum_status status = biases_fit(context, fit->ratings, fit->degrees, PENALTIES, &fit->baseline);
    fit->scale[MEAN] = fit->baseline.mean;
    fit->scale[LOWEST] = fit->baseline.lowest;
    fit->scale[HIGHEST] = fit->baseline.highest;
    return status;
}

static void fill_aside(void *data)
{
    baseline_fit *fit = data;
    fill_arrays(&fit->context, fit);
}

sparsum_status baseline_begin(sparsum_context *context, sparsum_model *model, const csr *ratings,
                              baseline_fit *fit)
{
    array_place places[ARRAYS];
    list_arrays(model, &fit->baseline, &fit->scale, places);
    array_place popularity = popularity_place(model, &fit->degrees);
    model_require_arrays(model, &popularity, 1, context->error);
    if (model_add_arrays(model, places, ARRAYS, context->error) != SPARSUM_OK)
        return context_status(context);
    fit->ratings = ratings;
    /* Some cores stay free for the thread that feeds the GPU. Ranks must add up their sums together. */
    context_beside(context, context->threads * 3 / 4, &fit->context);
    fit->aside = context->space == ON_GPU && ratings->entries >= ASIDE_ENTRIES && !ratings->others.exist &&
                 context->threads > 1;
    return fit->aside ? SPARSUM_OK : fill_arrays(context, fit);
}

void baseline_proceed(baseline_fit *fit)
{
    if (fit->aside && !fit->started)
        background_start(&fit->thread, true, fill_aside, fit);
    fit->started = true;
}

sparsum_status baseline_end(sparsum_context *context, baseline_fit *fit)
{
    if (!fit->aside)
        return context_status(context);
    if (!context_ok(context))
        sparsum_context_cancel(&fit->context);
    else
        baseline_proceed(fit);
    background_wait(&fit->thread);
    return error_pass_on(context->error, fit->context.error, NULL, 0);
}

/* It counts the columns' entries anew: the sums of the fit would overflow if a file understated them. */
static void fit_in(arena *memory, const csr *ratings, factors *baseline)
{
    for (int axis = 0; axis < 2; axis++)
        baseline->sides[axis].biases = arena_take(memory, baseline->sides[axis].count, sizeof(float));
    int32_t *degrees = arena_take(memory, ratings->columns, sizeof *degrees);
    if (csr_count(memory->context, ratings, SPARSUM_COLUMNS, degrees) == SPARSUM_OK)
        biases_fit(memory->context, ratings, degrees, PENALTIES, baseline);
}

sparsum_status model_find_baseline(arena *memory, const sparsum_model *model, factors *baseline)
{
    float *scale = NULL;
    array_place places[ARRAYS];
    list_arrays(model, baseline, &scale, places);
    csr ratings = model_ratings(model);
    if (!model_find_array(model, SCALE)) {
        if (ratings.values && ratings.entries > 0)
            fit_in(memory, &ratings, baseline);
    } else if (model_require_arrays(model, places, ARRAYS, memory->context->error) == SPARSUM_OK) {
        baseline->mean = scale[MEAN];
        baseline->lowest = scale[LOWEST];
        baseline->highest = scale[HIGHEST];
    }
    for (int axis = 0; axis < 2; axis++)
        baseline->sides[axis].vectors = baseline->sides[axis].biases; /* rank 0 reads none */
    return context_status(memory->context);
}

double model_rating_range(const sparsum_model *model)
{
    const float *values = NULL;
    int64_t count = SCALE_VALUES; /* whose mean lies between the other two */
    if (model_require_array(model, SCALE, (array_shape){ELEMENT_F32, count, VECTOR}, &values, NULL) !=
        SPARSUM_OK) {
        csr ratings = model_ratings(model);
        values = ratings.values;
        count = values ? ratings.entries : 0;
    }
    float lowest = FLT_MAX;
    float highest = -FLT_MAX;
    for (int64_t at = 0; at < count; at++) {
        lowest = fminf(lowest, values[at]);
        highest = fmaxf(highest, values[at]);
    }
    return count > 0 ? (double)highest - lowest : -1;
}
