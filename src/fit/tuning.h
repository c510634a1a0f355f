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

typedef struct tuning_request {
    const validation *aside;
    fit_sizes sizes;
    unsigned methods; /* a bit for each that may be chosen */
    sparsum_effort effort;
} tuning_request;

/* On the context's device. The ranks call it together. */
tuning tune(sparsum_context *context, const tuning_request *request);
