/* One iteration of NMF against the textbook's in float64, on tables whose rows the devices cut up. */
#include <stdlib.h>

#include "base/random.h"
#include "check.h"
#include "nmf/nmf_model.h"
#include "samples.h"

typedef struct reference {
    const sample_table *cells;
    int64_t rank, counts[2];
    double *factors[2];
} reference;

static reference start_at_random(const sample_table *cells, int32_t rank)
{
    reference fit = {cells, rank, {cells->rows, cells->columns}, {NULL, NULL}};
    double sum = 0;
    for (int64_t at = 0; at < cells->count; at++)
        sum += cells->values[at];
    for (int axis = 0; axis < 2; axis++) {
        fit.factors[axis] = test_allocate(fit.counts[axis] * rank, sizeof(double));
        for (int64_t at = 0; at < fit.counts[axis] * rank; at++)
            fit.factors[axis][at] = 2 * sqrt(sum / cells->rows / cells->columns / rank) *
                                    (1 - random_uniform(random_mix(0) + (uint64_t)axis, (uint64_t)at));
    }
    return fit;
}

static double predict(const reference *fit, int64_t cell)
{
    double sum = 0;
    for (int64_t at = 0; at < fit->rank; at++)
        sum += fit->factors[0][fit->cells->numbers[0][cell] * fit->rank + at] *
               fit->factors[1][fit->cells->numbers[1][cell] * fit->rank + at];
    return sum;
}

static double *multiply(const reference *fit, int axis, bool ratios)
{
    const sample_table *cells = fit->cells;
    double *products = test_allocate(fit->counts[axis] * fit->rank, sizeof(double));
    for (int64_t cell = 0; cell < cells->count; cell++) {
        double value = cells->values[cell] / (ratios ? predict(fit, cell) : 1);
        for (int64_t at = 0; at < fit->rank; at++)
            products[cells->numbers[axis][cell] * fit->rank + at] +=
                value * fit->factors[!axis][cells->numbers[!axis][cell] * fit->rank + at];
    }
    return products;
}

/* With the totals as a last line. */
static double *gram_of(const reference *fit, int axis)
{
    int64_t rank = fit->rank;
    double *gram = test_allocate(rank * (rank + 1), sizeof(double));
    for (const double *row = fit->factors[axis]; row < fit->factors[axis] + fit->counts[axis] * rank;
         row += rank)
        for (int64_t line = 0; line <= rank; line++)
            for (int64_t at = 0; at < rank; at++)
                gram[line * rank + at] += (line < rank ? row[line] : 1) * row[at];
    return gram;
}

static void refit(reference *fit, int axis, bool divergent, double push)
{
    int64_t rank = fit->rank;
    double *products = multiply(fit, axis, divergent);
    double *gram = gram_of(fit, !axis);
    double *old = test_allocate(rank, sizeof(double));
    for (int64_t row = 0; row < fit->counts[axis]; row++) {
        double *own = fit->factors[axis] + row * rank;
        memcpy(old, own, (size_t)rank * sizeof *old);
        for (int64_t at = 0; at < rank; at++) {
            double slope = -products[row * rank + at];
            for (int64_t other = 0; other < rank; other++)
                slope += gram[at * rank + other] * own[other];
            if (gram[at * (rank + 1)] > 0)
                own[at] = divergent ? own[at] * products[row * rank + at] / gram[rank * rank + at]
                                    : fmax(own[at] - slope / gram[at * (rank + 1)], 0);
        }
        for (int64_t at = 0; at < rank; at++)
            own[at] = fmax(own[at] + push * (own[at] - old[at]), 0);
    }
    free(old);
    free(gram);
    free(products);
}

static double loss_of(const reference *fit, bool divergent)
{
    double *grams[2] = {gram_of(fit, 0), gram_of(fit, 1)};
    int64_t square = fit->rank * fit->rank;
    double loss = 0;
    for (int64_t at = divergent ? square : 0; at < (divergent ? square + fit->rank : square); at++)
        loss += grams[0][at] * grams[1][at] / (divergent ? 1 : 2);
    for (int64_t cell = 0; cell < fit->cells->count; cell++) {
        double value = fit->cells->values[cell];
        loss += value * (divergent ? log(value / predict(fit, cell)) - 1 : value / 2 - predict(fit, cell));
    }
    free(grams[0]);
    free(grams[1]);
    return loss;
}

static void note_loss(void *loss, const sparsum_nmf_iteration *iteration)
{
    *(double *)loss = iteration->loss;
}

