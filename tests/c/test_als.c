/* ALS's last half step leaves each row at its minimum: the objective's gradient, in float64, is next to 0. */
#include <stdlib.h>

#include "check.h"
#include "factor/factor_model.h"
#include "model/model.h"
#include "samples.h"

/* The slopes of a row's factors, and then that of its bias. */
static void add_slope(const factors *model, int32_t row, int32_t column, double share, double *slopes)
{
    double *own = slopes + (int64_t)row * (model->rank + 1);
    for (int32_t at = 0; at < model->rank; at++)
        own[at] += share * model->sides[SPARSUM_COLUMNS].vectors[(int64_t)column * model->rank + at];
    own[model->rank] += share;
}

static void check_slopes(const sample_table *cells, const factor_model *arrays)
{
    factors model = arrays->factors;
    const factor_objective *objective = &arrays->objective;
    int64_t rank = model.rank;
    bool implicit = factor_model_is_implicit(arrays);
    double *slopes = test_allocate(cells->rows * (rank + 1), sizeof *slopes);
    model.lowest = -FLT_MAX;
    model.highest = FLT_MAX;
    for (int64_t at = 0; implicit && at < (int64_t)cells->rows * cells->columns; at++) {
        int32_t row = (int32_t)(at / cells->columns);
        int32_t column = (int32_t)(at % cells->columns);
        add_slope(&model, row, column, factors_predict(&model, row, column), slopes);
    }
    for (int64_t cell = 0; cell < cells->count; cell++) {
        int32_t row = cells->numbers[SPARSUM_ROWS][cell];
        int32_t column = cells->numbers[SPARSUM_COLUMNS][cell];
        double predicted = factors_predict(&model, row, column);
        double confidence =
            implicit ? 1 + 2 * log2(1.0 + cells->values[cell] / objective->numbers[OBJECTIVE_MEDIAN]) : 1;
        add_slope(&model, row, column,
                  implicit ? confidence * (predicted - 1) - predicted : predicted - cells->values[cell],
                  slopes);
        for (int64_t at = 0; at < rank; at++)
            slopes[row * (rank + 1) + at] +=
                model.sides[SPARSUM_ROWS].vectors[row * rank + at] *
                (objective->numbers[OBJECTIVE_PER_ENTRY] +
                 (objective->variances ? objective->variances[column * rank + at] : 0));
    }
    double *degrees = test_allocate(cells->rows, sizeof *degrees);
    for (int64_t cell = 0; cell < cells->count; cell++)
        degrees[cells->numbers[SPARSUM_ROWS][cell]]++;
    for (int64_t row = 0; row < cells->rows; row++) {
        /* Variances are gathered in 16 bits, and equal ones all round the same way. */
        double most = 0.004 * sqrt(degrees[row]) + (objective->variances ? 0.0005 * degrees[row] : 0);
        const double *own = slopes + row * (rank + 1);
        for (int64_t at = 0; at < rank; at++)
            CHECK_NEAR(own[at] +
                           objective->penalties[at] * model.sides[SPARSUM_ROWS].vectors[row * rank + at],
                       0, most);
        if (!implicit)
            CHECK_NEAR(own[rank] +
                           objective->numbers[OBJECTIVE_BIAS_PENALTY] * model.sides[SPARSUM_ROWS].biases[row],
                       0, most);
    }
    free(degrees);
    free(slopes);
}

static void check_fit_with(int32_t inner, sample_shape shape, int32_t rank, double lambda, bool implicit)
{
    sparsum_context *context = test_context(2);
    sample_table cells = sample_make(shape, 2);
    sparsum_table *table = sample_to_table(context, &cells);
    sparsum_factor_options options;
    sparsum_factor_options_init(&options, sizeof options);
    options.rank = rank;
    options.lambda = lambda;
    options.implicit = implicit;
    options.inner = inner;
    options.iterations = rank > 64 || inner < rank ? 60 : 3;
    sparsum_model *model;
    factor_model arrays;
    CHECK_OK(sparsum_factor(context, table, &options, &model, &last_error));
    CHECK_OK(factor_model_find(model, &arrays, &last_error));
    check_slopes(&cells, &arrays);
    sparsum_model_free(model);
    sparsum_table_free(table);
    sample_free(&cells);
    sparsum_context_free(context);
}

