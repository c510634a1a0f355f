/* CCD++ against the textbook algorithm in float64, on a list of cells: no quads, tiles or segments. */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "check.h"
#include "factor/factor_model.h"
#include "samples.h"

enum { SEED = 5, MOST_ITERATIONS = 8 };

typedef struct reference {
    const sample_table *cells;
    sparsum_factor_options options;
    int32_t counts[2];
    double *vectors[2], *biases[2], *degrees[2];
    double *residuals;
    double mean;
    double losses[MOST_ITERATIONS];
} reference;

/* Refits own[i x stride] for each row or column i. A NULL `other` is all ones. */
static void refit(reference *fit, int axis, double *own, const double *other, int64_t stride, bool bias)
{
    const sample_table *cells = fit->cells;
    double *numerators = test_allocate(fit->counts[axis], sizeof(double));
    double *denominators = test_allocate(fit->counts[axis], sizeof(double));
    for (int64_t at = 0; at < cells->count; at++) {
        int32_t owner = cells->numbers[axis][at];
        double weight = other ? other[cells->numbers[!axis][at] * stride] : 1;
        fit->residuals[at] += own[owner * stride] * weight;
        numerators[owner] += fit->residuals[at] * weight;
        denominators[owner] += weight * weight;
    }
    for (int32_t owner = 0; owner < fit->counts[axis]; owner++) {
        double denominator =
            denominators[owner] + (bias ? 3 : fit->options.lambda * fit->degrees[axis][owner]);
        own[owner * stride] = denominator > 0 ? numerators[owner] / denominator : 0;
    }
    for (int64_t at = 0; at < cells->count; at++)
        fit->residuals[at] -=
            own[cells->numbers[axis][at] * stride] * (other ? other[cells->numbers[!axis][at] * stride] : 1);
    free(numerators);
    free(denominators);
}

static double objective(const reference *fit)
{
    double sum = 0;
    for (int64_t at = 0; at < fit->cells->count; at++)
        sum += pow(fit->residuals[at], 2);
    for (int axis = 0; axis < 2; axis++)
        for (int64_t owner = 0; owner < fit->counts[axis]; owner++) {
            sum += 3 * pow(fit->biases[axis][owner], 2);
            for (int32_t factor = 0; factor < fit->options.rank; factor++)
                sum += fit->options.lambda * fit->degrees[axis][owner] *
                       pow(fit->vectors[axis][owner * fit->options.rank + factor], 2);
        }
    return sum;
}

static reference start_reference(const sample_table *cells, sparsum_factor_options options)
{
    reference fit = {.cells = cells, .options = options, .counts = {cells->rows, cells->columns}};
    for (int axis = 0; axis < 2; axis++) {
        fit.vectors[axis] = test_allocate((int64_t)fit.counts[axis] * options.rank, sizeof(double));
        fit.biases[axis] = test_allocate(fit.counts[axis], sizeof(double));
        fit.degrees[axis] = test_allocate(fit.counts[axis], sizeof(double));
        for (int64_t at = 0; at < cells->count; at++)
            fit.degrees[axis][cells->numbers[axis][at]]++;
    }
    for (int64_t at = 0; at < cells->count && options.bias; at++)
        fit.mean += cells->values[at] / (double)cells->count;
    fit.residuals = test_allocate(cells->count, sizeof(double));
    double mean_square = 0;
    for (int64_t at = 0; at < cells->count; at++) {
        fit.residuals[at] = cells->values[at] - fit.mean;
        mean_square += pow(fit.residuals[at], 2) / (double)cells->count;
    }
    for (int64_t row = 0; row < cells->rows; row++)
        for (int32_t factor = 0; factor < options.rank; factor++)
            fit.vectors[SPARSUM_ROWS][row * options.rank + factor] =
                0.1 * pow(mean_square, 0.25) *
                random_uniform(SEED, (uint64_t)row * SPARSUM_MAX_RANK + (uint64_t)factor);
    return fit;
}

