/* How well components recur between two fits. */
#pragma once

#include "nmf/fit.h"

/* Pairs the components of two H, on the host, so that their cosines have the greatest sum, and adds to
 * `cosines` that of each component of the first. Uses the fit's Gram matrices. */
void add_matched_cosines(const nmf_fit *fit, const float *first, const float *second, double *cosines);
