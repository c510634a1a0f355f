/* The baseline that `evaluate` shows beside a model of ratings: mean + b_i + c_j. A factor model keeps it, as
 * it keeps no ratings. */
#pragma once

#include "kernels/factors.h"
#include "model/model.h"
#include "runtime/threads/background.h"

/* Its fit, which the host's cores do meanwhile if a GPU fits the model. Start with zeros. */
typedef struct baseline_fit {
    const csr *ratings;
    const int32_t *degrees;
    factors baseline;
    float *scale;
    bool aside; /* on a thread and in a context of its own */
    bool started;
    background thread;
    sparsum_context context;
} baseline_fit;

/* Adds its arrays to a model that has counted its columns' entries. `ratings` is the matrix of the fit, with
 * its values as the user gave them. */
sparsum_status baseline_begin(sparsum_context *context, sparsum_model *model, const csr *ratings,
                              baseline_fit *fit);

/* Says that the GPU's fit is under way. Until then, its preparation needs the host's cores itself. */
void baseline_proceed(baseline_fit *fit);

/* Call it in any case. It waits until the arrays are filled, or stops the fit if the call has failed. */
sparsum_status baseline_end(sparsum_context *context, baseline_fit *fit);

/* The one that the model keeps, or else one that is fitted in the arena to the ratings that it keeps. Its
 * biases are NULL if the model has neither. */
sparsum_status model_find_baseline(arena *memory, const sparsum_model *model, factors *baseline);

/* The highest rating less the lowest, or -1 if the model keeps neither a baseline nor ratings. */
double model_rating_range(const sparsum_model *model);
