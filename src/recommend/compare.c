/* sparsum_compare: split, fit each recommender at its defaults, and say which is best. */
#include <stdio.h>

#include "base/atomics.h"
#include "base/memory.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "recommend/bootstrap.h"
#include "recommend/split.h"
#include "runtime/device_cache.h"
#include "runtime/gpu.h"
#include "runtime/result.h"
#include "runtime/waiting.h"
#include "table/outliers.h"

enum { THREAD_RECORDS = 1 << 18, MOST_RECENT = INT32_MAX / 2 };

/* On a GPU, for two fits at once. */
enum { RECORD_BYTES = 256, ID_BYTES = 3000 };

/* Of the training records. */
static const double RECENT_SHARE = 0.1;

#define OPTIONS_TYPE sparsum_compare_options
DEFINE_OPTIONS(compare, SPLIT_OPTIONS, KEEP_OUTLIERS_OPTION,
               {OPTION(implicit), OPTION_FLAG, .help = "the values are plays or purchases, not ratings"},
               EVALUATION_OPTIONS)

static const sparsum_comparison NO_COMPARISON = {.size = sizeof NO_COMPARISON};

void sparsum_comparison_init(sparsum_comparison *comparison, size_t size)
{
    sized_copy_out(comparison, size, &NO_COMPARISON, sizeof NO_COMPARISON);
}

typedef struct entrant {
    const model_kind *kind;
    const candidate *own;
} entrant;

typedef struct contest {
    sparsum_context *context;
    sparsum_compare_options options;
    arena memory;
    sparsum_table *train, *test;
    judging first; /* with the baselines */
    csr fitted;    /* the first model's history */
    judged_row own_items;
    judged_row rows[MOST_COMPARED];
    bootstrap resampled;
    entrant entrants[MOST_COMPARED];
    int entered, models, count;
    bool rated; /* the models of ratings take part */

    sparsum_context beside; /* for all but the last model, which take */
    arena beside_memory;
    bool beside_is_done;
} contest;

static int32_t *count_recent(const contest *job)
{
    const records *all = &job->train->records;
    record_cut cut;
    cut_records(job->context, all, true, RECENT_SHARE, &cut);
    int32_t *recent = memory_new(job->train->summary.columns, sizeof *recent, job->context->error);
    int64_t count = recent ? all->count : 0;
    PARALLEL_FOR(context_threads(job->context, count, THREAD_RECORDS), schedule(dynamic, THREAD_RECORDS))
    for (int64_t record = 0; record < count; record++) {
        int32_t *own = recent + all->numbers[SPARSUM_COLUMNS][record];
        if (cut_is_later(&cut, record) && atomic_add_32(own, 1) >= MOST_RECENT)
            atomic_add_32(own, -1);
    }
    return recent;
}

static sparsum_model *fit_entrant(sparsum_context *context, const contest *job, int place)
{
    sparsum_model *model = NULL;
    if (context_ok(context)) /* a public call would clear the error */
        job->entrants[place].kind->fit(context, job->train, job->entrants[place].own, &job->options, &model);
    return model;
}

/* Gives the next row to the model, which may be NULL after a failure, and frees it. */
static void judge_entrant(arena *memory, contest *job, sparsum_model *model)
{
    judging later = {.test = job->test,
                     .count = job->options.count,
                     .keep_seen = job->options.keep_seen,
                     .pairs = job->first.pairs,
                     .last = MODEL};
    judging *judged = job->models == 0 ? &job->first : &later;
    judged->among_ratings = job->rated;
    if (model && model->history.entries != job->fitted.entries)
        later.fitted = &job->fitted;
    if (model && context_ok(memory->context) && judge_model(memory, model, judged) == SPARSUM_OK &&
        judged->users == 0)
        error_set(memory->context->error, SPARSUM_BAD_DATA, job->train->name, 0,
                  "every pair of the test is also in the training part; "
                  "give " OPT(keep_seen) " to score repeats, or split " OPT_IS(by, "random"));
    if (model && job->models == 0)
        job->fitted = csr_share(&model->history);
    job->own_items = judged->rows[OWN_ITEMS]; /* the last, which is fit, knows the counts */
    job->rows[job->models] = judged->rows[MODEL];
    job->rows[job->models].name = job->entrants[job->models].own->name;
    job->models++;
    sparsum_model_free(model);
}

