/* Choosing the settings: each method alone, and then their blend. */
#pragma once

#include "fit/settings.h"
#include "fit/sizes.h"
#include "fit/validation.h"

/* With fewer, the differences between methods are noise. */
enum { FEWEST_USERS = 50 };

typedef enum outcome {
    TUNED,
    TOO_FEW_USERS, /* so the settings are the defaults */
    NO_SIGNAL      /* nothing in a history helps, so the model is its prior */
} outcome;

typedef struct tuning {
    settings chosen;
    outcome found;
    bool tried[METHODS];
    estimate scores[METHODS]; /* nDCG */
    double seconds[METHODS];
    estimate score, gain; /* of the chosen settings; and less that of popularity */
} tuning;

/* `methods` has a bit for each that may be chosen. On the context's device. */
tuning tune(sparsum_context *context, const validation *aside, fit_sizes sizes, unsigned methods,
            sparsum_effort effort);
