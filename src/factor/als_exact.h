/* A row of ALS on the CPU in float64 by elimination, for systems too ill-conditioned for float32. */
#pragma once

#include "factor/als_step.h"
#include "runtime/simd.h"

void SIMD_NAME(als_solve_exactly)(const als_step *step, int64_t row);
