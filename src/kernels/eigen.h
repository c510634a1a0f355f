/* The eigenvalues and eigenvectors of a symmetric matrix, on the host. */
#pragma once

#include "kernels/dense.h"

/* Both matrices have `size` lines of `stride`. The eigenvectors become the lines of `axes`, and the matrix is
 * spoilt. Stops early if the work is cancelled. */
void eigen_solve(workspace *work, double *matrix, int32_t size, int64_t stride, double *values, double *axes);
