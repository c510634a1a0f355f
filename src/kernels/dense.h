/* Work on a factor's rows, on the workspace's device. No result depends on the number of threads. */
#pragma once

#include <math.h>

#include "base/random.h"
#include "kernels/workspace.h"

enum { GPU_LANES = 8 /* a sector of its memory */, MOST_STRIDE = SPARSUM_MAX_RANK + 16 };

typedef struct factor_rows {
    float *values;
    int32_t count, stride;
} factor_rows;

static inline factor_rows rows_from(factor_rows all, int64_t first, int64_t count)
{
    factor_rows some = {all.values ? all.values + first * all.stride : NULL, (int32_t)count, all.stride};
    return some;
}

/* The stride that sums and Gram matrices need for this many components. It is below count + 16. */
int32_t dense_stride(const sparsum_context *context, memory_space space, int32_t count);

/* Short runs of rows are added up in float32, unless it is to be `exact`. */
void dense_gram(workspace *work, factor_rows rows, bool exact, double *gram);

/* Each row becomes its product with a square matrix, which is on the host. */
void dense_rotate(workspace *work, factor_rows rows, const float *matrix);

enum { TOTALS, POSITIVE_SQUARES, NEGATIVE_SQUARES, COMPONENT_SUMS };

/* Gives COMPONENT_SUMS lines of a stride each. */
void dense_sum_components(workspace *work, factor_rows rows, double *sums);

/* Component c of `to` becomes component sources[c] of `from` times scales[c]. Those from `count` on stay as
 * they are. */
typedef struct rescaling {
    factor_rows from; /* no values: all ones */
    factor_rows to;
    int32_t count;
    const int32_t *sources; /* on the host, as are the scales. NULL: each its own */
    const double *scales;   /* NULL: 1 */
    bool positive;          /* what is not above 0 becomes `otherwise` */
    float otherwise;
} rescaling;

void dense_rescale(workspace *work, const rescaling *job);

/* Copies the first `count` components of each row to the host, through a scratch of that size. */
void dense_fetch(workspace *work, factor_rows rows, int32_t count, float *scratch, float *on_host);

/* The first `count` components become random numbers from `lowest` to `lowest + range`, and the others 0. */
typedef struct randomizing {
    factor_rows to;
    int32_t count;
    uint64_t seed;
    float lowest, range;
    int64_t first_row; /* the number that the first row has among all ranks' */
} randomizing;

void dense_randomize(workspace *work, const randomizing *job);

/* For the back ends. */

SHARED_INLINE void rescale_one(const rescaling *job, int64_t row, int32_t at)
{
    double value = job->from.values
                       ? job->from.values[row * job->from.stride + (job->sources ? job->sources[at] : at)]
                       : 1;
    value *= job->scales ? job->scales[at] : 1;
    job->to.values[row * job->to.stride + at] = job->positive && value <= 0 ? job->otherwise
                                                : fabs(value) > FLT_MAX     ? INFINITY
                                                                            : (float)value;
}

SHARED_INLINE void randomize_one(const randomizing *job, int64_t row, int32_t at)
{
    float share = 1 - random_uniform(job->seed, (uint64_t)((job->first_row + row) * job->count + at));
    job->to.values[row * job->to.stride + at] = at < job->count ? job->lowest + job->range * share : 0;
}

typedef struct dense_kernel {
    int32_t lanes;
    void (*gram)(const sparsum_context *context, factor_rows rows, bool exact, double *gram);
    void (*rotate)(const sparsum_context *context, factor_rows rows, const float *matrix);
} dense_kernel;

SIMD_DECLARE(dense_kernel, dense_kernel);

void dense_gram_cuda(workspace *work, factor_rows rows, bool exact, double *gram);
void dense_sum_components_cuda(workspace *work, factor_rows rows, double *sums);
void dense_rotate_cuda(workspace *work, factor_rows rows, const float *matrix);
void dense_rescale_cuda(workspace *work, const rescaling *job);
void dense_randomize_cuda(workspace *work, const randomizing *job);
