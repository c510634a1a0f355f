/* A search's arrays on the GPU. */
#pragma once

#include "runtime/launch.cuh"

extern "C" {
#include "dist/placement.h"
#include "neighbors/engine.h"
}

/* The dense copy is in strips of STRIP vectors. A strip is a run of stages, a stage is four chunks, and a
 * chunk is 16 bytes of each vector in turn: the layout that tensor cores load. With a unit, a stage holds
 * 64 dimensions as int8. Without, it holds 16, times HALF_SCALE, as the sum of two float16: two chunks of
 * leading parts, then two of remainders. */
enum { STRIP = 128, CHUNK_BYTES = 16, STAGE_CHUNKS = 4, STAGE_BYTES = STRIP * CHUNK_BYTES * STAGE_CHUNKS };
static const float HALF_SCALE = 0x1p14F;

SHARED_INLINE int32_t cell_bytes(bool exact)
{
    return exact ? 1 : 4;
}

SHARED_INLINE int32_t stage_depth(bool exact)
{
    return CHUNK_BYTES * STAGE_CHUNKS / cell_bytes(exact);
}

/* Kernels take it by value. */
typedef struct gpu_index {
    scoring rule;
    int32_t vectors;
    const staircase *stairs;
    const int32_t *order;
    const double *norms;
    const float *sizes;
    block queries;  /* by position, of ranks */
    block postings; /* by rank, of rising positions; packed if there is a unit */
    char *cells;

    /* For each rank below cut_ranks: its first posting in each class, then in each tile, then its end. */
    int32_t classes, tile, tiles;
    int32_t cut_ranks;
    int32_t *cuts;
} gpu_index;

static inline __device__ char *strip_of(const gpu_index &index, int32_t position)
{
    const staircase *stairs = index.stairs;
    int32_t group = staircase_class(stairs, position);
    int64_t before = position / STRIP * STRIP - stairs->starts[group];
    return index.cells +
           (stairs->first_cells[group] + before * stairs->depths[0][group]) * cell_bytes(index.rule.unit > 0);
}

static inline __device__ int32_t first_posting_from(const gpu_index &index, int32_t begin, int32_t end,
                                                    int32_t position)
{
    return lower_bound(index.postings.indices, begin, end,
                       index.rule.unit > 0 ? packed_floor(position) : position);
}

/* The position after the last class that has a dense part with queries of this one. */
SHARED_INLINE int32_t dense_width(const staircase *stairs, int32_t query_class)
{
    return stairs->starts[first_sparse_class(stairs->depths[query_class], stairs->classes, 0)];
}

/* The dense part of the sums of a run of queries: int32_t with a unit, else float. */
typedef struct dense_sums {
    int32_t first, count; /* positions; the first is a multiple of STRIP */
    int32_t stride;       /* a multiple of STRIP */
    int32_t *sums;
} dense_sums;

/* A block of threads for each vector. */
static inline launch_shape block_each(const search_plan *plan)
{
    return {plan->vectors, plan->entries / PLAIN_THREADS >= plan->vectors ? PLAIN_THREADS : WARP, 0};
}

/* The engine's `measure` and `order`. */
sparsum_status measure_vectors(search *job, const int32_t *degrees, vector_survey *survey);
sparsum_status order_vectors(search *job, const int32_t *degrees);

sparsum_status multiply_strips(sparsum_context *context, const gpu_index *index, dense_sums out);

/* How many candidates a block of threads holds sums for. */
int32_t tile_for(const search *job);
sparsum_status search_run_cuda(search *job, const search_task *task);
