#include "fit/tuning.h"

#include "base/memory.h"
#include "base/system.h"
#include "base/top_list.h"
#include "dist/communicator.h"
#include "dist/thread_ranks.h"
#include "fit/climber.h"
#include "fit/recency.h"
#include "fit/sharing.h"

/* Half-lives are shares of the history's span. */
static const float HALF_LIVES[] = {0, 0x1p-1F, 0x1p-2F, 0x1p-3F, 0x1p-4F, 0x1p-5F, 0x1p-6F, 0x1p-7F, 0x1p-8F};
static const float FEW_HALF_LIVES[] = {0, 0x1p-2F, 0x1p-4F, 0x1p-6F, 0x1p-8F};
static const float SHARES[] = {0, 0.03F, 0.06F, 0.125F, 0.25F, 0.5F, 1, 2, 4, 8};
static const float PRIOR_SHARES[] = {TIE_BREAKING, 0.03F, 0.06F, 0.125F, 0.25F, 0.5F, 1, 2, 4, 8};
static const float POWERS[] = {-0.4F, -0.3F, -0.2F, -0.1F, -0.05F, 0, 0.05F, 0.1F, 0.2F, 0.3F, 0.45F, 0.6F};
static const float LIFTS[] = {0, 0.25F, 0.5F, 0.75F, 1, 1.25F};
static const float VALUE_POWERS[] = {0, 0.25F, 0.5F, 1};
static const float TREND_POWERS[] = {0, 0.125F, 0.25F, 0.5F};
static const float PENALTIES[] = {1 / 27.0F, 1 / 9.0F, 1 / 3.0F, 1, 3, 9, 27};
static const float PENALTY_POWERS[] = {0.25F, 0.6F, 0.9F};
static const float VECTORS[] = {1 / 16.0F, 0.25F, 0.5F, 1};
static const float FLATS[] = {0, 0.03F, 0.06F, 0.125F, 0.25F, 0.5F, 1, 2};
static const float CURVES[] = {-0.25F, 0, 0.5F, 1};

/* Where the search starts, and what stands if too few users can be set aside. */
static const settings DEFAULTS = {.units = {1, 1, 1, 1},
                                  .prior_share = TIE_BREAKING,
                                  .penalty = 1,
                                  .penalty_power = 0.25F,
                                  .vectors = 1,
                                  .flat = 0.25F,
                                  .own_count_power = 1};
static const float USUAL_HALF_LIFE = 0x1p-4F;
static const float USUAL_LIFT = 0.5F;
static const float USUAL_RATING_POWER = 0.5F;

/* The best of many tries gains about two standard errors by chance, so a signal must show this many. */
static const double SURE_ERRORS = 3;

/* A method that gains fewer on the prior is not worth the settings that are costly to try. */
static const double PROMISING_ERRORS = 1.5;

typedef struct tuner {
    sparsum_context *context;
    const validation *aside;
    unsigned methods;
    sparsum_effort effort;
    bool timed, searches;
    float span;
    arena memory;
    trials tried;
    climber search;
    settings base;            /* no method has a share in it */
    uint64_t *lists[METHODS]; /* of each method alone */
    user_score *scores[METHODS];
    settings alone[METHODS];
    method prior, best;
    tuning result;
} tuner;

static bool may_use(const tuner *job, method which)
{
    return which == BUY_AGAIN ? job->aside->keep_seen : job->methods >> which & 1;
}

static bool has_prior(const tuner *job)
{
    return may_use(job, TRENDING) || may_use(job, POPULARITY);
}

/* Where no prior may be chosen, the trend still serves unknown users. Without a cut by time, it has to be
 * asked for. */
static bool may_trend(const tuner *job)
{
    return job->timed ? may_use(job, TRENDING) || !has_prior(job)
                      : may_use(job, TRENDING) && !may_use(job, POPULARITY);
}

