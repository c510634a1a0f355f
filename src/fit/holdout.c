#include "fit/holdout.h"

#include "base/random.h"
#include "recommend/split.h"
#include "runtime/arena.h"

enum { THREAD_RECORDS = 1 << 16, SAMPLE = 1 << 18, RUN_ONE_IN = 3 };

/* For the seed, so that each draw is its own. */
enum { USER_DRAW = 1, RECORD_DRAW, RUN_DRAW };

static const double SHARE = 0.1;

/* Where records share their times, more than this would be set aside only by a cut that is too coarse. */
static const double LARGEST_SHARE = 0.5;

typedef struct cutter {
    const holdout_request *request;
    arena scratch;
    int32_t *rows; /* for each of the table's users: among those that are taken, or -1 */
    int32_t users;
    bool *aside; /* for each record */
    int32_t *numbers;
} cutter;

/* The cut is found in a sample of the records. False if it would leave too little to train on. */
static bool mark_latest(cutter *job)
{
    sparsum_context *context = job->scratch.context;
    const records *all = &job->request->table->records;
    records sample = {.count = smaller(all->count, SAMPLE)};
    sample.times = arena_take(&job->scratch, sample.count, sizeof *sample.times);
    if (!sample.times)
        return false;
    for (int64_t at = 0; at < sample.count; at++)
        sample.times[at] = all->times[at * all->count / sample.count];
    record_cut cut;
    cut_records(context, &sample, true, SHARE, &cut);
    cut.all = all;
    if ((double)cut.later > LARGEST_SHARE * (double)sample.count)
        return false;
    PARALLEL_FOR(context_threads(context, all->count, THREAD_RECORDS))
    for (int64_t at = 0; at < all->count; at++)
        job->aside[at] = cut_is_later(&cut, at);
    return true;
}

static void mark_random(cutter *job)
{
    const sparsum_context *context = job->scratch.context;
    const records *all = &job->request->table->records;
    PARALLEL_FOR(context_threads(context, all->count, THREAD_RECORDS))
    for (int64_t at = 0; at < all->count; at++) {
        uint64_t pair =
            (uint64_t)all->numbers[SPARSUM_ROWS][at] << 32 | (uint64_t)all->numbers[SPARSUM_COLUMNS][at];
        job->aside[at] = random_uniform(context->seed + RECORD_DRAW,
                                        job->request->keep_seen ? (uint64_t)at : pair) < SHARE;
    }
}

/* A run may go round from a user's last record to the first, so that each is as likely to be in it. */
static void mark_runs(cutter *job)
{
    const records *all = &job->request->table->records;
    const int32_t *users = all->numbers[SPARSUM_ROWS];
    int32_t(*counts)[2] =
        arena_take(&job->scratch, job->users, sizeof *counts); /* of all, and of those so far */
    for (int64_t at = 0; counts && at < all->count; at++)
        if (job->rows[users[at]] >= 0)
            counts[job->rows[users[at]]][0]++;
    for (int64_t at = 0; counts && at < all->count; at++) {
        int32_t row = job->rows[users[at]];
        double start =
            row < 0 ? 1 : RUN_ONE_IN * random_uniform(job->scratch.context->seed + RUN_DRAW, (uint64_t)row);
        double place = start < 1 ? start + (double)counts[row][1]++ / counts[row][0] : 0.5;
        job->aside[at] = place - (place >= 1) < RUN_ONE_IN * SHARE;
    }
}

static void choose_users(cutter *job, double share)
{
    job->users = 0;
    for (int32_t user = 0; user < job->request->table->summary.rows; user++)
        job->rows[user] = random_uniform(job->scratch.context->seed + USER_DRAW, (uint64_t)user) < share
                              ? job->users++
                              : -1;
}

static history build_part(cutter *job, bool aside, int64_t *count)
{
    sparsum_context *context = job->scratch.context;
    const sparsum_table *table = job->request->table;
    const records *all = &table->records;
    int64_t taken = 0;
    PARALLEL_FOR(context_threads(context, all->count, THREAD_RECORDS), reduction(+ : taken))
    for (int64_t at = 0; at < all->count; at++) {
        int32_t row = job->rows[all->numbers[SPARSUM_ROWS][at]];
        bool own = row >= 0 && job->aside[at] == aside;
        job->numbers[at] = own ? row : job->users;
        taken += own;
    }
    *count = taken;
    return history_build(
        context,
        &(event_source){
            .table = table, .rows = job->users, .columns = table->summary.columns, .users = job->numbers},
        &job->request->how, NULL);
}

static holdout cut(cutter *job)
{
    sparsum_context *context = job->scratch.context;
    const holdout_request *request = job->request;
    const sparsum_table *table = request->table;
    choose_users(job, (double)request->most_records / (double)table->records.count);
    holdout made = {.kind = splits_by_time(table, request->by) && mark_latest(job) ? LATEST
                            : request->by == SPARSUM_BY_RANDOM                     ? RANDOM
                                                                                   : RUNS};
    if (request->by == SPARSUM_BY_TIME && made.kind != LATEST)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "most records share the latest time, so no later part can be set aside; use " OPT_IS(by, "random"));
    if (made.kind != LATEST)
        (made.kind == RANDOM ? mark_random : mark_runs)(job);
    made.train = build_part(job, false, &made.records);
    if (context_ok(context) && !history_has_positive(&made.train)) {
        choose_users(job, 1);
        memset(job->aside, false, (size_t)table->records.count);
        history_release(&made.train);
        made.train = build_part(job, false, &made.records);
    }
    made.aside = build_part(job, true, &made.records);
    made.sampled = job->users < table->summary.rows;
    return made;
}

holdout holdout_make(sparsum_context *context, const holdout_request *request)
{
    cutter job = {.request = request, .scratch = arena_in(context, ON_HOST)};
    job.rows = arena_take(&job.scratch, request->table->summary.rows, sizeof *job.rows);
    job.aside = arena_take(&job.scratch, request->table->records.count, sizeof *job.aside);
    job.numbers = arena_take(&job.scratch, request->table->records.count, sizeof *job.numbers);
    holdout made = job.numbers ? cut(&job) : (holdout){0};
    arena_release(&job.scratch);
    return made;
}
