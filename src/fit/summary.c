#include "fit/summary.h"

#include <math.h>
#include <stdio.h>

#include "model/model.h"

/* Standard errors in half of a 95% interval. */
static const double INTERVAL = 1.96;

enum { TEXT_ROOM = 768 };

/* Their sum is 1. A prior that only breaks ties has none. */
static void find_weights(const settings *chosen, double weights[METHODS])
{
    for (int which = 0; which < METHODS; which++)
        weights[which] = which < WEIGHTED ? chosen->shares[which] : 0;
    weights[BUY_AGAIN] = chosen->own_share;
    weights[chosen->trend_half_life > 0 ? TRENDING : POPULARITY] =
        chosen->prior_share > TIE_BREAKING ? chosen->prior_share : 0;
    double sum = 0;
    for (int which = 0; which < METHODS; which++)
        sum += weights[which];
    for (int which = 0; which < METHODS; which++)
        weights[which] /= sum;
}

void summary_report(const tuning *tuned, const validation *aside, const sparsum_fit_options *options)
{
    double weights[METHODS];
    find_weights(&tuned->chosen, weights);
    for (int which = 0; options->on_candidate && which < METHODS; which++) {
        estimate score = tuned->scores[which];
        sparsum_candidate own = {METHOD_NAMES[which],
                                 score.mean,
                                 fdim(score.mean, INTERVAL * score.error),
                                 fmin(score.mean + INTERVAL * score.error, 1),
                                 weights[which],
                                 tuned->seconds[which]};
        if (aside->judged == 0)
            own.ndcg = own.ndcg_low = own.ndcg_high = -1;
        if (tuned->tried[which])
            options->on_candidate(options->candidate_data, &own);
    }
}

static void say_chosen(const settings *chosen, char *text)
{
    double weights[METHODS];
    find_weights(chosen, weights);
    char *at = text;
    for (int which = 0; which < METHODS; which++)
        if (weights[which] == 1)
            at = stpcpy(at, METHOD_NAMES[which]);
        else if (weights[which] > 0)
            at += sprintf(at, "%s%.2f %s", at > text ? " + " : "", weights[which], METHOD_NAMES[which]);
    if (chosen->lift > 0)
        at = stpcpy(at, ", times each item's recent lift");
    if (settings_use_weights(chosen) && (chosen->history_half_life > 0 || chosen->fit_half_life > 0))
        stpcpy(at, ", with more weight for recent events");
}

static void say_verdict(const tuning *tuned, const validation *aside, char *text)
{
    const settings *chosen = &tuned->chosen;
    double popularity = tuned->scores[POPULARITY].mean;
    bool is_popularity = !settings_use_history(chosen) && chosen->trend_half_life == 0;
    double margin = INTERVAL * tuned->gain.error;
    if (tuned->found == TOO_FEW_USERS)
        sprintf(text,
                "too few known users could be set aside to tell the candidates apart (%d, where %d are "
                "needed), so the model has default settings",
                aside->known, FEWEST_USERS);
    else if (is_popularity && tuned->found == NO_SIGNAL)
        sprintf(text,
                "no signal: nothing beats popularity (nDCG@%d %.4f) beyond noise, so the model is popularity",
                aside->count, popularity);
    else if (is_popularity)
        strcpy(text, "the model is popularity"); // NOLINT(*insecureAPI.strcpy): it fits
    else
        sprintf(text, "the model %s popularity: nDCG@%d %.4f (%.4f to %.4f) against %.4f%s",
                tuned->gain.mean > margin    ? "beats"
                : tuned->gain.mean < -margin ? "loses to"
                                             : "is within noise of",
                aside->count, tuned->score.mean, fdim(tuned->score.mean, INTERVAL * tuned->score.error),
                fmin(tuned->score.mean + INTERVAL * tuned->score.error, 1), popularity,
                tuned->found == NO_SIGNAL ? "; a user's history adds nothing to what is trending" : "");
}

void summary_record(const tuning *tuned, const validation *aside, sparsum_model *model, sparsum_error *error)
{
    char text[TEXT_ROOM];
    say_chosen(&tuned->chosen, text);
    model_add_property(model, "chosen", text, error);
    static const char *const KINDS[] = {
        [LATEST] = "the latest", [RANDOM] = "at random", [RUNS] = "in runs from random places"};
    snprintf(text, sizeof text, "%s record%s%s, %s; judged the lists of %s user%s, %s of them known",
             phrase_count(aside->records).text, aside->records == 1 ? "" : "s",
             aside->sampled ? " of a sample of the users" : "", KINDS[aside->kind],
             phrase_count(aside->judged).text, aside->judged == 1 ? "" : "s",
             phrase_count(aside->known).text);
    model_add_property(model, "set_aside", text, error);
    say_verdict(tuned, aside, text);
    char *end = text + strlen(text);
    if (tuned->found == TOO_FEW_USERS && aside->kind == LATEST && aside->train.pairs.rows >= 4 * FEWEST_USERS)
        stpcpy(end, "; a cut at random, in place of by time, would judge more");
    else if (tuned->found == TUNED && tuned->tried[BUY_AGAIN])
        sprintf(end, ", and %.4f for buy-again", tuned->scores[BUY_AGAIN].mean);
    model_add_property(model, "verdict", text, error);
    if (aside->judged > 0)
        model_add_number(model, "ndcg", (float)tuned->score.mean, error);
}