static float *share_of(settings *chosen, method which)
{
    return which <= KNN         ? &chosen->shares[which]
           : which == BUY_AGAIN ? &chosen->own_share
                                : &chosen->prior_share;
}

/* Scores a method's settings by ranking all items. */
static void judge(tuner *job, method which, const settings *chosen)
{
    memory_free(job->lists[which]);
    job->lists[which] = trials_rank(&job->tried, chosen);
    job->alone[which] = *chosen;
    job->result.tried[which] = true;
    if (context_ok(job->context))
        score_lists(job->aside, job->lists[which], job->tried.depth, job->scores[which]);
}

static double objective_of(const tuner *job, const user_score *scores)
{
    return context_ok(job->context) ? mean_score(job->aside, scores, NULL, true).mean : 0;
}

static bool is_better(const tuner *job, const user_score *scores, const user_score *others, double errors)
{
    estimate gain =
        context_ok(job->context) ? mean_score(job->aside, scores, others, true) : (estimate){0, 0};
    return gain.mean > errors * gain.error;
}

static void tune_trend(tuner *job)
{
    settings chosen = job->alone[POPULARITY];
    float best = USUAL_HALF_LIFE * job->span;
    double most = 0;
    for (int at = 1; job->aside->judged >= FEWEST_USERS && at < COUNT_OF(HALF_LIVES); at++) {
        chosen.trend_half_life = HALF_LIVES[at] * job->span;
        judge(job, TRENDING, &chosen);
        double objective = objective_of(job, job->scores[TRENDING]);
        best = objective > most ? chosen.trend_half_life : best;
        most = fmax(most, objective);
    }
    chosen.trend_half_life = best;
    judge(job, TRENDING, &chosen);
    if (job->aside->judged < FEWEST_USERS || (may_use(job, TRENDING) && !may_use(job, POPULARITY)) ||
        is_better(job, job->scores[TRENDING], job->scores[POPULARITY], SURE_ERRORS))
        job->prior = TRENDING;
}

/* The mean of the users' best scores. */
static float usual_best(const tuner *job, const uint64_t *lists)
{
    const block *seen = &job->aside->seen;
    double sum = 0;
    int32_t users = 0;
    for (int32_t user = 0; context_ok(job->context) && user < seen->rows; user++)
        if (seen->offsets[user + 1] > seen->offsets[user] && lists[(int64_t)user * job->tried.depth]) {
            sum += fmaxf(top_score(lists[(int64_t)user * job->tried.depth]), 0);
            users++;
        }
    return sum > 2.0 * TIE_BREAKING * users ? (float)(sum / users) : 1;
}

static bool climb_lift(tuner *job)
{
    climber *search = &job->search;
    bool changed = job->timed && climb(search, &search->best.lift, LADDER(LIFTS, false), 1);
    return (search->best.lift > 0 &&
            climb(search, &search->best.lift_half_life,
                  (ladder){HALF_LIVES + 1, COUNT_OF(HALF_LIVES) - 1, true}, job->span)) |
           changed;
}

static void climb_history(tuner *job)
{
    climber *search = &job->search;
    if (job->timed)
        climb(search, &search->best.history_half_life, LADDER(FEW_HALF_LIVES, true), job->span);
    if (job->aside->train.pairs.values)
        climb(search, &search->best.value_power, LADDER(VALUE_POWERS, true), 1);
}

/* The settings of one method that need no new fit. */
static bool climb_method(tuner *job, method which)
{
    climber *search = &job->search;
    settings *best = &search->best;
    bool changed = which <= KNN && climb(search, &best->powers[which], LADDER(POWERS, false), 1);
    if (which == FILTER) {
        changed |= climb(search, &best->flat, LADDER(FLATS, false), 1);
        changed |= climb(search, &best->curve, LADDER(CURVES, false), 1);
    }
    if (which == BUY_AGAIN)
        changed |= climb(search, &best->own_trend_power, LADDER(TREND_POWERS, false), 1);
    if (which == BUY_AGAIN && job->timed)
        changed |= climb(search, &best->own_half_life, LADDER(HALF_LIVES, false), job->span);
    if (which == BUY_AGAIN && job->aside->train.counts)
        changed |= climb(search, &best->own_count_power, LADDER(VALUE_POWERS, false), 1);
    if (which == BUY_AGAIN && job->aside->train.pairs.values)
        changed |= climb(search, &best->own_value_power, LADDER(VALUE_POWERS, false), 1);
    return changed;
}

