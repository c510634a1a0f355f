/* sparsum_knn: choose the variant, fit its baseline, and search what is left of the values. */

#include "dist/placement.h"
#include "kernels/biases.h"
#include "knn/knn_model.h"
#include "model/new_rows.h"
#include "table/outliers.h"

enum { DEFAULT_K = 100, CLASSIC_ONE_IN = 20, THREAD_ENTRIES = 1 << 16 };

/* Chosen on MovieLens and MovieTweetings. The shrinkage is in variances of the residuals, so that it is the
 * same on any scale of ratings. */
static const double BIAS_PENALTIES[2] = {KNN_BIAS_PENALTY, KNN_BIAS_PENALTY};
static const double SHRINK_VARIANCES = 50;
static const float DAMPING = 0.3F;

static const weighting_statistics BINARY = {.weighting = SPARSUM_WEIGHTING_BINARY};

#define OPTIONS_TYPE sparsum_knn_options
DEFINE_OPTIONS(knn,
               {OPTION_NAMED("of", of_rows), AXIS_WORDS(SPARSUM_YES, SPARSUM_NO),
                .help = "compare users or items (default columns; rows with --classic)"},
               {OPTION_NAMED("neighbors", k), INTEGER_FROM(1), .letter = 'k', .keyword = "k", .unsaved = true,
                .help = "neighbours for each (default 100; 5% with --classic)"},
               {OPTION(implicit), OPTION_FLAG, .unsaved = true,
                .help = "the data are clicks or purchases, not ratings"},
               {OPTION(classic), OPTION_FLAG, .unsaved = true,
                .help = "the textbook formula, around each user's mean"},
               KEEP_OUTLIERS_OPTION, {OPTION(metric), WORDS(SIMILARITY_WORDS), .help = "(default cosine)"},
               SIMILARITY_OPTIONS(-1, ": from the data for ratings, else 0"))

static sparsum_status choose_settings(const sparsum_knn_options *options, const sparsum_table *table,
                                      knn_model *arrays, sparsum_error *error)
{
    if (options->classic && options->implicit)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    OPT(classic) " predicts ratings, and " OPT(implicit) " has none; drop one of them");
    if (table->summary.records == 0)
        return fail_at(error, table->name, 0, "there are no entries to fit");
    if (options->classic && !table->summary.has_values)
        return fail_at(error, table->name, 0,
                       OPT(classic) " needs ratings, and there is no value column; drop " OPT(classic));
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
static void fit_own_means(arena *scratch, knn_model *arrays)
{
    const csr *ratings = &arrays->ratings;
    factor_side *own = &arrays->baseline.sides[arrays->of];
    double *sums = arena_take(scratch, own->count, sizeof *sums);
    if (!sums)
        return;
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
}

static void find_residuals(sparsum_context *context, const sparsum_knn_options *options, knn_model *arrays,
                           csr *residuals)
{
    const csr *ratings = &arrays->ratings;
    if (biases_fit(context, ratings, arrays->column_degrees, BIAS_PENALTIES, &arrays->baseline) != SPARSUM_OK)
        return;
    PARALLEL_FOR(context_threads(context, ratings->entries, THREAD_ENTRIES), schedule(dynamic, 256))
    for (int32_t row = 0; row < ratings->rows; row++)
        for (int64_t at = ratings->offsets[row]; at < ratings->offsets[row + 1]; at++)
            residuals->values[at] =
                nearest_float(ratings->values[at] - knn_baseline(arrays, row, ratings->indices[at]));
    if (options->shrink < 0 && options->metric == SPARSUM_COSINE)
        arrays->measure.shrink =
            knn_shrink_of(knn_stored_shrink(SHRINK_VARIANCES * csr_statistics(context, residuals).variance));
}

/* An implicit model makes every value 1, unless the table has a weighting of its own. */
static bool is_binary(const sparsum_table *table, const knn_model *arrays)
{
    return arrays->variant == KNN_IMPLICIT && table->weighting == SPARSUM_WEIGHTING_AUTO;
}

/* The matrix whose vectors are compared. Jaccard looks only at which cells are there. */
static csr find_compared(arena *scratch, const sparsum_table *table, const csr *view,
                         const sparsum_knn_options *options, knn_model *arrays)
{
    csr compared = *view;
    if (is_binary(table, arrays)) {
        compared.values = arena_take(scratch, view->entries, sizeof *view->values);
        weighting_use(scratch->context, table->name, view, &BINARY, compared.values);
    } else if (arrays->variant == KNN_RATINGS) {
        compared.values = arena_take(scratch, view->entries, sizeof *view->values);
        find_residuals(scratch->context, options, arrays, &compared);
        if (options->metric == SPARSUM_JACCARD)
            compared.values = view->values;
    }
    return compared;
}

