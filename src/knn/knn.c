/* sparsum_knn: choose the variant, fit its baseline, and search what is left of the values. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "dist/placement.h"
#include "kernels/biases.h"
#include "knn/knn_model.h"
#include "model/new_rows.h"
#include "runtime/options.h"
#include "table/outliers.h"
#include "table/view.h"

enum { DEFAULT_K = 100, CLASSIC_ONE_IN = 20, THREAD_ENTRIES = 1 << 16 };

/* Chosen on MovieLens and MovieTweetings. The shrinkage is in variances of the residuals, so that it is the
 * same on any scale of ratings. */
static const double BIAS_PENALTIES[2] = {KNN_BIAS_PENALTY, KNN_BIAS_PENALTY};
static const double SHRINK_VARIANCES = 50;
static const float DAMPING = 0.3F;

static const sparsum_knn_options DEFAULTS = {.size = sizeof DEFAULTS, .shrink = -1};

void sparsum_knn_options_init(sparsum_knn_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static sparsum_status choose_settings(const sparsum_knn_options *options, const sparsum_table *table,
                                      knn_model *arrays, sparsum_error *error)
{
    if (options->k < 0 || (unsigned)options->of_rows > SPARSUM_NO || isnan(options->shrink))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "k must be at least 0, of_rows a choice, and shrink a number");
    if (options->classic && options->implicit)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "--classic predicts ratings, and --implicit has none; drop one of them");
    if (table->summary.records == 0)
        return fail_at(error, table->name, 0, "there are no entries to fit");
    if (options->classic && !table->summary.has_values)
        return fail_at(error, table->name, 0,
                       "--classic needs ratings, and there is no value column; drop --classic");
    bool of_rows = options->of_rows == SPARSUM_AUTO ? options->classic : options->of_rows == SPARSUM_YES;
    int32_t vectors = of_rows ? table->summary.rows : table->summary.columns;
    bool rated =
        !options->implicit && table->summary.has_values && table->weighting <= SPARSUM_WEIGHTING_NONE;
    int32_t default_k = options->classic ? (int32_t)larger(vectors / CLASSIC_ONE_IN, 1) : DEFAULT_K;
    *arrays =
        (knn_model){.variant = options->classic ? KNN_CLASSIC
                               : rated          ? KNN_RATINGS
                                                : KNN_IMPLICIT,
                    .of = of_rows ? SPARSUM_ROWS : SPARSUM_COLUMNS,
                    .k = options->k ? options->k : default_k,
                    /* Rounded as the model records it. */
                    .measure = {options->metric,
                                options->center || (options->classic && options->metric != SPARSUM_JACCARD),
                                options->min_overlap, nearest_float(fmax(options->shrink, 0))}};
    arrays->damping = arrays->variant == KNN_RATINGS ? DAMPING : 0;
    return similarity_check(&arrays->measure, error);
}

/* A vector without entries keeps the mean of all. */
static sparsum_status fit_own_means(arena *scratch, knn_model *arrays, sparsum_error *error)
{
    const csr *ratings = &arrays->ratings;
    factor_side *own = &arrays->baseline.sides[arrays->of];
    double *sums = arena_take(scratch, own->count, sizeof *sums, error);
    if (!sums)
        return scratch->status;
    value_statistics values = csr_statistics(scratch->context, ratings);
    arrays->baseline.mean = (float)values.mean;
    arrays->baseline.lowest = values.lowest;
    arrays->baseline.highest = values.highest;
    for (int32_t row = 0; row < ratings->rows; row++)
        for (int64_t at = ratings->offsets[row]; at < ratings->offsets[row + 1]; at++)
            sums[arrays->of == SPARSUM_ROWS ? row : ratings->indices[at]] += ratings->values[at];
    for (int32_t vector = 0; vector < own->count; vector++) {
        int32_t count =
            arrays->of == SPARSUM_ROWS ? csr_row_length(ratings, vector) : arrays->column_degrees[vector];
        own->biases[vector] = count ? nearest_float(sums[vector] / count - arrays->baseline.mean) : 0;
    }
    return SPARSUM_OK;
}

