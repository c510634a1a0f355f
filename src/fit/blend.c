#include "fit/blend.h"

#include <math.h>

#include "base/memory.h"
#include "dist/thread_ranks.h"
#include "fit/recency.h"
#include "fit/sharing.h"
#include "kernels/dense.h"

enum { THREAD_ITEMS = 1 << 13 };

/* The users that are added to both sides of an item's lift, so that a rare item's is near 1. */
static const float LIFT_SMOOTHING = 5;

/* Of an item's users: keeps those that are long past in their order. */
static const float LEAST_TREND = 1e-6F;

void terms_release(item_terms *terms)
{
    memory_free(terms->users);
    memory_free(terms->trend);
    memory_free(terms->prior);
    memory_free(terms->recent);
    memory_free(terms->lifts);
    for (int which = 0; which < WEIGHTED; which++)
        memory_free(terms->powers[which]);
    *terms = (item_terms){.context = terms->context, .events = terms->events};
}

float *prior_of(const sparsum_context *context, const float *trend, int32_t items, float share)
{
    float *prior = memory_new(items, sizeof *prior, context->error);
    int32_t largest = 0; /* positive floats are in the order of their bits, and these loops need no branch */
    for (int32_t item = 0; item < items && prior; item++)
        largest = (int32_t)float_bits(trend[item]) > largest ? (int32_t)float_bits(trend[item]) : largest;
    for (int32_t item = 0; item < items && prior; item++)
        prior[item] = float_from_bits(float_bits(share * (trend[item] / float_from_bits((uint32_t)largest))) |
                                      (trend[item] > 0 ? 0 : float_bits(NAN)));
    return prior;
}

static void replace(float **array, float *made)
{
    memory_free(*array);
    *array = made;
}

static float *find_trend(const item_terms *terms, float half_life)
{
    float *trend = item_trend(terms->context, terms->events, half_life);
    for (int32_t item = 0; trend && item < terms->events->pairs.columns; item++)
        trend[item] = fmaxf(trend[item], LEAST_TREND * terms->users[item]);
    return trend;
}

/* How many more users an item has now than its popularity would give it. */
static float *find_lifts(const item_terms *terms, const settings *chosen)
{
    int32_t items = terms->events->pairs.columns;
    const float *recent = terms->recent ? terms->recent : terms->users;
    float *lifts = memory_new(items, sizeof *lifts, terms->context->error);
    if (!lifts)
        return NULL;
    double totals[2] = {0, 0};
    for (int32_t item = 0; item < items; item++) {
        totals[0] += terms->users[item];
        totals[1] += recent[item];
    }
    float scale = totals[1] > 0 ? (float)(totals[0] / totals[1]) : 0;
    PARALLEL_FOR(context_threads(terms->context, items, THREAD_ITEMS))
    for (int32_t item = 0; item < items; item++)
        lifts[item] = powf((scale * recent[item] + LIFT_SMOOTHING) / (terms->users[item] + LIFT_SMOOTHING),
                           chosen->lift);
    return lifts;
}

/* Popularity is taken beside that of the mean pair's item, so that a power means the same for more users. */
static float *find_powers(const item_terms *terms, float power)
{
    int32_t items = terms->events->pairs.columns;
    float *powers = memory_new(items, sizeof *powers, terms->context->error);
    if (!powers)
        return NULL;
    double sums[2] = {0, 0};
    for (int32_t item = 0; item < items; item++) {
        sums[0] += terms->users[item];
        sums[1] += (double)terms->users[item] * terms->users[item];
    }
    PARALLEL_FOR(context_threads(terms->context, items, THREAD_ITEMS))
    for (int32_t item = 0; item < items; item++)
        powers[item] =
            terms->users[item] > 0 ? powf((float)(terms->users[item] * sums[0] / sums[1]), power) : 0;
    return powers;
}

void terms_update(item_terms *terms, const settings *chosen)
{
    const settings *old = &terms->made_for;
    if (!terms->users)
        terms->users = item_trend(terms->context, terms->events, 0);
    if (!terms->trend || old->trend_half_life != chosen->trend_half_life) {
        replace(&terms->trend, chosen->trend_half_life > 0 ? find_trend(terms, chosen->trend_half_life)
                                                           : memory_share(terms->users));
        replace(&terms->prior, prior_of(terms->context, terms->trend, terms->events->pairs.columns, 1));
    }
    if (old->lift_half_life != chosen->lift_half_life)
        replace(&terms->recent, NULL);
    if (!terms->recent && chosen->lift > 0)
        terms->recent = find_trend(terms, chosen->lift_half_life);
    if (!terms->lifts || old->lift != chosen->lift || old->lift_half_life != chosen->lift_half_life)
        replace(&terms->lifts, find_lifts(terms, chosen));
    for (int which = 0; which < WEIGHTED; which++)
        if (!terms->powers[which] || old->powers[which] + old->power != chosen->powers[which] + chosen->power)
            replace(&terms->powers[which], find_powers(terms, chosen->powers[which] + chosen->power));
    terms->made_for = *chosen;
}

void blend_add(item_weights *blend, const item_terms *terms, method which, const item_weights *fitted)
{
    const settings *chosen = &terms->made_for;
    if (!context_ok(terms->context))
        return;
    spectrum own = candidate_spectrum(which, fitted, chosen);
    float strengths[MOST_STRIDE];
    for (int32_t at = 0; at < own.rank; at++)
        strengths[at] = own.flat + own.curve * fitted->strengths[at] * fitted->strengths[at];
    weights_add(terms->context, blend, fitted, terms->events->pairs.columns,
                chosen->shares[which] / chosen->units[which], own.flat != 0 || own.curve != 0 ? own.rank : 0,
                strengths, terms->powers[which]);
}

typedef struct shared_fit {
    const item_terms *terms;
    fit_sizes sizes;
    item_weights weights[WEIGHTED];
} shared_fit;

static sparsum_status fit_on_rank(sparsum_context *member, void *data)
{
    shared_fit *all = data;
    const settings *chosen = &all->terms->made_for;
    item_weights unused[WEIGHTED] = {0};
    item_weights *weights = member->is_helper ? unused : all->weights;
    fitter job = {.context = member, .events = all->terms->events, .sizes = all->sizes};
    rank_place place;
    apart_begin(member, &place);
    for (method which = LINEAR; which <= KNN; which++)
        if (chosen->shares[which] > 0 && sharing_has(&place, which))
            weights[which] = candidate_fit(&job, which, chosen);
    fitter_release(&job);
    apart_end(&place);
    for (method which = LINEAR; which <= KNN; which++) {
        if (chosen->shares[which] > 0)
            share_weights(member, which, &weights[which], job.events->pairs.columns);
        weights_release(&unused[which]);
    }
    return context_status(member);
}

item_weights blend_fit(const item_terms *terms, fit_sizes sizes)
{
    shared_fit all = {.terms = terms, .sizes = sizes};
    run_on_ranks(terms->context, fit_on_rank, &all);
    item_weights blend = {0};
    for (method which = LINEAR; which <= KNN; which++) {
        if (terms->made_for.shares[which] > 0)
            blend_add(&blend, terms, which, &all.weights[which]);
        weights_release(&all.weights[which]);
    }
    return blend;
}
