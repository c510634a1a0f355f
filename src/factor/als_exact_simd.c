#include "factor/als_exact.h"

enum { AT_ONCE = 32, TILE_VECTORS = OCTET / DOUBLE_LANES };

typedef struct exact_system {
    _Alignas(doubles) double matrix[ALS_BLOCK][ALS_BLOCK]; /* only its upper triangle counts */
    double right[ALS_BLOCK], others[ALS_BLOCK], variances[ALS_BLOCK];
} exact_system;

/* Some of a row's entries: the other side's vectors, and those times the entries' weights. */
typedef struct exact_run {
    _Alignas(doubles) double others[AT_ONCE][ALS_BLOCK];
    double weighted[AT_ONCE][ALS_BLOCK];
    int32_t count;
} exact_run;

/* An octet of each of DOUBLE_LANES lines, which takes eight registers on every instruction set. */
static void add_tile(const exact_run *run, int32_t line, int32_t first, exact_system *system)
{
    doubles sums[OCTET] = {0};
    for (int32_t entry = 0; entry < run->count; entry++) {
#pragma GCC unroll 8
        for (int at = 0; at < OCTET; at++)
            sums[at] += ((const doubles *)&run->others[entry][first])[at % TILE_VECTORS] *
                        run->weighted[entry][line + at / TILE_VECTORS];
    }
#pragma GCC unroll 8
    for (int at = 0; at < OCTET; at++)
        ((doubles *)&system->matrix[line + at / TILE_VECTORS][first])[at % TILE_VECTORS] += sums[at];
}

static void add_entries(const als_step *step, int64_t row, exact_system *system, row_sums *sums)
{
    const block *cells = &step->own.cells;
    int32_t width = step->width;
    int64_t stride = step->other.vectors.stride;
    float root_unit = (float)(1 / sqrt(step->unit));
    exact_run run;
    for (int64_t first = cells->offsets[row]; first < cells->offsets[row + 1]; first += AT_ONCE) {
        run.count = (int32_t)smaller(AT_ONCE, cells->offsets[row + 1] - first);
        for (int32_t at = 0; at < run.count; at++) {
            int64_t entry = first + at;
            int64_t place = cells->indices[entry] * stride + step->first;
            entry_terms terms =
                als_terms(step, cells->values[entry], step->other.biases[cells->indices[entry]],
                          step->outside ? step->outside[entry] : 0, root_unit);
            sums->targets += terms.target;
            sums->errors += terms.error;
#pragma omp simd simdlen(OCTET)
            for (int32_t line = 0; line < width; line++) {
                double other = run.others[at][line] = step->other.vectors.values[place + line];
                run.weighted[at][line] = terms.weight * other;
                system->right[line] += terms.target * other;
                system->others[line] += other;
            }
            for (int32_t line = 0; step->uncertain && line < width; line++)
                system->variances[line] += step->other.variances[place + line];
        }
        for (int32_t line = 0; line < width; line += DOUBLE_LANES)
            for (int32_t at = line & -OCTET; at < width; at += OCTET)
                add_tile(&run, line, at, system);
    }
}

/* Subtracts a multiple of `from` in the upper triangle's part of a line, and in a few places before it. */
static void subtract_from_line(exact_system *system, int32_t line, int32_t width, double share,
                               const double *from)
{
    for (int32_t at = line & -DOUBLE_LANES; at < width; at += DOUBLE_LANES)
        *(doubles *)&system->matrix[line][at] -= share * *(const doubles *)&from[at];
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
            subtract_from_line(system, later, width, share, own);
        }
    }
    for (int32_t line = width - 1; line >= 0; line--) {
        double value = solution[line] *= system->matrix[line][line];
        for (int32_t earlier = 0; earlier < line; earlier++)
            solution[earlier] -= system->matrix[earlier][line] * value;
    }
}

void SIMD_NAME(als_solve_exactly)(const als_step *step, int64_t row)
{
    exact_system system;
    memset(system.matrix, 0, (size_t)step->width * sizeof *system.matrix);
    memset(system.right, 0, sizeof system - sizeof system.matrix);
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
        subtract_from_line(&system, line, step->width, system.others[line] * share, system.others);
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
