/* A truncated singular value decomposition, A = U S V', of a matrix or of it less its columns' means. */
#pragma once

#include "runtime/arena.h"
#include "table/csr.h"

/* On the host, but for the scores of a borrowed matrix. The arrays are the caller's, and come as zeros. */
typedef struct embedding {
    int32_t rank;
    float *scores; /* U S, which is A V: `rank` for each row */
    float *axes;   /* V: likewise for each column. A component's largest is positive */
    float *means;  /* of each column; they stay 0 unless it is centred */
    float *singular_values;
    float *shares; /* of A's sum of squares */
} embedding;

embedding embedding_take(arena *host, int32_t rows, int32_t columns, int32_t rank);

typedef struct decomposition {
    const char *name; /* for messages */
    const csr *cells;
    bool center;
    bool rough; /* a few rounds will do, as only the span counts */
} decomposition;

/* Each chooses the device. A component beyond the matrix's own rank is 0. Ranks all give the whole matrix,
 * multiply their own rows of it, and get the whole result. */
sparsum_status decompose(sparsum_context *context, const decomposition *asked, const embedding *found);

/* Fills the scores of other rows, from the axes and the means. */
sparsum_status project_rows(sparsum_context *context, const char *name, const csr *cells,
                            const embedding *known);