static void check_fit(sample_shape shape, int32_t rank, double lambda, bool implicit)
{
    check_fit_with(100, shape, rank, lambda, implicit);
}

/* With so few, a CPU forms no Gram matrices. */
static void few_rounds_reach_the_minimum_too(void)
{
    const sample_shape shape = {90, 130, 37, true, true, true};
    const int32_t ranks[] = {40, 43, 56, 64, 90};
    for (int at = 0; at < COUNT_OF(ranks); at++) {
        check_fit_with(5, shape, ranks[at], at % 2 ? -1 : 0.1, false);
        check_fit_with(5, shape, ranks[at], 5, true);
    }
}

/* The shared Gram matrix steadies these, so they run in the narrow types. */
static void implicit_rows_need_no_penalty_at_a_low_rank(void)
{
    const sample_shape shape = {400, 300, 25, true, true, true};
    check_fit(shape, 8, 1e-6, true);
    check_fit(shape, 40, 0.01, true);
}

static void rows_end_at_their_minimum(void)
{
    const sample_shape wide = {40, 9000, 30, true, false, true};
    const sample_shape small = {60, 45, 9, true, true, true};
    const double lambdas[] = {-1, 0.1, 1e-3, 1e-5};
    for (int at = 0; at < COUNT_OF(lambdas); at++) {
        check_fit(wide, 3 + 10 * at, lambdas[at], false);
        check_fit(small, 64 - 11 * at, lambdas[at], false);
        check_fit(small, 17 + 15 * at, 10 * lambdas[at], true);
    }
    check_fit(small, 67, 0.3, false);
    check_fit(small, 67, -1, true);
}

static int64_t count_rows(sparsum_result *result)
{
    int64_t total = 0;
    for (int64_t count = 1; count > 0; total += count)
        CHECK_OK(sparsum_result_next(result, &count, &last_error));
    sparsum_result_free(result);
    return total;
}

static void a_split_serves_as_history(void)
{
    sparsum_context *context = test_context(2);
    sample_table cells = sample_make((sample_shape){60, 45, 20, false, true, false}, 3);
    sparsum_table *table = sample_to_table(context, &cells);
    sparsum_table *train;
    sparsum_table *test;
    sparsum_result *result;
    CHECK_OK(sparsum_split(context, table, NULL, &train, &test, &last_error));
    CHECK_OK(sparsum_table_records(context, test, &result, &last_error));
    CHECK(count_rows(result) == llround(0.2 * (double)cells.count));
    sparsum_knn_options knn;
    sparsum_knn_options_init(&knn, sizeof knn);
    knn.of_rows = SPARSUM_YES;
    sparsum_model *models[2];
    CHECK_OK(sparsum_factor(context, train, NULL, &models[0], &last_error));
    CHECK_OK(sparsum_knn(context, train, &knn, &models[1], &last_error));
    const bool allowed[45] = {true, true};
    sparsum_recommend_options options;
    sparsum_recommend_options_init(&options, sizeof options);
    options.history = table;
    options.allowed = allowed;
    options.keep_seen = true;
    for (int at = 0; at < 2; at++) {
        CHECK_OK(sparsum_recommend(context, models[at], &options, &result, &last_error));
        CHECK(count_rows(result) == 2LL * cells.rows);
        sparsum_model_free(models[at]);
    }
    CHECK_OK(sparsum_compare(context, table, NULL, NULL, &result, &last_error));
    CHECK(count_rows(result) == 8);
    sparsum_table_free(test);
    sparsum_table_free(train);
    sparsum_table_free(table);
    sample_free(&cells);
    sparsum_context_free(context);
}

int main(void)
{
    RUN(rows_end_at_their_minimum);
    RUN(few_rounds_reach_the_minimum_too);
    RUN(implicit_rows_need_no_penalty_at_a_low_rank);
    RUN(a_split_serves_as_history);
    return 0;
}
