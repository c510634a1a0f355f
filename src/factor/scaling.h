/* A solver sees ratings times a power of 256 that brings their deviation near 1, so that its float32 sums
 * neither overflow nor vanish. That is exact, and so is its root, by which the factors are scaled. */
#pragma once

#include "factor/problem.h"

/* Turns a problem that is in the user's units into the solver's. Its matrix stays as it is. */
void scaling_apply(factor_problem *problem);

/* Turns the solved arrays back. A solver that took a lower rank than the options' has left its vectors
 * packed; they get zeros for the rest. */
void scaling_undo(const sparsum_context *context, const factor_problem *problem);
