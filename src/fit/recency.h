/* What the pairs of a history count for, by their values and ages. The caller frees each array. */
#pragma once

#include "fit/history.h"
#include "fit/settings.h"

/* From a sample, so that a few stray times change nothing. All are 0 without times. */
typedef struct period {
    float now;
    float span; /* back to the time by which a tenth of the pairs had come */
} period;

period history_period(const sparsum_context *context, const history *own);

/* Of the values above 0, from a sample. */
float history_median(const sparsum_context *context, const history *own);

/* The pairs, with 1 for one of now, down to `least` for an old one, and 0 for a value that is not above 0.
 * Release them in any case. */
csr decayed_pairs(const sparsum_context *context, const history *own, float half_life, float least);

/* Each item's users, who count for half as much with every half-life. */
float *item_trend(const sparsum_context *context, const history *own, float half_life);

/* Each pair's x in its user's scores. Ages count from the user's latest event, and a user's squares add up
 * to 1. */
float *history_strengths(const sparsum_context *context, const history *own, const settings *chosen);

/* What each pair adds to its own item's score. A user's largest is `share`. */
float *history_own_scores(const sparsum_context *context, const history *own, const settings *chosen,
                          const float *trend, float share);
