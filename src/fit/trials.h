/* Trying settings on the part that is set aside. What a trial shares with earlier ones is not computed again.
 */
#pragma once

#include "fit/pool.h"

typedef struct fitted {
    bool exists;
    settings fitted_for, scored_for;
    item_weights weights;
    item_parts *parts; /* in the pool, or NULL */
} fitted;

/* Start with trials_open, and release it in any case. */
typedef struct trials {
    sparsum_context *context;
    const validation *aside;
    int32_t depth;
    fitter fits;
    item_terms terms;
    pool items;
    fitted kept[WEIGHTED]; /* for the settings that were last accepted */
    fitted tried[WEIGHTED];
    float *own; /* in the pool, or NULL */
    settings own_for;
} trials;

trials trials_open(sparsum_context *context, const validation *aside, fit_sizes sizes);
void trials_release(trials *job);

/* Ranks all items, and gives `depth` places for each user. The caller frees the lists. */
uint64_t *trials_rank(trials *job, const settings *chosen);

/* Makes the pool, from these lists. */
void trials_use_pool(trials *job, uint64_t *const *lists, int count);

/* Scores each judged user by ranking the pool. */
void trials_score(trials *job, const settings *chosen, user_score *scores);

/* Keeps the fits of these settings while others are tried. */
void trials_accept(trials *job, const settings *chosen);