static void check_iteration(sample_shape shape, int32_t rank, bool divergent)
{
    sparsum_context *context = test_context(2);
    sample_table cells = sample_make(shape, 3);
    sparsum_table *table = sample_to_table(context, &cells);
    double loss = NAN;
    sparsum_nmf_options options;
    sparsum_nmf_options_init(&options, sizeof options);
    options.rank = rank;
    options.loss = divergent ? SPARSUM_NMF_KL : SPARSUM_NMF_FROBENIUS;
    options.init = SPARSUM_NMF_RANDOM;
    options.iterations = options.inner = 1;
    options.on_iteration = note_loss;
    options.iteration_data = &loss;
    sparsum_model *model;
    CHECK_OK(sparsum_nmf(context, table, &options, &model, &last_error));

    reference fit = start_at_random(&cells, rank);
    refit(&fit, SPARSUM_COLUMNS, divergent, divergent ? 0 : 0.25 * 1.05);
    if (!divergent)
        refit(&fit, SPARSUM_ROWS, false, 0);
    CHECK_NEAR(loss / loss_of(&fit, divergent), 1, 1e-4);

    nmf_model arrays;
    CHECK_OK(nmf_model_find(model, &arrays, &last_error));
    for (int axis = 0; axis < 2; axis++)
        for (int64_t at = 0; at < fit.counts[axis] * rank; at++)
            fit.factors[axis][at] = arrays.factors[axis][at];
    double squares = 0;
    for (int64_t cell = 0; cell < cells.count; cell++)
        squares += pow(cells.values[cell], 2);
    CHECK_NEAR(strtod(sparsum_model_property(model, "relative_error"), NULL),
               sqrt(2 * loss_of(&fit, false) / squares), 1e-6);
    free(fit.factors[0]);
    free(fit.factors[1]);
    sparsum_model_free(model);
    sparsum_table_free(table);
    sample_free(&cells);
    sparsum_context_free(context);
}

static void an_iteration_is_the_textbooks(void)
{
    for (int divergent = 0; divergent < 2; divergent++) {
        check_iteration((sample_shape){3000, 1500, 8, true, true, true}, 5, divergent);
        check_iteration((sample_shape){1700, 90, 20, false, true, false}, 32, divergent);
        check_iteration((sample_shape){200, 1300, 30, true, false, true}, 41, divergent);
        check_iteration((sample_shape){300, 20, 2, false, true, false}, 135, divergent);
    }
}

/* From the SVD and at random, with each solver, the fitted rows' own projection is as good as the fit. */
static void restarts_and_transform_agree(void)
{
    sparsum_context *context = test_context(2);
    sample_table cells = sample_make((sample_shape){300, 40, 6, true, true, true}, 4);
    sparsum_table *table = sample_to_table(context, &cells);
    for (int solver = SPARSUM_NMF_AUTO; solver <= SPARSUM_NMF_PGD; solver++) {
        sparsum_nmf_options options;
        sparsum_nmf_options_init(&options, sizeof options);
        options.rank = 3;
        options.solver = (sparsum_nmf_solver)solver;
        options.loss = solver == SPARSUM_NMF_AUTO ? SPARSUM_NMF_KL : SPARSUM_NMF_FROBENIUS;
        options.restarts = 3;
        options.iterations = 20;
        sparsum_model *model;
        sparsum_result *result;
        nmf_model arrays;
        CHECK_OK(sparsum_nmf(context, table, &options, &model, &last_error));
        CHECK_OK(nmf_model_find(model, &arrays, &last_error));
        CHECK_OK(sparsum_transform(context, model, table, NULL, &result, &last_error));
        int64_t seen = 0;
        for (int64_t count = 1; count > 0; seen += count) {
            CHECK_OK(sparsum_result_next(result, &count, &last_error));
            for (int64_t at = 0; at < count * 3; at++) {
                const sparsum_column *column = sparsum_result_column(result, 1 + (int32_t)(at % 3));
                CHECK_NEAR(((const float *)column->values)[at / 3 * column->stride],
                           arrays.factors[SPARSUM_ROWS][seen * 3 + at], 0.01);
            }
        }
        CHECK(seen == cells.rows);
        sparsum_result_free(result);
        sparsum_model_free(model);
    }
    sparsum_table_free(table);
    sample_free(&cells);
    sparsum_context_free(context);
}

int main(void)
{
    RUN(an_iteration_is_the_textbooks);
    RUN(restarts_and_transform_agree);
    return 0;
}