static void climb_alone(tuner *job, method which)
{
    climber *search = &job->search;
    settings *best = &search->best;
    bool changed = climb_lift(job);
    changed |= climb_method(job, which);
    if (has_prior(job) && !is_better(job, search->scores, job->scores[job->prior], PROMISING_ERRORS))
        return;
    if (which == LINEAR)
        changed |= climb(search, &best->penalty, LADDER(PENALTIES, true), 1);
    if (which == LINEAR && job->effort != SPARSUM_EFFORT_FAST)
        changed |= climb(search, &best->penalty_power, LADDER(PENALTY_POWERS, true), 1);
    if (which == FILTER)
        changed |= climb(search, &best->vectors, LADDER(VECTORS, true), 1);
    if (which <= KNN)
        climb_history(job);
    if (changed) {
        climb_method(job, which);
        climb_lift(job);
    }
}

/* Its pool has its lists with no lift and with a strong one, and those of the prior. */
static void tune_alone(tuner *job, method which)
{
    settings chosen = job->base;
    *share_of(&chosen, which) = 1;
    judge(job, which, &chosen);
    if (job->searches) {
        settings other = chosen;
        other.lift = 1;
        uint64_t *lists[] = {job->lists[which], job->lists[job->prior],
                             job->timed ? trials_rank(&job->tried, &other) : NULL};
        trials_use_pool(&job->tried, lists, COUNT_OF(lists) - !job->timed);
        memory_free(lists[2]);
        climb_from(&job->search, &chosen);
        climb_alone(job, which);
        if (job->search.changes > 0)
            judge(job, which, &job->search.best);
    }
    if (which <= KNN)
        job->alone[which].units[which] = usual_best(job, job->lists[which]);
}

/* The best method's settings, with what each of the others has tuned of its own. */
static settings start_of_blend(const tuner *job, method best)
{
    settings start = job->alone[best];
    for (method which = LINEAR; which <= KNN; which++)
        if (job->result.tried[which]) {
            start.powers[which] = job->alone[which].powers[which];
            start.units[which] = job->alone[which].units[which];
        }
    const settings *linear = job->result.tried[LINEAR] ? &job->alone[LINEAR] : &DEFAULTS;
    const settings *filter = job->result.tried[FILTER] ? &job->alone[FILTER] : &DEFAULTS;
    const settings *own = job->result.tried[BUY_AGAIN] ? &job->alone[BUY_AGAIN] : &DEFAULTS;
    start.penalty = linear->penalty;
    start.penalty_power = linear->penalty_power;
    start.vectors = filter->vectors;
    start.flat = filter->flat;
    start.curve = filter->curve;
    start.own_half_life = own->own_half_life;
    start.own_count_power = own->own_count_power;
    start.own_trend_power = own->own_trend_power;
    start.own_value_power = own->own_value_power;
    return start;
}

static bool is_personal(const tuner *job, method which)
{
    return job->result.tried[which] && which != TRENDING && which != POPULARITY;
}

static bool climb_blend(tuner *job)
{
    climber *search = &job->search;
    settings *best = &search->best;
    bool changed = has_prior(job) && climb(search, &best->prior_share, LADDER(PRIOR_SHARES, false), 1);
    for (method which = LINEAR; which < METHODS; which++)
        if (is_personal(job, which) && which != job->best)
            changed |= climb(search, share_of(best, which), LADDER(SHARES, false), 1);
    changed |= settings_use_weights(best) && climb(search, &best->power, LADDER(POWERS, false), 1);
    for (method which = LINEAR; which < METHODS; which++)
        if (is_personal(job, which) && *share_of(best, which) > 0)
            changed |= climb_method(job, which);
    return climb_lift(job) || changed;
}