static reference fit_reference(const sample_table *cells, sparsum_factor_options options)
{
    reference fit = start_reference(cells, options);
    for (int32_t iteration = 0; iteration < options.iterations; iteration++) {
        for (int32_t inner = 0; inner < options.inner && options.bias; inner++) {
            refit(&fit, SPARSUM_COLUMNS, fit.biases[SPARSUM_COLUMNS], NULL, 1, true);
            refit(&fit, SPARSUM_ROWS, fit.biases[SPARSUM_ROWS], NULL, 1, true);
        }
        for (int32_t factor = 0; factor < options.rank; factor++)
            for (int32_t inner = 0; inner < options.inner; inner++) {
                double *w = fit.vectors[SPARSUM_ROWS] + factor;
                double *h = fit.vectors[SPARSUM_COLUMNS] + factor;
                refit(&fit, SPARSUM_COLUMNS, h, w, options.rank, false);
                refit(&fit, SPARSUM_ROWS, w, h, options.rank, false);
            }
        fit.losses[iteration] = objective(&fit);
    }
    return fit;
}

static void free_reference(reference *fit)
{
    for (int axis = 0; axis < 2; axis++) {
        free(fit->vectors[axis]);
        free(fit->biases[axis]);
        free(fit->degrees[axis]);
    }
    free(fit->residuals);
}

static void keep_loss(void *losses, const sparsum_iteration *iteration)
{
    ((double *)losses)[iteration->number - 1] = iteration->loss;
}

/* `losses` gets one for each iteration. */
static sparsum_model *fit_model(const sample_table *cells, sparsum_factor_options options, int32_t threads,
                                double *losses, factors *fitted)
{
    sparsum_context_options running = test_options();
    running.seed = SEED;
    running.threads = threads;
    sparsum_context *context = test_context_with(running);
    sparsum_table *table = sample_to_table(context, cells);
    options.on_iteration = keep_loss;
    options.iteration_data = losses;
    sparsum_model *model;
    CHECK_OK(sparsum_factor(context, table, &options, &model, &last_error));
    CHECK(strncmp(sparsum_context_usage(context)->device, running.device, 3) == 0);
    sparsum_table_free(table);
    sparsum_context_free(context);
    factor_model arrays;
    CHECK_OK(factor_model_find(model, &arrays, &last_error));
    *fitted = arrays.factors;
    return model;
}

static sparsum_factor_options options_for(int32_t rank, int32_t inner, int32_t iterations, bool bias)
{
    sparsum_factor_options options;
    sparsum_factor_options_init(&options, sizeof options);
    options.solver = SPARSUM_FACTOR_CCD;
    options.rank = rank;
    options.inner = inner;
    options.iterations = iterations;
    options.bias = bias;
    options.lambda = 0.0625;
    return options;
}

static void compare(sample_shape shape, sparsum_factor_options options)
{
    const double tolerance = 3e-4; /* on factors of about 1 */
    sample_table cells = sample_make(shape, (uint64_t)shape.rows + (uint64_t)options.rank);
    reference expected = fit_reference(&cells, options);
    double losses[MOST_ITERATIONS] = {0};
    factors fitted;
    sparsum_model *model = fit_model(&cells, options, 3, losses, &fitted);
    for (int32_t iteration = 0; iteration < options.iterations; iteration++)
        CHECK_NEAR(losses[iteration], expected.losses[iteration], 2e-5 * expected.losses[iteration]);
    CHECK_NEAR(fitted.mean, expected.mean, 1e-6);
    for (int axis = 0; axis < 2; axis++) {
        for (int64_t at = 0; at < (int64_t)expected.counts[axis] * options.rank; at++)
            CHECK_NEAR(fitted.sides[axis].vectors[at], expected.vectors[axis][at], tolerance);
        for (int32_t at = 0; at < expected.counts[axis]; at++)
            CHECK_NEAR(fitted.sides[axis].biases[at], expected.biases[axis][at], tolerance);
    }
    sparsum_model_free(model);
    free_reference(&expected);
    sample_free(&cells);
}

