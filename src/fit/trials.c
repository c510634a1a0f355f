#include "fit/trials.h"

#include "base/memory.h"
#include "fit/recency.h"
#include "linear/ranker.h"

trials trials_open(sparsum_context *context, const validation *aside, fit_sizes sizes)
{
    return (trials){.context = context,
                    .aside = aside,
                    .depth = sizes.depth,
                    .fits = {.context = context, .events = &aside->train, .sizes = sizes},
                    .terms = {.context = context, .events = &aside->train}};
}

static void forget_parts(fitted *own)
{
    memory_free(own->parts);
    own->parts = NULL;
}

static void forget(fitted *own)
{
    forget_parts(own);
    weights_release(&own->weights);
    own->exists = false;
}

void trials_release(trials *job)
{
    for (int which = 0; which < WEIGHTED; which++) {
        forget(&job->kept[which]);
        forget(&job->tried[which]);
    }
    memory_free(job->own);
    pool_release(&job->items);
    terms_release(&job->terms);
    fitter_release(&job->fits);
}

static bool suits(const fitted *own, method which, const settings *chosen)
{
    return own->exists && candidate_fits_alike(which, &own->fitted_for, chosen);
}

static fitted *fit_for(trials *job, method which, const settings *chosen)
{
    fitted *own = !job->kept[which].exists || suits(&job->kept[which], which, chosen) ? &job->kept[which]
                                                                                      : &job->tried[which];
    if (!suits(own, which, chosen)) {
        forget(own);
        *own = (fitted){
            .exists = true, .fitted_for = *chosen, .weights = candidate_fit(&job->fits, which, chosen)};
    }
    return own;
}

void trials_accept(trials *job, const settings *chosen)
{
    for (method which = LINEAR; which <= KNN; which++)
        if (suits(&job->tried[which], which, chosen)) {
            forget(&job->kept[which]);
            job->kept[which] = job->tried[which];
            job->tried[which] = (fitted){0};
        }
}

uint64_t *trials_rank(trials *job, const settings *chosen)
{
    sparsum_context *context = job->context;
    const validation *aside = job->aside;
    terms_update(&job->terms, chosen);
    item_weights blend = {0};
    for (method which = LINEAR; which <= KNN; which++)
        if (chosen->shares[which] > 0)
            blend_add(&blend, &job->terms, which, &fit_for(job, which, chosen)->weights);
    block seen = aside->seen;
    seen.values = history_strengths(context, &aside->histories, chosen);
    float *own = chosen->own_share > 0 ? history_own_scores(context, &aside->histories, chosen,
                                                            job->terms.trend, chosen->own_share)
                                       : NULL;
    float *prior = prior_of(context, job->terms.trend, seen.columns, chosen->prior_share);
    uint64_t *lists = memory_new((int64_t)seen.rows * job->depth, sizeof *lists, context->error);
    if (lists) {
        ranker ranked = ranker_open(context, (ranker_request){&blend, seen.columns, job->terms.lifts, prior,
                                                              own != NULL, job->depth, seen.rows, NULL});
        ranker_run(&ranked, &seen, own, aside->keep_seen, lists);
        ranker_close(&ranked);
    }
    memory_free(seen.values);
    memory_free(own);
    memory_free(prior);
    weights_release(&blend);
    return lists;
}

void trials_use_pool(trials *job, uint64_t *const *lists, int count)
{
    for (int which = 0; which < WEIGHTED; which++) {
        forget_parts(&job->kept[which]);
        forget_parts(&job->tried[which]);
    }
    memory_free(job->own);
    job->own = NULL;
    pool_make(job->context, job->aside, lists, count, job->depth, &job->items);
}

static void score_parts(trials *job, method which, const settings *chosen, pool_blend *blend)
{
    fitted *own = fit_for(job, which, chosen);
    const settings *old = &own->scored_for;
    blend->spectra[which] = candidate_spectrum(which, &own->weights, chosen);
    if (!own->parts || old->value_power != chosen->value_power ||
        old->history_half_life != chosen->history_half_life ||
        (which == FILTER && old->vectors != chosen->vectors)) {
        float *strengths = history_strengths(job->context, &job->aside->histories, chosen);
        forget_parts(own);
        own->parts =
            pool_parts(job->context, &job->items, &own->weights, blend->spectra[which].rank, strengths);
        own->scored_for = *chosen;
        memory_free(strengths);
    }
    blend->parts[which] = own->parts;
}

void trials_score(trials *job, const settings *chosen, user_score *scores)
{
    const settings *old = &job->own_for;
    pool_blend blend = {.terms = &job->terms};
    terms_update(&job->terms, chosen);
    for (method which = LINEAR; which <= KNN; which++)
        if (chosen->shares[which] > 0)
            score_parts(job, which, chosen, &blend);
    if (chosen->own_share > 0 &&
        (!job->own || old->own_half_life != chosen->own_half_life ||
         old->own_trend_power != chosen->own_trend_power || old->own_count_power != chosen->own_count_power ||
         old->own_value_power != chosen->own_value_power)) {
        memory_free(job->own);
        job->own = pool_own_scores(job->context, &job->items, &job->terms);
        job->own_for = *chosen;
    }
    blend.own = chosen->own_share > 0 ? job->own : NULL;
    pool_score(job->context, &job->items, &blend, scores);
}
