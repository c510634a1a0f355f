/* Blocks: runs of a matrix's rows that are small enough for 32-bit offsets and for a device. */
#pragma once

#include "runtime/arena.h"
#include "table/csr.h"

typedef struct block {
    int32_t first_row, rows;       /* its place in the whole matrix */
    int32_t first_column, columns; /* indices count from first_column */
    int32_t entries;
    const int32_t *offsets; /* rows + 1, from 0 */
    const int32_t *indices;
    const float *values; /* or NULL */
} block;

typedef struct block_iterator {
    const csr *matrix;
    int32_t most_rows, most_entries;
    int32_t next_row;
    int32_t *offsets;
} block_iterator;

/* A block has at least one row, and otherwise keeps both limits and the context's. */
block_iterator blocks_of(const sparsum_context *context, const csr *matrix, int64_t most_rows,
                         int64_t most_entries);

/* The block lasts until the next call. Its `rows` are 0 at the end. */
sparsum_status blocks_next(block_iterator *blocks, block *next, sparsum_error *error);
void blocks_release(block_iterator *blocks);

/* Rows of a block of the host, from `first` on: at least one, and otherwise within both limits. */
block block_slice(arena *host, const block *all, int32_t first, int64_t most_rows, int64_t most_entries);

/* The block where the arena's device can read it. */
block block_mirror(arena *memory, const block *on_host);

/* Likewise a whole matrix, which must not be written to. */
csr csr_mirror(arena *memory, const csr *on_host);

/* A matrix of at most 2^31 - 1 entries as one block, where the arena's device can read it. */
sparsum_status block_of_all(arena *memory, const csr *matrix, block *whole);

/* The matrix's rows or columns as dense vectors on the host, which may be its own values. */
const float *csr_dense(arena *host, const csr *matrix, sparsum_axis of);

/* Of a matrix with values, whose rows count from `first_row`. Release the transpose in any case. */
sparsum_status csr_transpose(const sparsum_context *context, const csr *source, int32_t first_row,
                             csr *transposed);

/* The transpose of a matrix with at most 2^31 - 1 entries, made in an arena of the GPU. */
csr csr_transpose_cuda(arena *memory, const csr *on_host);

/* Each writes the transposed block into the arena, on the device that holds `source`. */
sparsum_status block_transpose(arena *memory, const block *source, block *transposed);
sparsum_status block_transpose_cuda(arena *memory, const block *source, block *transposed);
