/* Compressed sparse rows: the view that methods work on. Within a row, indices rise strictly. */
#ifndef SPARSUM_TABLE_CSR_H
#define SPARSUM_TABLE_CSR_H

#include "base/context.h"
#include "base/portable.h"

typedef struct csr {
    int32_t rows, columns;
    int64_t entries;
    int64_t *offsets; /* rows + 1 */
    int32_t *indices;
    float *values; /* NULL for a pattern, such as a model's history */
} csr;

typedef struct value_statistics {
    double mean, variance;
    float lowest, highest;
} value_statistics;

static inline int32_t csr_row_length(const csr *matrix, int32_t row)
{
    return (int32_t)(matrix->offsets[row + 1] - matrix->offsets[row]);
}

static inline int32_t csr_size(const csr *matrix, sparsum_axis axis)
{
    return axis == SPARSUM_ROWS ? matrix->rows : matrix->columns;
}

/* The place of an entry, or -1 if there is none. */
static inline int64_t csr_find(const csr *matrix, int32_t row, int32_t column)
{
    const int32_t *indices = matrix->indices + matrix->offsets[row];
    int32_t length = csr_row_length(matrix, row);
    int32_t at = lower_bound(indices, 0, length, column);
    return at < length && indices[at] == column ? matrix->offsets[row] + at : -1;
}

void csr_release(csr *matrix);

/* Release the copy whether or not this succeeds. */
sparsum_status csr_without_zeros(const csr *matrix, csr *copy, sparsum_error *error);

/* The same at any thread count. The matrix must have entries. */
value_statistics csr_statistics(const sparsum_context *context, const csr *matrix);

/* Fills `counts` with the number of entries in each row or column. */
sparsum_status csr_count(const sparsum_context *context, const csr *matrix, sparsum_axis axis,
                         int32_t *counts, sparsum_error *error);

/* Whether the offsets and indices keep the rules above, for arrays that came from outside. */
bool csr_is_valid(const sparsum_context *context, const csr *matrix);

#endif