static void run_up_to(arena *memory, contest *job, int end)
{
    while (job->models < end && context_ok(memory->context))
        judge_entrant(memory, job, fit_entrant(memory->context, job, job->models));
}

static void run_beside(void *data)
{
    contest *job = data;
    run_up_to(&job->beside_memory, job, job->entered - 1);
    device_cache_use(&job->beside, NULL);
    gpu_stop(&job->beside);
    __atomic_store_n(&job->beside_is_done, true, __ATOMIC_RELAXED);
}

/* The last model is tuned, which takes longer than all the others, and leaves the GPU idle for most of that.
 */
static void run_side_by_side(contest *job)
{
    sparsum_context *context = job->context;
    job->beside_memory = arena_in(context_beside(context, context->threads / 2, &job->beside), ON_HOST);
    background thread;
    background_start(&thread, true, run_beside, job);
    sparsum_model *last = fit_entrant(context, job, job->entered - 1);
    while (context_ok(context) && !__atomic_load_n(&job->beside_is_done, __ATOMIC_RELAXED))
        wait_a_moment(context);
    sparsum_context_cancel(&job->beside);
    background_wait(&thread);
    error_pass_on(context->error, job->beside.error, NULL, 0);
    context->peak[ON_GPU] += job->beside.peak[ON_GPU];
    context->jobs.on_gpu += job->beside.jobs.on_gpu;
    judge_entrant(&job->memory, job, last);
}

static sparsum_status run_contest(contest *job)
{
    const sparsum_table *train = job->train;
    job_counts before = job->context->jobs;
    bool rated = job->rated =
        train->summary.has_values && !job->options.implicit && train->weighting <= SPARSUM_WEIGHTING_NONE;
    bool counted = !rated || table_first_negative(job->context, train) < 0;
    bool liked = !rated || records_first_outside(job->context, &train->records, -FLT_MAX, 0) >= 0;
    int32_t *recent = train->summary.has_times ? count_recent(job) : NULL;
    job->first = (judging){.test = job->test,
                           .count = job->options.count,
                           .keep_seen = job->options.keep_seen,
                           .last = recent ? RECENT_POPULARITY : POPULARITY,
                           .recent = recent};
    /* The first that runs also gives the baselines, so those that keep the ratings come first. */
    for (int implicit = !rated; implicit <= liked; implicit++)
        for (int at = 0; at < KINDS * MOST_CANDIDATES; at++) {
            const model_kind *kind = ALL_KINDS[at / MOST_CANDIDATES];
            const candidate *own = &kind->candidates[at % MOST_CANDIDATES];
            if (own->name && own->implicit == implicit && (!implicit || counted || own->any_sign))
                job->entrants[job->entered++] = (entrant){kind, own};
        }
    job->context->advice = "give it more memory, or fewer records";
    bool is_alone = !job->context->comm && job->context->helper_count == 0;
    const sparsum_table_summary *shape = &train->summary;
    double bytes = RECORD_BYTES * (double)shape->records + ID_BYTES * ((double)shape->rows + shape->columns);
    if (GPU_IS_AT_HAND(job->context, is_alone && job->entered > 1 ? shape->records : 0, bytes))
        run_side_by_side(job);
    else
        run_up_to(&job->memory, job, job->entered);
    job->context->advice = NULL;
    job->count = job->models;
    for (int baseline = rated ? BIASES : POPULARITY; baseline <= job->first.last; baseline++)
        job->rows[job->count++] = job->first.rows[baseline];
    if (job->options.keep_seen)
        job->rows[job->count++] = job->own_items;
    memory_free(recent);
    device_report_since(job->context, before);
    return context_status(job->context);
}

static double value_of(const judged_row *row, resampled_metric metric)
{
    return metric == NDCG ? row->metrics.ndcg : row->metrics.rmse;
}

/* Among the rows from `first` up to `end`, but for `other`. NULL if none has the metric. */
static const judged_row *best_of(const contest *job, int first, int end, const judged_row *other,
                                 resampled_metric metric)
{
    const judged_row *best = NULL;
    double sign = metric == NDCG ? 1 : -1;
    for (const judged_row *row = job->rows + first; row < job->rows + end; row++)
        if (row != other && row->of_users[metric] &&
            (!best || sign * value_of(row, metric) > sign * value_of(best, metric)))
            best = row;
    return best;
}