/* The best personal method keeps the share 1. */
static settings tune_blend(tuner *job)
{
    climber *search = &job->search;
    uint64_t *lists[METHODS];
    int count = 0;
    for (method which = LINEAR; which < METHODS; which++)
        if (is_personal(job, which) || which == job->prior)
            lists[count++] = job->lists[which];
    trials_use_pool(&job->tried, lists, count);
    settings start = start_of_blend(job, job->best);
    climb_from(search, &start);
    for (int round = 0; round < (job->effort == SPARSUM_EFFORT_FAST ? 2 : 3) && climb_blend(job); round++)
        if (round == 0 && settings_use_weights(&search->best))
            climb_history(job);
    if (job->timed && job->effort != SPARSUM_EFFORT_FAST && settings_use_weights(&search->best) &&
        climb(search, &search->best.fit_half_life, LADDER(FEW_HALF_LIVES, true), job->span))
        climb_blend(job);
    return search->best;
}

/* The first personal method, and where there are times a lift and the trend. */
static settings default_blend(const tuner *job)
{
    method first = LINEAR;
    while (!is_personal(job, first))
        first++;
    settings chosen = start_of_blend(job, first);
    chosen.own_share = job->aside->keep_seen;
    chosen.lift = job->timed ? USUAL_LIFT : 0;
    chosen.prior_share = !has_prior(job) ? TIE_BREAKING : job->timed ? 0.5F : 0.06F;
    return chosen;
}

/* Every rank tries the priors and buy-again, which take no time. */
static void tune_each(tuner *job, const rank_place *place)
{
    const method order[] = {POPULARITY, TRENDING, LINEAR, FILTER, ALS, KNN, BUY_AGAIN};
    for (int at = 0; at < COUNT_OF(order) && context_goes_on(job->context, "tuning", -1); at++) {
        method which = order[at];
        double began = system_seconds();
        settings prior = job->base;
        prior.prior_share = 1;
        if (which == POPULARITY) {
            judge(job, which, &prior);
        } else if (which == TRENDING && job->span > 0 && may_trend(job)) {
            tune_trend(job);
            job->base.trend_half_life = job->alone[job->prior].trend_half_life;
        } else if (which != TRENDING && may_use(job, which) && (which > KNN || sharing_has(place, which))) {
            tune_alone(job, which);
        }
        job->result.seconds[which] = system_seconds() - began;
    }
}

static void share_candidate(tuner *job, method which)
{
    sparsum_context *context = job->context;
    const validation *aside = job->aside;
    fitted *kept = &job->tried.kept[which];
    share_bytes(context, which, &job->alone[which], sizeof(settings));
    share_bytes(context, which, &job->result.seconds[which], sizeof(double));
    share_bytes(context, which, job->scores[which], (size_t)aside->judged * sizeof(user_score));
    share_array(context, which, (void *)&job->lists[which], (int64_t)aside->seen.rows * job->tried.depth,
                sizeof(uint64_t));
    share_bytes(context, which, &kept->fitted_for, sizeof(settings));
    share_weights(context, which, &kept->weights, aside->train.pairs.columns);
    job->result.tried[which] = kept->exists = true;
}

static user_score *take_scores(tuner *job)
{
    return arena_take(&job->memory, job->aside->judged, sizeof(user_score));
}

static void find_best(tuner *job)
{
    for (method which = LINEAR; which < METHODS; which++)
        if (is_personal(job, which) &&
            (job->best == METHODS ||
             objective_of(job, job->scores[which]) > objective_of(job, job->scores[job->best])))
            job->best = which;
}

