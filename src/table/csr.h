/* Compressed sparse rows: the view that methods work on. Within a row, indices rise strictly. */
#pragma once

#include "base/portable.h"
#include "runtime/context.h"

/* If they exist, the matrix is partial: each rank has all its rows, but only some of its entries. */
typedef struct other_entries {
    bool exist;
    int64_t before, after; /* how many the earlier and the later ranks have */
} other_entries;

typedef struct csr {
    int32_t rows, columns;
    int64_t entries;
    int64_t *offsets; /* rows + 1 */
    int32_t *indices;
    float *values; /* NULL for a pattern, such as a model's history */
    other_entries others;
    /* If not NULL, the indices and values are on the GPU only, and new ones come from this arena (borrow.h).
     */
    struct arena *on_gpu;
} csr;

#define IS_BORROWED(matrix) IS_GPU((matrix)->on_gpu ? ON_GPU : ON_HOST)

typedef struct value_statistics {
    double mean, variance;
    float lowest, highest;
} value_statistics;

static inline int64_t csr_all_entries(const csr *matrix)
{
    return matrix->others.before + matrix->entries + matrix->others.after;
}

SHARED_INLINE int32_t csr_row_length(const csr *matrix, int32_t row)
{
    return (int32_t)(matrix->offsets[row + 1] - matrix->offsets[row]);
}

static inline int32_t csr_size(const csr *matrix, sparsum_axis axis)
{
    return axis == SPARSUM_ROWS ? matrix->rows : matrix->columns;
}

/* The row that has the entry at this place. */
SHARED_INLINE int32_t csr_row_of(const csr *matrix, int64_t place)
{
    int32_t row = 0;
    for (int32_t step = 1 << 30; step > 0; step /= 2)
        row += step < matrix->rows - row && matrix->offsets[row + step] <= place ? step : 0;
    return row;
}

/* The place of an entry, or -1 if there is none. */
SHARED_INLINE int64_t csr_find(const csr *matrix, int32_t row, int32_t column)
{
    const int32_t *indices = matrix->indices + matrix->offsets[row];
    int32_t length = csr_row_length(matrix, row);
    int32_t at = lower_bound(indices, 0, length, column);
    return at < length && indices[at] == column ? matrix->offsets[row] + at : -1;
}

enum { CELLS_AT_ONCE = 32 };

/* Whether each of at most CELLS_AT_ONCE cells has an entry; one with a row or column of -1 has none. For rows
 * that are not in the cache, this is several times as fast as csr_find, as it waits for all at once. */
void csr_has_cells(const csr *matrix, const int32_t *rows, const int32_t *columns, int count, bool *found);

/* Adds an owner to the arrays. */
csr csr_share(const csr *matrix);
void csr_release(csr *matrix);

/* Drops the entries of 0 or less. Arrays that it shares stay as they are. */
sparsum_status csr_keep_positive(csr *matrix, sparsum_error *error);

/* Where the largest size of a value is far from 1, gives the matrix new values that are divided by a power of
 * two, so that their squares fit float32. Returns its exponent, or 0. */
int32_t csr_scale(const sparsum_context *context, csr *matrix, float largest);

/* The same at any thread count. The matrix must have entries, on the host. */
value_statistics csr_statistics(const sparsum_context *context, const csr *matrix);

/* Of all ranks' entries, if it is partial. One of them must have some. */
sparsum_status csr_all_statistics(sparsum_context *context, const csr *matrix, value_statistics *all);

/* Fills `counts` with the number of entries in each row or column: all ranks', if it is partial. */
sparsum_status csr_count(sparsum_context *context, const csr *matrix, sparsum_axis axis, int32_t *counts);

/* A checked copy of the caller's `row_offsets`, whose other threads can change them; NULL after a failure. */
int64_t *csr_take_offsets(const sparsum_entries *given, sparsum_error *error);

/* Whether the offsets and indices keep the rules above, for arrays that came from outside. */
bool csr_is_valid(const sparsum_context *context, const csr *matrix);
