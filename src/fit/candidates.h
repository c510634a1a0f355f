/* Fitting each method's item weights to a history. */
#pragma once

#include "fit/history.h"
#include "fit/settings.h"
#include "fit/sizes.h"
#include "linear/interactions.h"
#include "linear/weights.h"

/* It keeps what several methods share. Start with the first three, and release it in any case. */
typedef struct fitter {
    sparsum_context *context;
    const history *events;
    fit_sizes sizes;
    float half_life; /* of the next two */
    interactions data;
    csr graph; /* of knn, which the linear model uses too */
} fitter;

void fitter_release(fitter *job);

/* On the context's device. Release the weights in any case. */
item_weights candidate_fit(fitter *job, method which, const settings *chosen);

/* Whether both settings give the same result there. */
bool candidate_fits_alike(method which, const settings *first, const settings *second);

/* A method's low-rank part has the strengths flat + curve x s^2, for the first `rank` strengths s of its fit.
 */
typedef struct spectrum {
    int32_t rank;
    float flat, curve;
} spectrum;

spectrum candidate_spectrum(method which, const item_weights *fitted, const settings *chosen);