static void choose(tuner *job)
{
    find_best(job);
    user_score *scores = take_scores(job);
    tuning *result = &job->result;
    const user_score *chosen = job->scores[job->prior];
    result->chosen = job->alone[job->prior];
    if (job->best != METHODS) {
        settings blend = job->searches ? tune_blend(job) : default_blend(job);
        uint64_t *lists = trials_rank(&job->tried, &blend);
        if (context_ok(job->context))
            score_lists(job->aside, lists, job->tried.depth, scores);
        memory_free(lists);
        result->found = !job->searches                                                   ? TOO_FEW_USERS
                        : has_prior(job) && !is_better(job, scores, chosen, SURE_ERRORS) ? NO_SIGNAL
                                                                                         : TUNED;
        result->chosen = result->found == NO_SIGNAL ? result->chosen : blend;
        chosen = result->found == NO_SIGNAL ? chosen : scores;
    }
    for (method which = LINEAR; which < METHODS && context_ok(job->context); which++)
        result->scores[which] = mean_score(job->aside, job->scores[which], NULL, false);
    if (context_ok(job->context)) {
        result->score = mean_score(job->aside, chosen, NULL, false);
        result->gain = mean_score(job->aside, chosen, job->scores[POPULARITY], false);
    }
}

/* Release it in any case. */
static void tuner_open(sparsum_context *context, const tuning_request *request, tuner *job)
{
    const validation *aside = request->aside;
    *job = (tuner){.context = context,
                   .aside = aside,
                   .methods = request->methods,
                   .effort = request->effort,
                   .searches = aside->known >= FEWEST_USERS,
                   .span = history_period(context, &aside->train).span,
                   .memory = arena_in(context, ON_HOST),
                   .tried = trials_open(context, aside, request->sizes),
                   .base = DEFAULTS,
                   .prior = POPULARITY,
                   .best = METHODS};
    job->timed = aside->kind == LATEST && job->span > 0;
    job->base.median = history_median(context, &aside->train);
    job->base.value_power = aside->rated && aside->train.pairs.values ? USUAL_RATING_POWER : 0;
    job->base.lift_half_life = USUAL_HALF_LIFE * job->span;
    for (int which = 0; which < METHODS; which++)
        job->scores[which] = take_scores(job);
    job->search = (climber){.tried = &job->tried, .scores = take_scores(job)};
    job->search.spares[0] = take_scores(job);
    job->search.spares[1] = take_scores(job);
}

static void tuner_release(tuner *job)
{
    for (int which = 0; which < METHODS; which++)
        memory_free(job->lists[which]);
    trials_release(&job->tried);
    arena_release(&job->memory);
}

typedef struct shared_tuning {
    const tuning_request *request;
    tuner leader;
} shared_tuning;

static sparsum_status tune_on_rank(sparsum_context *member, void *data)
{
    shared_tuning *all = data;
    tuner helper;
    tuner *job = member->is_helper ? &helper : &all->leader;
    if (job == &helper)
        tuner_open(member, all->request, job);
    rank_place place;
    apart_begin(member, &place);
    tune_each(job, &place);
    apart_end(&place);
    for (method which = LINEAR; which <= KNN && context_ok(member); which++)
        if (may_use(job, which))
            share_candidate(job, which);
    if (job == &helper)
        tuner_release(job);
    return context_status(member);
}

tuning tune(sparsum_context *context, const tuning_request *request)
{
    shared_tuning all = {.request = request};
    tuner *job = &all.leader;
    tuner_open(context, request, job);
    if (run_on_ranks(context, tune_on_rank, &all) == SPARSUM_OK) {
        rank_place place;
        apart_begin(context, &place);
        if (place.rank == 0)
            choose(job);
        apart_end(&place);
    }
    comm_broadcast(context, 0, ON_HOST, &job->result, sizeof job->result);
    tuner_release(job);
    return job->result;
}
