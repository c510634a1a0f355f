/* A caller's matrix on the GPU, for the calls that take arrays in place of a table. Only its offsets are on
 * the host, so it cannot be streamed or shared among ranks. */
#pragma once

#include "runtime/arena.h"
#include "table/csr.h"

/* Fails unless the context names one GPU, and that holds all the arrays. */
sparsum_status require_on_gpu(sparsum_context *context, const void *const *arrays, int count);

/* Checks the entries and the two arrays for the results. The matrix has entries unless this fails; release it
 * in any case, and then the arena, which is on the GPU. */
sparsum_status csr_borrow(arena *memory, const sparsum_entries *entries, float *const results[2],
                          csr *matrix);

/* For the first entry that is outside the columns, not after the one before it in its row, or not finite: its
 * place. Otherwise the number of entries. */
int64_t first_faulty_cuda(sparsum_context *context, const csr *matrix);
