/* Bi-cross-validation (Owen and Perry, 2009): H is fitted without some rows. Half of such a row's columns
 * then give its W, which predicts the other half. */
#pragma once

#include "runtime/arena.h"
#include "table/csr.h"

enum { MOST_AUTO_RANK = 64 };

typedef struct held_out {
    csr fitted; /* the other rows are empty; release it in any case */
    const csr *cells;
    int32_t *rows; /* that are held out */
    int32_t count;
} held_out;

/* The cells must last as long as this does. */
held_out hold_out(arena *host, const csr *cells);

/* The loss on the held-out entries: squared error, or KL. `columns` is H, as `rank` floats for each column.
 */
double held_out_loss(sparsum_context *context, const held_out *split, const float *columns, int32_t rank,
                     sparsum_nmf_loss loss);
