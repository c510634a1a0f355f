/* Running a solver on a problem. */
#pragma once

#include "factor/problem.h"

/* Whether the fit has a tiny lambda, and is small enough to be given more starts and iterations for it. */
bool factor_can_be_thorough(const factor_problem *problem);

/* Fills the model's arrays, in the user's units. Afterwards the problem is good for nothing else. */
void factor_solve(sparsum_context *context, factor_problem *problem);
