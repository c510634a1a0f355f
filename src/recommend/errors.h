/* The errors of predicted ratings. */
#pragma once

#include "recommend/judge.h"

/* Fills the RMSE and MAE of the model and of its biases, if it predicts the test's values. */
void judge_ratings(judge *job);