static sparsum_status find_residuals(sparsum_context *context, const sparsum_knn_options *options,
                                     knn_model *arrays, csr *residuals, sparsum_error *error)
{
    const csr *ratings = &arrays->ratings;
    sparsum_status status =
        biases_fit(context, ratings, arrays->column_degrees, BIAS_PENALTIES, &arrays->baseline, error);
    if (status != SPARSUM_OK)
        return status;
#pragma omp parallel for schedule(dynamic, 256)                                                              \
    num_threads(context_threads(context, ratings->entries, THREAD_ENTRIES))
    for (int32_t row = 0; row < ratings->rows; row++)
        for (int64_t at = ratings->offsets[row]; at < ratings->offsets[row + 1]; at++)
            residuals->values[at] =
                nearest_float(ratings->values[at] - knn_baseline(arrays, row, ratings->indices[at]));
    if (options->shrink < 0 && options->metric == SPARSUM_COSINE)
        arrays->measure.shrink =
            knn_shrink_of(knn_stored_shrink(SHRINK_VARIANCES * csr_statistics(context, residuals).variance));
    return SPARSUM_OK;
}

/* The matrix whose vectors are compared. Jaccard looks only at which cells are there. */
static sparsum_status find_compared(arena *scratch, const sparsum_table *table,
                                    const sparsum_knn_options *options, knn_model *arrays, csr *compared,
                                    sparsum_error *error)
{
    csr view = *compared;
    if (arrays->variant == KNN_IMPLICIT && table->weighting != SPARSUM_WEIGHTING_AUTO)
        return SPARSUM_OK;
    compared->values = arena_take(scratch, view.entries, sizeof *view.values, error);
    if (!compared->values)
        return scratch->status;
    if (arrays->variant == KNN_IMPLICIT)
        return weighting_apply(scratch->context, table->name, &view, SPARSUM_WEIGHTING_BINARY,
                               compared->values, error);
    sparsum_status status = find_residuals(scratch->context, options, arrays, compared, error);
    if (options->metric == SPARSUM_JACCARD)
        compared->values = view.values;
    return status;
}

static sparsum_status record_options(const sparsum_table *table, const knn_model *arrays,
                                     sparsum_model *model, sparsum_error *error)
{
    static const char *const VARIANTS[] = {"ratings", "implicit", "classic"};
    static const char *const METRICS[] = {"cosine", "jaccard", "dot"};
    bool binary = arrays->variant == KNN_IMPLICIT && table->weighting == SPARSUM_WEIGHTING_AUTO;
    const property properties[] = {
        {"variant", VARIANTS[arrays->variant]},
        {"of", arrays->of == SPARSUM_ROWS ? "rows" : "columns"},
        {"weighting", weighting_name(binary ? SPARSUM_WEIGHTING_BINARY : table->weighting)},
        {"metric", METRICS[arrays->measure.metric]},
        {"center", arrays->measure.center ? "yes" : "no"}};
    sparsum_status status = SPARSUM_OK;
    for (int index = 0; index < COUNT_OF(properties) && status == SPARSUM_OK; index++)
        status = model_add_property(model, properties[index].name, properties[index].value, error);
    if (status == SPARSUM_OK)
        status = model_add_number(model, "shrink", nearest_float(arrays->measure.shrink), error);
    if (status == SPARSUM_OK)
        status = model_add_count(model, "min_overlap", arrays->measure.min_overlap, error);
    if (status == SPARSUM_OK)
        status = model_add_count(model, "stored_neighbors", arrays->lists.entries, error);
    return status == SPARSUM_OK ? model_add_count(model, "k", arrays->k, error) : status;
}

static sparsum_status store_neighbors(arena *scratch, const csr *compared, knn_model *arrays,
                                      sparsum_model *model, sparsum_error *error)
{
    sparsum_context *context = scratch->context;
    int32_t vectors = csr_size(compared, arrays->of);
    search_request request = {.matrix = compared,
                              .of = arrays->of,
                              .measure = arrays->measure,
                              .k = arrays->k,
                              .queries = vectors,
                              .at_once = vectors};
    neighbor_lists lists = {.memory = arena_in(context, ON_HOST)};
    search *opened;
    sparsum_status status = search_open(context, &request, &opened, error);
    arena_release(scratch);
    if (status == SPARSUM_OK)
        status = search_run(opened, NULL, vectors, &lists, error);
    search_close(opened);
    if (status == SPARSUM_OK)
        status = knn_model_finish(context, model, arrays, &lists, error);
    arena_release(&lists.memory);
    return status;
}

