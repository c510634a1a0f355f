/* The GPU's solvers of the subproblems. */
#pragma once

#include "kernels/dense.cuh"

extern "C" {
#include "nmf/formulas.h"
}

void solve_on_gpu(nmf_problem *problem, const least_squares *job);

/* For a job that has `settled`, with the rates and then the Gram matrix, line by line, in the workspace. */
void settle_on_gpu(workspace *work, const least_squares *job);
