/* Which of a user's items a neighbourhood model's score comes from. Between items, each has its own voice.
 * Between users, a neighbour's voice is shared equally among the items that both have. */
#pragma once

#include "knn/knn_scores.h"
#include "model/server.h"

/* As a server's step. `own` and `row` are as for knn_rank_user. */
bool knn_explain(const knn_ranking *ranking, int32_t own, int32_t row, const explaining *user);