static void record_options(const sparsum_table *table, const knn_model *arrays, sparsum_knn_options used,
                           sparsum_model *model, sparsum_error *error)
{
    static const char *const VARIANTS[] = {"ratings", "implicit", "classic"};
    char counts[2][DIGITS_ROOM];
    *digits_of_integer(counts[0], arrays->lists.entries) = '\0';
    *digits_of_integer(counts[1], arrays->k) = '\0';
    used.of_rows = arrays->of == SPARSUM_ROWS ? SPARSUM_YES : SPARSUM_NO;
    used.center = arrays->measure.center;
    used.shrink = arrays->measure.shrink;
    const property listed[] = {
        {"variant", VARIANTS[arrays->variant]},
        {"of", NULL},
        {"weighting", weighting_name(is_binary(table, arrays) ? SPARSUM_WEIGHTING_BINARY : table->weighting)},
        {"metric", NULL},
        {"center", NULL},
        {"shrink", NULL},
        {"min_overlap", NULL},
        {"stored_neighbors", counts[0]},
        {"k", counts[1]},
        {0}};
    model_record_options(model, &knn_options, &used, listed, error);
}

static void store_neighbors(arena *scratch, const csr *compared, knn_model *arrays, sparsum_model *model)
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
    search_open(context, &request, &opened);
    arena_release(scratch);
    if (context_ok(context))
        search_run(opened, NULL, vectors, &lists);
    search_close(opened);
    if (context_ok(context))
        knn_model_finish(context, model, arrays, &lists);
    arena_release(&lists.memory);
}

static void fit_view(sparsum_context *context, const sparsum_table *table, const csr *view,
                     const sparsum_knn_options *options, knn_model *arrays, sparsum_model *model)
{
    model_set_data(model, table->ids, view);
    if (arrays->variant != KNN_IMPLICIT)
        model_keep_ratings(model, view->values, context->error);
    arrays->ratings = model_ratings(model);
    knn_model_start(model, arrays, context->error);
    if (csr_count(context, view, SPARSUM_COLUMNS, arrays->column_degrees) != SPARSUM_OK)
        return;
    arena scratch = arena_in(context, ON_HOST);
    if (arrays->variant == KNN_CLASSIC) {
        fit_own_means(&scratch, arrays);
        knn_model_finish(context, model, arrays, NULL);
    } else {
        csr compared = find_compared(&scratch, table, view, options, arrays);
        if (context_ok(context) && arrays->variant == KNN_IMPLICIT && arrays->of == SPARSUM_ROWS)
            knn_model_keep_weights(context, model, &compared);
        store_neighbors(&scratch, &compared, arrays, model);
    }
    arena_release(&scratch);
}

static void fit(sparsum_context *context, sparsum_table *table, const sparsum_knn_options *options,
                knn_model *arrays, sparsum_model *model)
{
    bool implicit = arrays->variant == KNN_IMPLICIT;
    if (!implicit && !options->keep_outliers)
        table_refuse_outliers(context, table);
    csr cells;
    const weighting_statistics *learnt;
    if (table_feedback(context, table, implicit ? PURCHASES : RATINGS, &cells, &learnt) != SPARSUM_OK)
        return;
    if (cells.entries > 0)
        fit_view(context, table, &cells, options, arrays, model);
    else
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "no value is above 0, so there are no entries to fit");
    csr_release(&cells);
    model_keep_weighting(model, model->summary.columns, is_binary(table, arrays) ? &BINARY : learnt,
                         context->error);
    record_options(table, arrays, *options, model, context->error);
}

sparsum_status sparsum_knn(sparsum_context *context, sparsum_table *table, const sparsum_knn_options *options,
                           sparsum_model **model, sparsum_error *error)
{
    if (!context || !table || !model)
        return fail_null(error);
    *model = NULL;
    call own = call_begin(context, PHASE_COMPUTE, error);
    sparsum_knn_options chosen;
    knn_model arrays = {0};
    device_choose_cpu(context); /* until the search chooses */
    options_take(&knn_options, options, &chosen, context->error);
    choose_settings(&chosen, table, &arrays, context->error);
    if (model_new("the model", KNN_KIND, model, context->error) == SPARSUM_OK)
        fit(context, table, &chosen, &arrays, *model);
    return model_finish(call_end(own), model);
}
