/* A row of ALS in float64 by elimination, for systems too ill-conditioned for float32. */
#include "factor/als_step.h"

enum { AT_ONCE = 8 };

typedef struct exact_system {
    double matrix[ALS_BLOCK][ALS_BLOCK]; /* only its upper triangle counts */
    double right[ALS_BLOCK], others[ALS_BLOCK], variances[ALS_BLOCK];
} exact_system;

static void add_products(double others[AT_ONCE][ALS_BLOCK], const double weights[AT_ONCE], int32_t width,
                         exact_system *system)
{
    for (int32_t line = 0; line < width; line++) {
        double shares[AT_ONCE];
        for (int entry = 0; entry < AT_ONCE; entry++)
            shares[entry] = weights[entry] * others[entry][line];
        for (int32_t at = line & -2; at < (width & -2); at++) {
            double sum = system->matrix[line][at];
            for (int entry = 0; entry < AT_ONCE; entry++)
                sum += shares[entry] * others[entry][at];
            system->matrix[line][at] = sum;
        }
    }
}

/* Several at a time, as the matrix is then read and written less often. */
static void add_entries(const als_step *step, int64_t row, exact_system *system, row_sums *sums)
{
    const block *cells = &step->own.cells;
    float root_unit = (float)(1 / sqrt(step->unit));
    for (int64_t first = cells->offsets[row]; first < cells->offsets[row + 1]; first += AT_ONCE) {
        double others[AT_ONCE][ALS_BLOCK] = {0};
        double weights[AT_ONCE] = {0};
        for (int64_t entry = first; entry < smaller(first + AT_ONCE, cells->offsets[row + 1]); entry++) {
            int64_t place = (int64_t)cells->indices[entry] * step->other.vectors.stride + step->first;
            entry_terms terms =
                als_terms(step, cells->values[entry], step->other.biases[cells->indices[entry]],
                          step->outside ? step->outside[entry] : 0, root_unit);
            weights[entry - first] = terms.weight;
            sums->targets += terms.target;
            sums->errors += terms.error;
            for (int32_t line = 0; line < step->width; line++) {
                double other = others[entry - first][line] = step->other.vectors.values[place + line];
                system->right[line] += terms.target * other;
                system->others[line] += other;
            }
            for (int32_t line = 0; step->uncertain && line < step->width; line++)
                system->variances[line] += step->other.variances[place + line];
        }
        add_products(others, weights, step->width, system);
    }
}

static void add_shared_gram(const als_step *step, const float *own, exact_system *system)
{
    int64_t stride = step->other.vectors.stride;
    for (int32_t line = 0; line < step->width; line++)
        for (int32_t at = 0; at < stride; at++) {
            double value = step->gram[(step->first + line) * stride + at];
            if (at < step->first || at >= step->first + step->width)
                system->right[line] -= value * own[at];
            else
                system->matrix[line][at - step->first] += value;
        }
}

/* A dimension that the earlier ones determine, which only happens without a penalty, gets 0. */
static void eliminate(exact_system *system, int32_t width, const double *diagonal, double *solution)
{
    for (int32_t line = 0; line < width; line++) {
        double *own = system->matrix[line];
        own[line] = own[line] > 1e-13 * diagonal[line] ? 1 / own[line] : 0;
        for (int32_t later = line + 1; later < width; later++) {
            double share = own[later] * own[line];
            solution[later] -= share * solution[line];
            for (int32_t at = later; at < width; at++)
                system->matrix[later][at] -= share * own[at];
        }
    }
    for (int32_t line = width - 1; line >= 0; line--) {
        for (int32_t at = line + 1; at < width; at++)
            solution[line] -= system->matrix[line][at] * solution[at];
        solution[line] *= system->matrix[line][line];
    }
}

void als_solve_exactly(const als_step *step, int64_t row)
{
    exact_system system = {0};
    row_sums sums = {.entries = step->own.cells.offsets[row + 1] - step->own.cells.offsets[row]};
    int64_t start = row * step->own.vectors.stride;
    add_entries(step, row, &system, &sums);
    if (step->gram)
        add_shared_gram(step, step->own.vectors.values + start, &system);
    double share = als_bias_share(step, sums.entries);
    double added[ALS_BLOCK];
    double diagonal[ALS_BLOCK];
    double solution[ALS_BLOCK];
    for (int32_t line = 0; line < step->width; line++) {
        added[line] =
            step->penalties[step->first + line] + step->per_entry * sums.entries + system.variances[line];
        double seen = system.matrix[line][line] + system.variances[line];
        diagonal[line] = system.matrix[line][line] += added[line];
        double variance =
            diagonal[line] > 0 && step->first + line < step->rank ? step->noise / diagonal[line] : 0;
        sums.posterior_variance += variance * seen;
        if (step->own.variances)
            step->own.variances[start + step->first + line] = nearest_float(variance);
        solution[line] = system.right[line] -= system.others[line] * sums.targets * share;
        for (int32_t at = line; at < step->width; at++)
            system.matrix[line][at] -= system.others[line] * system.others[at] * share;
    }
    eliminate(&system, step->width, diagonal, solution);
    for (int32_t at = 0; at < step->width; at++) {
        double value = solution[at];
        step->own.vectors.values[start + step->first + at] = nearest_float(value);
        sums.others += value * system.others[at];
        sums.explained += value * (system.right[at] + added[at] * value);
        sums.posterior_variance += value * value * system.variances[at];
        sums.squares += value * value;
    }
    als_finish_row(step, row, &sums);
}