static sparsum_status fit_view(arena *scratch, const sparsum_table *table, const csr *view,
                               const sparsum_knn_options *options, knn_model *arrays, sparsum_model *model,
                               sparsum_error *error)
{
    sparsum_context *context = scratch->context;
    model_set_data(model, table->ids, view);
    sparsum_status status =
        arrays->variant == KNN_IMPLICIT ? SPARSUM_OK : model_keep_ratings(model, view->values, error);
    arrays->ratings = model_ratings(model);
    if (status == SPARSUM_OK)
        status = knn_model_start(model, arrays, error);
    if (status == SPARSUM_OK)
        status = csr_count(context, view, SPARSUM_COLUMNS, arrays->column_degrees, error);
    if (status != SPARSUM_OK)
        return status;
    if (arrays->variant == KNN_CLASSIC) {
        status = fit_own_means(scratch, arrays, error);
        return status == SPARSUM_OK ? knn_model_finish(context, model, arrays, NULL, error) : status;
    }
    csr compared = *view;
    status = find_compared(scratch, table, options, arrays, &compared, error);
    if (status == SPARSUM_OK && arrays->variant == KNN_IMPLICIT && arrays->of == SPARSUM_ROWS)
        status = knn_model_keep_weights(context, model, &compared, error);
    return status == SPARSUM_OK ? store_neighbors(scratch, &compared, arrays, model, error) : status;
}

static sparsum_status fit(arena *scratch, sparsum_table *table, const sparsum_knn_options *options,
                          knn_model *arrays, sparsum_model *model, sparsum_error *error)
{
    sparsum_context *context = scratch->context;
    csr cells = {0};
    const weighting_statistics *learnt = NULL;
    bool implicit = arrays->variant == KNN_IMPLICIT;
    sparsum_status status =
        implicit || options->keep_outliers ? SPARSUM_OK : table_refuse_outliers(context, table, error);
    if (status == SPARSUM_OK)
        status = table_feedback(context, table, implicit ? PURCHASES : RATINGS, &cells, &learnt, error);
    if (status == SPARSUM_OK && cells.entries == 0)
        status = fail_at(error, table->name, 0, "no value is above 0, so there are no entries to fit");
    if (status == SPARSUM_OK)
        status = fit_view(scratch, table, &cells, options, arrays, model, error);
    const weighting_statistics binary = {.weighting = SPARSUM_WEIGHTING_BINARY};
    if (status == SPARSUM_OK)
        status = model_keep_weighting(
            model,
            arrays->variant == KNN_IMPLICIT && table->weighting == SPARSUM_WEIGHTING_AUTO ? &binary : learnt,
            error);
    csr_release(&cells);
    return status;
}

sparsum_status sparsum_knn(sparsum_context *context, sparsum_table *table, const sparsum_knn_options *options,
                           sparsum_model **model, sparsum_error *error)
{
    if (!context || !table || !model)
        return fail_null(error);
    *model = NULL;
    sparsum_knn_options chosen = DEFAULTS;
    knn_model arrays = {0};
    sparsum_status status = options_merge(&chosen, sizeof chosen, options, error);
    if (status == SPARSUM_OK)
        status = choose_settings(&chosen, table, &arrays, error);
    if (status != SPARSUM_OK)
        return status;
    phase before = context_enter(context, PHASE_COMPUTE);
    device_choose_cpu(context); /* until the search chooses */
    arena scratch = arena_in(context, ON_HOST);
    status = model_new("the model", KNN_KIND, model, error);
    if (status == SPARSUM_OK)
        status = fit(&scratch, table, &chosen, &arrays, *model, error);
    if (status == SPARSUM_OK)
        status = record_options(table, &arrays, *model, error);
    arena_release(&scratch);
    context_enter(context, before);
    if (status != SPARSUM_OK) {
        sparsum_model_free(*model);
        *model = NULL;
    }
    return status;
}
