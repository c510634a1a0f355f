#include "fit/climber.h"

#include <math.h>

/* A gain must be this share of the score, and this many of its standard errors. */
static const double LEAST_GAIN = 0.001;
static const double LEAST_ERRORS = 0.75;

void climb_from(climber *job, const settings *start)
{
    job->best = *start;
    job->changes = 0;
    trials_score(job->tried, start, job->scores);
    trials_accept(job->tried, start);
}

/* What a value gains on the best settings, or 0 if that is too little. Its scores are in the first spare. */
static double gain_of(climber *job, float *setting, float value)
{
    const validation *aside = job->tried->aside;
    float old = *setting;
    *setting = value;
    trials_score(job->tried, &job->best, job->spares[0]);
    *setting = old;
    if (!context_goes_on(job->tried->context, "tuning", -1))
        return 0;
    estimate gain = mean_score(aside, job->spares[0], job->scores, true);
    double least =
        fmax(LEAST_GAIN * mean_score(aside, job->scores, NULL, true).mean, LEAST_ERRORS * gain.error);
    return gain.mean > least ? gain.mean : 0;
}

static void swap(user_score **first, user_score **second)
{
    user_score *kept = *first;
    *first = *second;
    *second = kept;
}

static void step_along(climber *job, float *setting, ladder steps, float unit)
{
    int start = 0;
    for (int at = 1; at < steps.count; at++)
        start = fabsf(steps.values[at] * unit - *setting) < fabsf(steps.values[start] * unit - *setting)
                    ? at
                    : start;
    for (int way = 1, at = start; way >= -1 && at == start; way -= 2)
        for (; at + way >= 0 && at + way < steps.count &&
               gain_of(job, setting, steps.values[at + way] * unit) > 0;
             at += way) {
            *setting = steps.values[at + way] * unit;
            swap(&job->scores, &job->spares[0]);
            trials_accept(job->tried, &job->best);
        }
}

static void try_all(climber *job, float *setting, ladder steps, float unit)
{
    double most = 0;
    float best = *setting;
    for (int at = 0; at < steps.count; at++) {
        double gain =
            steps.values[at] * unit == *setting ? 0 : gain_of(job, setting, steps.values[at] * unit);
        if (gain > most) {
            most = gain;
            best = steps.values[at] * unit;
            swap(&job->spares[0], &job->spares[1]);
        }
    }
    *setting = best;
    if (most > 0)
        swap(&job->scores, &job->spares[1]);
}

bool climb(climber *job, float *setting, ladder steps, float unit)
{
    float old = *setting;
    (steps.costly ? step_along : try_all)(job, setting, steps, unit);
    job->changes += *setting != old;
    return *setting != old;
}
