/* What `fit` tunes. docs/fit.md has the formulas. */
#pragma once

#include "sparsum.h"

/* The first four have item weights, and the first six are the bits of sparsum_fit_method. */
typedef enum method { LINEAR, FILTER, ALS, KNN, TRENDING, POPULARITY, BUY_AGAIN, METHODS } method;
enum { WEIGHTED = KNN + 1 };

extern const char *const METHOD_NAMES[METHODS];

/* A model's file has these floats in this order. A half-life is in the times' unit, and 0 for no decay. */
typedef struct settings {
    float shares[WEIGHTED]; /* in the blend */
    float units[WEIGHTED];  /* the usual best score, which a share is a multiple of */
    float powers[WEIGHTED]; /* of a scored item's popularity */
    float prior_share, own_share;
    float penalty, penalty_power; /* of the linear model */
    float vectors, flat, curve;   /* of the filter; the first is a share of its rank */
    float median, value_power;    /* of the values in a history */
    float own_count_power, own_value_power, own_trend_power;
    float power; /* of popularity, for the whole blend */
    float lift;  /* its power */
    float fit_half_life, history_half_life, trend_half_life, lift_half_life, own_half_life;
} settings;

static inline bool settings_use_times(const settings *chosen)
{
    return chosen->fit_half_life > 0 || chosen->history_half_life > 0 || chosen->trend_half_life > 0 ||
           chosen->lift > 0 || chosen->own_half_life > 0;
}

static inline bool settings_use_weights(const settings *chosen)
{
    return chosen->shares[LINEAR] > 0 || chosen->shares[FILTER] > 0 || chosen->shares[ALS] > 0 ||
           chosen->shares[KNN] > 0;
}

static inline bool settings_use_history(const settings *chosen)
{
    return settings_use_weights(chosen) || chosen->own_share > 0;
}

static inline bool settings_use_values(const settings *chosen)
{
    return (settings_use_weights(chosen) && chosen->value_power != 0) ||
           (chosen->own_share > 0 && chosen->own_value_power != 0);
}

/* The prior's least share, at which it only orders the items that nothing else speaks for. */
#define TIE_BREAKING 1e-4F
