/* Which of a user's items a factor model's score comes from (Hu, Koren and Volinsky, 2008, section 5). The
 * user's factors are M^-1 (sum of t_i h_i) over the history, so item i gives item j the share t_i h_j' M^-1
 * h_i.
 *
 * A model keeps no values. So t_i is the fitted part of a rating, and an implicit entry has the median's
 * confidence. Newcomers bring their own confidences. */
#pragma once

#include "factor/factor_model.h"
#include "model/server.h"

/* What all users have of M: its lower triangle, in the arena. */
const double *factor_shared_gram(arena *memory, const factor_model *model);

/* As a server's step, for the user with these factors. It costs O(rank^2 (rank + history + list)). */
bool factor_explain(const factor_model *model, const double *shared, const float *vector,
                    const explaining *user);
