/* The step of solve_cuda.cu, for the table in sparse_cuda.cu. */
#pragma once

#include "kernels/dense.cuh"

extern "C" {
#include "nmf/formulas.h"
}

void solve_on_gpu(nmf_problem *problem, const least_squares *job);
