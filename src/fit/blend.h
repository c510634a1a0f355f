/* From the methods' weights and the settings to one form of score (linear/ranker.h). */
#pragma once

#include "fit/candidates.h"

/* What the settings make of each item's popularity. Start with the first two, and release it in any case. */
typedef struct item_terms {
    sparsum_context *context;
    const history *events;
    settings made_for;
    float *users;  /* how many have it */
    float *trend;  /* the same, with each counting less by age */
    float *prior;  /* the trend as a share of the largest; NaN for an item without users */
    float *recent; /* likewise, by the half-life of the lifts; NULL until one is needed */
    float *lifts;
    float *powers[WEIGHTED];
} item_terms;

/* Computes those whose settings have changed. */
void terms_update(item_terms *terms, const settings *chosen);
void terms_release(item_terms *terms);

/* The caller frees it. */
float *prior_of(const sparsum_context *context, const float *trend, int32_t items, float share);

/* Adds a method's part of the blend. The terms must be up to date. */
void blend_add(item_weights *blend, const item_terms *terms, method which, const item_weights *fitted);

/* Fits the methods that have a share, and blends them. Release the weights in any case. */
item_weights blend_fit(const item_terms *terms, fit_sizes sizes);
