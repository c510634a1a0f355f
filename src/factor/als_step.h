/* ALS: one side's least-squares problems, as the driver (als.c) gives them to a device.
 *
 * A step refits a block of at most ALS_BLOCK dimensions, and the bias, of each row. With g the other side's
 * vector within the block, each entry has a weight and a target, and
 *
 *   (sum weight g g' + shared Gram matrix + diagonal) x = sum target g
 *                                                        - what the bias and other blocks explain
 *
 * The bias is eliminated first, which leaves a system of the block's size that is better conditioned. */
#pragma once

#include "factor/problem.h"
#include "kernels/dense.h"
#include "kernels/sides.h"

enum { ALS_BLOCK = 64, OCTET = 8 };

/* Conjugate gradients stop early at this share of the right side's squared norm. */
#define ALS_SETTLED 1e-13F

/* Of the gathered rows. Only a GPU has tensor cores for the first; a CPU takes float32 for it. */
typedef enum als_precision { ALS_HALF, ALS_SINGLE, ALS_DOUBLE } als_precision;

/* What a step leaves for each row, to be added up. The first three are in the step's `unit`. */
enum {
    ROW_ERROR, /* squared, and without the shared Gram matrix's part for dimensions outside the block */
    ROW_POSTERIOR_VARIANCE, /* what the factors' variances add to the expected squared error */
    ROW_BIAS_SQUARE,
    ROW_WEIGHTED_SQUARES, /* entries x |x|^2 */
    ROW_BIAS_SHARE,       /* 1 / (entries + the bias's penalty) */
    ROW_BIAS_VARIANCE,    /* entries x that */
    ROW_FILLED,           /* 1 if it has entries */
    ROW_FIGURES = 16
};

typedef struct als_side {
    block cells; /* of a step's own side; if implicit, the values are confidences less 1 */
    factor_rows vectors;
    float *biases;
    float *variances; /* like the vectors; NULL if there are none */
} als_side;

typedef struct als_step {
    sparsum_axis axis;
    als_side own, other;  /* `own` has only the rows of one part */
    int32_t first, width; /* the block; both are multiples of OCTET, and dimensions beyond the rank are 0 */
    int32_t rank;
    als_precision precision;
    int32_t rounds; /* of conjugate gradients, at most */
    value_map values;
    bool uncertain; /* the other side's variances are added to the diagonal */
    bool bias;
    bool rough; /* for the start: `per_entry` stands in for the Gram matrix, and no error is found */
    double per_entry, bias_penalty;
    const float *penalties; /* of each dimension */
    double noise;           /* a variance is this over its diagonal entry */
    const double *gram;     /* of the other side, a stride wide; NULL unless implicit */
    float *outside;         /* each entry's prediction by the other blocks; NULL if there are none */
    float *figures;
    double unit;
    double largest_factor, largest_target; /* bounds, for scaling into half precision */
} als_step;

/* outside = (fresh ? 0 : outside) + the products in dimensions `added` - those in dimensions `removed`. */
typedef struct als_shift {
    bool fresh;
    int32_t added[2], removed[2]; /* from, to; what is removed comes right after what is added */
} als_shift;

typedef struct als_device {
    workspace work;
    table_sides cells;
    row_pieces pieces; /* of the step's part */
    bool packed;       /* the last step had the same block of the other side */
    void *state;       /* the steps' own, on the host */
} als_device;

/* No result depends on the number of threads. */
typedef struct als_steps {
    void (*prepare)(als_device *device, int64_t most_rows, int32_t width, int32_t stride, bool uncertain);
    void (*weigh)(als_device *device, const block *cells, float median, float *to);
    void (*shift)(als_device *device, const als_step *step, als_shift shift);
    void (*solve)(als_device *device, const als_step *step);
} als_steps;

SIMD_DECLARE(als_steps, als_steps);
extern const als_steps ALS_ON_GPU;

/* How a GPU takes the parts. */
sides_use als_gpu_use(int32_t width, bool uncertain);

/* A confidence less 1. It is above 0 exactly when the value is. */
SHARED_INLINE float als_weight(float value, float median)
{
    float ratio = value / median;
    float weight = 2.88539008F * (ratio <= FLT_MAX ? log1pf(ratio) : logf(value) - logf(median));
    return value > 0 && weight < 1e-30F ? 1e-30F : weight;
}

typedef struct entry_terms {
    float weight, target;
    float error; /* squared, if the block and the bias were 0; in the step's unit */
} entry_terms;

SHARED_INLINE entry_terms als_terms(const als_step *step, float value, float other_bias, float outside,
                                    float root_unit)
{
    entry_terms terms = {1, value_centered(step->values, value) - other_bias - outside, 0};
    terms.error = (terms.target * root_unit) * (terms.target * root_unit);
    if (step->gram) {
        float wanted = value > 0 ? 1 + value : 0;
        terms.weight = value;
        terms.target = wanted - value * outside;
        terms.error = wanted - outside * (wanted + terms.target);
    }
    return terms;
}

SHARED_INLINE double als_bias_share(const als_step *step, int32_t entries)
{
    return step->bias ? 1 / (entries + step->bias_penalty) : 0;
}

/* A row's sums over its entries, and then over the block's dimensions. */
typedef struct row_sums {
    int32_t entries;
    double targets, errors;
    double others;    /* x . sum g */
    double explained; /* x . (right side + residual + diagonal x) */
    double posterior_variance, squares;
} row_sums;

SHARED_INLINE void als_finish_row(const als_step *step, int64_t row, const row_sums *sums)
{
    double share = als_bias_share(step, sums->entries);
    double bias = (sums->targets - (step->rough ? 0 : sums->others)) * share;
    double explained =
        sums->explained + sums->targets * sums->targets * share + step->bias_penalty * bias * bias;
    float *figures = step->figures + row * ROW_FIGURES;
    bool later = step->first > 0;
    step->own.biases[row] = (float)bias;
    figures[ROW_ERROR] = (float)(sums->errors - explained / step->unit);
    figures[ROW_POSTERIOR_VARIANCE] =
        (float)(sums->posterior_variance / step->unit + (later ? figures[ROW_POSTERIOR_VARIANCE] : 0));
    figures[ROW_BIAS_SQUARE] = (float)(bias * bias / step->unit);
    figures[ROW_WEIGHTED_SQUARES] =
        nearest_float(sums->entries * sums->squares + (later ? figures[ROW_WEIGHTED_SQUARES] : 0));
    figures[ROW_BIAS_SHARE] = (float)share;
    figures[ROW_BIAS_VARIANCE] = (float)(sums->entries * share);
    figures[ROW_FILLED] = 1;
}

/* A row without entries. Its figures stay 0. */
SHARED_INLINE void als_clear(const als_step *step, int64_t row, int32_t at)
{
    step->own.vectors.values[row * step->own.vectors.stride + step->first + at] = 0;
}

/* The upper half of a float, rounded. */
SHARED_INLINE uint16_t als_short_variance(float variance)
{
    return (uint16_t)((float_bits(variance) + 0x8000) >> 16);
}