static void every_place_in_a_quad(void)
{
    sample_shape shape = {.rows = 150, .columns = 70, .row_entries = 12, .gaps = true};
    for (int32_t rank = 1; rank <= 9; rank++) {
        compare(shape, options_for(rank, 1, 3, false));
        compare(shape, options_for(rank, 1, 3, true));
    }
}

static void inner_alternations(void)
{
    sample_shape shape = {.rows = 90, .columns = 130, .row_entries = 20};
    compare(shape, options_for(6, 3, 2, false));
    compare(shape, options_for(7, 2, 2, true));
}

static void smallest_tables(void)
{
    compare((sample_shape){.rows = 1, .columns = 1, .row_entries = 1}, options_for(5, 1, 2, false));
    compare((sample_shape){.rows = 1, .columns = 40, .row_entries = 30}, options_for(3, 1, 2, true));
    compare((sample_shape){.rows = 40, .columns = 1, .row_entries = 1}, options_for(5, 1, 2, false));
}

/* The last tile is partly full, and its last row and column have entries. */
static void several_tiles_on_each_side(void)
{
    compare((sample_shape){.rows = 20011, .columns = 301, .row_entries = 9, .full_row = true, .gaps = true},
            options_for(5, 1, 2, true));
    compare(
        (sample_shape){.rows = 301, .columns = 20011, .row_entries = 600, .full_column = true, .gaps = true},
        options_for(5, 1, 2, false));
}

static void rows_and_columns_of_over_65535_entries(void)
{
    compare((sample_shape){.rows = 5, .columns = 70001, .row_entries = 9000, .full_row = true},
            options_for(5, 1, 2, false));
    compare((sample_shape){.rows = 70001, .columns = 5, .row_entries = 2, .full_column = true},
            options_for(3, 1, 2, true));
}

/* Too sparse for tiles, so the indices are wide; with a hub on each side. */
static void very_sparse_table(void)
{
    compare((sample_shape){.rows = 80000,
                           .columns = 90000,
                           .row_entries = 2,
                           .full_row = true,
                           .full_column = true,
                           .gaps = true},
            options_for(5, 1, 2, true));
}

static void tiny_blocks(void)
{
    static const char *const sizes[] = {"1", "37", "400"};
    for (int index = 0; index < 3; index++) {
        CHECK(setenv("SPARSUM_BLOCK_ENTRIES", sizes[index], 1) == 0);
        compare((sample_shape){.rows = 60, .columns = 45, .row_entries = 11, .gaps = true},
                options_for(5, 2, 2, index > 0));
    }
    CHECK(setenv("SPARSUM_BLOCK_ENTRIES", "70000", 1) == 0);
    compare((sample_shape){.rows = 20011, .columns = 301, .row_entries = 9}, options_for(5, 1, 2, true));
    CHECK(unsetenv("SPARSUM_BLOCK_ENTRIES") == 0);
}

static void same_bits_at_any_thread_count(void)
{
    sample_table cells = sample_make((sample_shape){.rows = 9000, .columns = 5000, .row_entries = 40}, 1);
    sparsum_factor_options options = options_for(6, 1, 2, true);
    double losses[2][MOST_ITERATIONS] = {0};
    factors fitted[2];
    sparsum_model *one = fit_model(&cells, options, 1, losses[0], &fitted[0]);
    sparsum_model *five = fit_model(&cells, options, 5, losses[1], &fitted[1]);
    CHECK(losses[0][1] == losses[1][1]);
    for (int axis = 0; axis < 2; axis++)
        for (int64_t at = 0; at < (int64_t)fitted[0].sides[axis].count * options.rank; at++)
            CHECK(fitted[0].sides[axis].vectors[at] == fitted[1].sides[axis].vectors[at]);
    sparsum_model_free(one);
    sparsum_model_free(five);
    sample_free(&cells);
}

int main(void)
{
    RUN(every_place_in_a_quad);
    RUN(inner_alternations);
    RUN(smallest_tables);
    RUN(several_tiles_on_each_side);
    RUN(rows_and_columns_of_over_65535_entries);
    RUN(very_sparse_table);
    RUN(tiny_blocks);
    RUN(same_bits_at_any_thread_count);
    return 0;
}