typedef struct standing {
    const judged_row *best, *second;    /* of all rows */
    const judged_row *model, *baseline; /* the best of each; NULL if no baseline has the metric */
    bool clear;                         /* the best two are not within noise */
} standing;

static standing standing_in(const contest *job, resampled_metric metric)
{
    standing found = {.best = best_of(job, 0, job->count, NULL, metric),
                      .model = best_of(job, 0, job->models, NULL, metric),
                      .baseline = best_of(job, job->models, job->count, NULL, metric)};
    found.second = best_of(job, 0, job->count, found.best, metric);
    found.clear = found.best && found.second &&
                  bootstrap_tells_apart(&job->resampled, found.best, found.second, metric);
    return found;
}

/* Returns the end of the text. */
static char *say_standing(const contest *job, const standing *found, resampled_metric metric, char *to,
                          const char *end)
{
    if (!found->best || !found->second || !found->model || !found->baseline)
        return to;
    char name[32] = "RMSE";
    if (metric == NDCG)
        snprintf(name, sizeof name, "nDCG@%d", job->options.count);
    to += snprintf(to, (size_t)(end - to), metric == NDCG ? "for lists, " : "; for ratings, ");
    if (found->clear)
        to += snprintf(to, (size_t)(end - to),
                       found->best == found->model ? "%s is best (%s %.4g" : "no model beats %s (%s %.4g",
                       found->best->name, name, value_of(found->best, metric));
    else
        to += snprintf(to, (size_t)(end - to), "%s and %s are within noise (%s %.4g and %.4g",
                       found->best->name, found->second->name, name, value_of(found->best, metric),
                       value_of(found->second, metric));
    const judged_row *rival = found->best == found->model ? found->baseline : found->model;
    if (found->clear || rival != found->second)
        to += snprintf(to, (size_t)(end - to), ", against %.4g for %s", value_of(rival, metric), rival->name);
    return to + snprintf(to, (size_t)(end - to), ")");
}

static void sum_up(const contest *job, const sparsum_table *table, sparsum_comparison *comparison)
{
    sparsum_comparison found = {.size = sizeof found,
                                .by_time = splits_by_time(table, job->options.by),
                                .train_records = job->train->summary.records,
                                .test_records = job->test->summary.records,
                                .test_users = job->first.users,
                                .new_users = job->rows->metrics.unknown_users,
                                .seen_pairs = job->rows->metrics.seen_pairs};
    standing lists = standing_in(job, NDCG);
    standing ratings = standing_in(job, RMSE);
    const char *end = found.verdict + sizeof found.verdict;
    say_standing(job, &ratings, RMSE, say_standing(job, &lists, NDCG, found.verdict, end), end);
    if (lists.clear)
        snprintf(found.winner, sizeof found.winner, "%s", lists.best->name);
    sized_copy_out(comparison, comparison->size, &found, sizeof found);
}

sparsum_status sparsum_compare(sparsum_context *context, const sparsum_table *table,
                               const sparsum_compare_options *options, sparsum_comparison *comparison,
                               sparsum_result **result, sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    if (comparison && comparison->size < sizeof comparison->size)
        return fail(error_clear(error), SPARSUM_BAD_ARGUMENT,
                    "the comparison must first be filled by sparsum_comparison_init");
    call own = call_begin(context, PHASE_COMPUTE, error);
    contest job = {.context = context, .memory = arena_in(context, ON_HOST)};
    options_take(&compare_options, options, &job.options, context->error);
    sparsum_split_options split = {sizeof split, job.options.by, job.options.fraction};
    job.options.implicit |= table->has_returns;
    if (!job.options.implicit && !job.options.keep_outliers)
        table_refuse_outliers(context, table);
    table_refuse_far_times(context, table);
    if (context_ok(context)) /* a public call would clear the error */
        UNTIL_FAILURE(sparsum_split(context, table, &split, &job.train, &job.test, context->error),
                      run_contest(&job),
                      bootstrap_run(&job.memory, job.rows, job.count, &job.first, &job.resampled),
                      list_metrics(context, job.rows, job.count, true, result));
    comm_begin(context); /* each rank has done all of it, and they agree on the outcome */
    if (comm_end(context) == SPARSUM_OK && comparison)
        sum_up(&job, table, comparison);
    arena_release(&job.memory);
    arena_release(&job.beside_memory);
    csr_release(&job.fitted);
    sparsum_table_free(job.train);
    sparsum_table_free(job.test);
    return result_finish(call_end(own), result);
}
