/* A search's arrays on the CPU, and its inner loops. */
#pragma once

#include "neighbors/engine.h"
#include "runtime/isa.h"

/* The dense copy is in strips of STRIP candidates, each with a line for every dimension of its depth. A
 * line holds floats in order; or bytes, with candidate c of each half at 2c and 2c + 1. */
enum { STRIP = CLASS_STEP, MOST_CPU_DEPTH = 1 << 19 };

/* The greatest value whose square fits in a byte. */
enum { HIGHEST_CPU_UNITS = 15 };

typedef struct cpu_index {
    block queries;          /* by position, of ranks, which rise if there is a dense copy */
    block postings;         /* by rank, of rising positions; packed if there is a unit */
    int32_t *sparse_starts; /* by rank: its first posting that the dense copy lacks */
    void *cells;
} cpu_index;

static inline void *strip_of(const search *job, int32_t group, int32_t first_position)
{
    const staircase *stairs = &job->plan.stairs;
    const cpu_index *index = job->index;
    int64_t cell = stairs->first_cells[group] +
                   (int64_t)(first_position - stairs->starts[group]) * stairs->depths[0][group];
    return (char *)index->cells + cell * (job->plan.rule.unit > 0 ? 1 : (int64_t)sizeof(float));
}

sparsum_status search_run_cpu(search *job, const search_task *task);

typedef struct entry_run {
    const int32_t *ranks;
    const float *values;
    int32_t count;
} entry_run;

/* Sums are int32_t with a unit, and double without. */
typedef struct strip_kernel {
    /* Adds a query's entries times their lines to STRIP sums. */
    void (*add)(const void *strip, entry_run entries, int32_t largest, void *sums);
    /* Moves those of STRIP sums that pass the screen into `passed`, and zeroes all. Returns how many. */
    int32_t (*sift)(void *sums, const float *sizes, screen line, int32_t *places, double *passed);
} strip_kernel;

typedef struct strip_kernels {
    strip_kernel exact, general;
} strip_kernels;

SIMD_DECLARE(strip_kernels, strip_kernels);
