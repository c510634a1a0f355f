/* CCD++: what its driver (ccd.c) and its two back ends share. */
#pragma once

#include "base/random.h"
#include "factor/ccd_panel.h"
#include "factor/problem.h"

/* Factors are stored in quads: [quad][row][QUAD], so that one load gathers four. With biases, the first
 * two factors hold them: W is (1, row bias, ...) and H is (column bias, 1, ...). */
enum { QUAD = 4, COLUMN_BIAS = 0, ROW_BIAS = 1, BIAS_FACTORS = 2 };

typedef struct ccd_side {
    sparsum_axis axis;
    int32_t count;
    int32_t rank, first_rank, quads; /* first_rank is 0, or BIAS_FACTORS */
    int32_t start;
    float start_range;
    float *factors;
    const int32_t *degrees;
} ccd_side;

typedef struct ccd_sums {
    float numerator, denominator;
} ccd_sums;

typedef struct ccd_totals {
    double numerator, denominator;
} ccd_totals;

typedef enum ccd_mode {
    CCD_READ,   /* sums for one factor of the open quad */
    CCD_SWITCH, /* the same, after closing one quad and opening the next */
    CCD_LOSS    /* the numerator is the sum of squared errors */
} ccd_mode;

/* With r the stored residual, which lacks the open quad, and g the gathered value of `slot`:
 *
 *   numerator = sum (r - the quad's three other products) g        denominator = sum g^2 */
typedef struct ccd_pass {
    ccd_mode mode;
    int32_t slot;
    const float *own, *gathered;               /* the open quad, for the whole of each side */
    const float *own_closed, *gathered_closed; /* the quad that a switch closes */
    const float *stale; /* if not NULL, gathered slot 0 as it was when the residual last subtracted it */
    ccd_sums *sums;     /* for each segment */
} ccd_pass;

/* Adds each owner's sums; then stores numerator / (denominator + penalty), or carries them on to the
 * next panel that has the same owners. */
typedef struct ccd_update {
    const ccd_sums *sums;
    ccd_totals *carry;
    bool from_carry, to_carry;
    float *factor; /* every QUAD-th float */
    float *stale;  /* if not NULL, gets the old values */
    const int32_t *degrees;
    double penalty_per_entry, penalty_per_owner;
} ccd_update;

typedef struct ccd_steps {
    sparsum_status (*transpose)(arena *memory, const block *source, block *transposed);

    /* Makes a panel, in the arena, of the centred values. The block is on the same device. */
    sparsum_status (*build_panel)(arena *memory, const block *source, value_map map, ccd_panel *panel);
    void (*start_side)(sparsum_context *context, const ccd_side *side);
    void (*pass)(sparsum_context *context, const ccd_panel *panel, const ccd_pass *pass);
    void (*update)(sparsum_context *context, const ccd_panel *panel, const ccd_update *update);

    /* Each fills SUM_PARTS partial sums on the device, in an order that the data alone decides. */
    void (*sum_numerators)(sparsum_context *context, const ccd_sums *sums, int32_t count, double *parts);
    void (*sum_penalties)(sparsum_context *context, const ccd_side *side, double lambda, double *parts);

    /* From quads to a vector and a bias for each row, on the device. */
    void (*unpack_side)(sparsum_context *context, const ccd_side *side, const factor_side *to);
} ccd_steps;

enum { SUM_PARTS = 1024 };

extern const ccd_steps ccd_steps_cpu, ccd_steps_cuda;

sparsum_status ccd_build_panel_cpu(arena *memory, const block *source, value_map map, ccd_panel *panel);
sparsum_status ccd_build_panel_cuda(arena *memory, const block *source, value_map map, ccd_panel *panel);

enum { CPU_SLICE_LANES = 16 };

typedef struct ccd_kernel {
    void (*pass)(const ccd_panel *panel, const ccd_pass *pass, int32_t first_slice, int32_t end_slice);
} ccd_kernel;

SIMD_DECLARE(ccd_kernel, ccd_kernel);

SHARED_INLINE int64_t ccd_place(const ccd_side *side, int64_t row, int32_t factor)
{
    return ((int64_t)(factor / QUAD) * side->count + row) * QUAD + factor % QUAD;
}

/* W starts uniform and H at 0, so the first residual is the values themselves. Only the first start is all
 * positive. */
SHARED_INLINE float ccd_first_value(const ccd_side *side, uint64_t seed, int64_t row, int32_t factor)
{
    if (factor < side->first_rank)
        return factor == (side->axis == SPARSUM_ROWS ? COLUMN_BIAS : ROW_BIAS) ? 1.0F : 0.0F;
    factor -= side->first_rank;
    if (side->axis == SPARSUM_COLUMNS || factor >= side->rank)
        return 0;
    float share =
        random_uniform(start_seed(seed, side->start), (uint64_t)row * SPARSUM_MAX_RANK + (uint64_t)factor);
    return side->start_range * (side->start > 0 ? share - 0.5F : share);
}

SHARED_INLINE float ccd_bias(const ccd_side *side, int64_t row)
{
    int32_t factor = side->axis == SPARSUM_ROWS ? ROW_BIAS : COLUMN_BIAS;
    return side->first_rank ? side->factors[ccd_place(side, row, factor)] : 0;
}

/* What one row adds to the objective, for the factors of one quad. */
SHARED_INLINE double ccd_penalty(const ccd_side *side, double lambda, int64_t row, int32_t quad)
{
    double squares = 0;
    for (int32_t factor = (int32_t)larger((int64_t)quad * QUAD, side->first_rank); factor < (quad + 1) * QUAD;
         factor++) {
        double value = side->factors[ccd_place(side, row, factor)];
        squares += value * value;
    }
    double bias = quad == 0 ? ccd_bias(side, row) : 0;
    return lambda * side->degrees[row] * squares + BIAS_PENALTY * bias * bias;
}

SHARED_INLINE void ccd_apply(const ccd_update *update, int64_t owner, ccd_totals totals)
{
    /* Below this, squares have underflowed in float32: nothing is known, as for an empty row. */
    const double least_denominator = 1e-30;
    if (update->from_carry) {
        totals.numerator += update->carry[owner].numerator;
        totals.denominator += update->carry[owner].denominator;
    }
    if (update->to_carry) {
        update->carry[owner] = totals;
        return;
    }
    totals.denominator += update->penalty_per_entry * update->degrees[owner] + update->penalty_per_owner;
    if (update->stale)
        update->stale[owner] = update->factor[QUAD * owner];
    update->factor[QUAD * owner] =
        totals.denominator < least_denominator ? 0 : (float)(totals.numerator / totals.denominator);
}

/* For a problem that has just its options and the matrix's shape: the time on one core, and the job_plan. */
double ccd_seconds(const factor_problem *problem);
void ccd_plan(sparsum_context *context, const factor_problem *problem);
sparsum_status ccd_fit(sparsum_context *context, const factor_problem *problem);
