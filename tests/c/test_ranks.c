/* Collectives as a user fills them, here from threads, with tables that are read in shares. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "samples.h"

enum { RANKS = 3, ROOM = 1 << 17 };

typedef struct rank_run {
    int32_t rank;
    sparsum_context *context;
    sparsum_error error;
    sparsum_status status;
    double answer;
    int exchanges_left; /* until the link fails; negative for never */
    int tunings;        /* reports of that stage */
} rank_run;

typedef sparsum_status rank_job(rank_run *run, sparsum_table *table);

static pthread_barrier_t meeting;
static const sparsum_parcel *outboxes[RANKS];
static const char *path;
static bool shared = true, by_row, stalls;
static rank_job *current_job;

static int exchange(void *data, const sparsum_parcel *sent, const sparsum_parcel *received)
{
    rank_run *run = data;
    if (run->exchanges_left-- == 0)
        return 1;
    outboxes[run->rank] = sent;
    pthread_barrier_wait(&meeting);
    for (int32_t other = 0; other < RANKS; other++) {
        CHECK(other == run->rank || outboxes[other][run->rank].bytes == received[other].bytes);
        if (other != run->rank && received[other].bytes > 0)
            memcpy(received[other].data, outboxes[other][run->rank].data, received[other].bytes);
    }
    pthread_barrier_wait(&meeting);
    return 0;
}

/* The last rank gives up at its first step of tuning, and the others take so long over that as to be due for
 * a meeting. */
static int stall_tuning(void *data, const sparsum_progress *progress)
{
    rank_run *run = data;
    if (!stalls || strcmp(progress->stage, "tuning") != 0 || run->tunings++ > 0)
        return 0;
    return run->rank == RANKS - 1 || sleep(5) != 0;
}

static void run_with(rank_run *run, const sparsum_collectives *links)
{
    sparsum_context_options options = test_options();
    options.threads = 1;
    options.collectives = links;
    options.on_progress = stall_tuning;
    options.progress_data = run;
    sparsum_read_options reading;
    sparsum_read_options_init(&reading, sizeof reading);
    reading.shared = shared;
    reading.shared_by_row = by_row;
    sparsum_table *table = NULL;
    run->status = sparsum_context_new(&options, &run->context, &run->error);
    if (run->status == SPARSUM_OK)
        run->status = sparsum_table_read(run->context, path, &reading, &table, &run->error);
    if (run->status == SPARSUM_OK)
        run->status = current_job(run, table);
    sparsum_table_free(table);
    sparsum_context_free(run->context);
}

static void *run_rank(void *data)
{
    rank_run *run = data;
    sparsum_collectives links;
    sparsum_collectives_init(&links, sizeof links);
    links.rank = run->rank;
    links.ranks = RANKS;
    links.exchange = exchange;
    links.data = run;
    run_with(run, &links);
    return NULL;
}

static void run_all(rank_job *job, int exchanges, rank_run *runs)
{
    pthread_t threads[RANKS];
    current_job = job;
    for (int32_t rank = 0; rank < RANKS; rank++) {
        runs[rank] = (rank_run){.rank = rank, .exchanges_left = exchanges};
        CHECK(pthread_create(&threads[rank], NULL, run_rank, &runs[rank]) == 0);
    }
    for (int32_t rank = 0; rank < RANKS; rank++)
        CHECK(pthread_join(threads[rank], NULL) == 0);
}

static sparsum_status cluster(rank_run *run, sparsum_table *table)
{
    sparsum_communities_options options;
    sparsum_communities_options_init(&options, sizeof options);
    options.iterations = 1;
    sparsum_partition found;
    sparsum_partition_init(&found, sizeof found);
    sparsum_result *result;
    sparsum_status status = sparsum_communities(run->context, table, &options, &found, &result, &run->error);
    run->answer = found.modularity;
    sparsum_result_free(result);
    return status;
}

static void keep_rmse(void *data, const sparsum_iteration *iteration)
{
    ((rank_run *)data)->answer = iteration->train_rmse;
}

static sparsum_status fit(rank_run *run, sparsum_table *table, sparsum_factor_solver solver,
                          sparsum_model **model)
{
    sparsum_factor_options options;
    sparsum_factor_options_init(&options, sizeof options);
    options.solver = solver;
    options.rank = 3;
    options.iterations = 4;
    options.on_iteration = keep_rmse;
    options.iteration_data = run;
    return sparsum_factor(run->context, table, &options, model, &run->error);
}

static sparsum_status fit_and_save(rank_run *run, sparsum_table *table, sparsum_factor_solver solver)
{
    sparsum_model *model;
    sparsum_status status = fit(run, table, solver, &model);
    if (status == SPARSUM_OK)
        status = sparsum_model_save(run->context, model, "/dev/null", &run->error);
    sparsum_model_free(model);
    return status;
}

static sparsum_status als(rank_run *run, sparsum_table *table)
{
    return fit_and_save(run, table, SPARSUM_FACTOR_ALS);
}

static sparsum_status ccd(rank_run *run, sparsum_table *table)
{
    return fit_and_save(run, table, SPARSUM_FACTOR_CCD);
}

static sparsum_status nmf(rank_run *run, sparsum_table *table)
{
    sparsum_nmf_options options;
    sparsum_nmf_options_init(&options, sizeof options);
    options.rank = 3;
    options.iterations = 4;
    sparsum_model *model;
    sparsum_status status = sparsum_nmf(run->context, table, &options, &model, &run->error);
    if (status == SPARSUM_OK)
        run->answer = strtod(sparsum_model_property(model, "relative_error"), NULL);
    sparsum_model_free(model);
    return status;
}

static const struct {
    rank_job *job;
    double tolerance;
} METHODS[] = {{cluster, 0}, {als, 1e-3}, {ccd, 1e-3}, {nmf, 1e-3}};
enum { METHOD_COUNT = sizeof METHODS / sizeof *METHODS };

static void every_rank_gets_the_answer_of_one(void)
{
    for (int method = 0; method < METHOD_COUNT; method++) {
        rank_run runs[RANKS];
        rank_run alone = {0};
        run_all(METHODS[method].job, -1, runs);
        run_with(&alone, NULL);
        CHECK(alone.status == SPARSUM_OK && alone.answer > 0);
        for (int32_t rank = 0; rank < RANKS; rank++) {
            last_error = runs[rank].error;
            CHECK_OK(runs[rank].status);
            CHECK_NEAR(runs[rank].answer, alone.answer, METHODS[method].tolerance);
        }
    }
}

static void check_all_fail(const rank_run *runs, sparsum_status expected, const char *words)
{
    for (int32_t rank = 0; rank < RANKS; rank++) {
        last_error = runs[rank].error;
        CHECK_FAILS(runs[rank].status, expected, words);
    }
}

static void a_link_can_fail_at_any_step(void)
{
    for (int method = 0; method < METHOD_COUNT; method++) {
        rank_run runs[RANKS];
        run_all(METHODS[method].job, -1, runs);
        int exchanges = -1 - runs[0].exchanges_left;
        CHECK(exchanges > 20);
        for (int step = 0; step < exchanges; step += 1 + step / 40) {
            run_all(METHODS[method].job, step, runs);
            check_all_fail(runs, SPARSUM_IO_FAILED, "the link between the ranks has failed");
        }
    }
}

static sparsum_status cancel_the_last(rank_run *run, sparsum_table *table)
{
    if (run->rank == RANKS - 1)
        sparsum_context_cancel(run->context);
    return als(run, table);
}

static void cancelling_one_rank_ends_all(void)
{
    rank_run runs[RANKS];
    run_all(cancel_the_last, -1, runs);
    check_all_fail(runs, SPARSUM_CANCELLED, "(on rank 2)");
}

static sparsum_status find_neighbors(rank_run *run, sparsum_table *table)
{
    sparsum_result *result;
    return sparsum_neighbors(run->context, table, NULL, &result, &run->error);
}

static sparsum_status fit_knn(rank_run *run, sparsum_table *table)
{
    sparsum_model *model;
    return sparsum_knn(run->context, table, NULL, &model, &run->error);
}

static sparsum_status describe(rank_run *run, sparsum_table *table)
{
    sparsum_result *result;
    return sparsum_table_describe(run->context, table, &result, &run->error);
}

static sparsum_status find_concepts(rank_run *run, sparsum_table *table)
{
    sparsum_result *result;
    return sparsum_concepts(run->context, table, NULL, &result, &run->error);
}

static sparsum_status recommend_unsaved(rank_run *run, sparsum_table *table)
{
    sparsum_model *model;
    sparsum_result *result;
    sparsum_status status = fit(run, table, SPARSUM_FACTOR_ALS, &model);
    if (status == SPARSUM_OK)
        status = sparsum_recommend(run->context, model, NULL, &result, &run->error);
    sparsum_model_free(model);
    return status;
}

static sparsum_status fit_recommender(rank_run *run, sparsum_table *table)
{
    sparsum_model *model;
    sparsum_status status = sparsum_fit(run->context, table, NULL, &model, &run->error);
    sparsum_model_free(model);
    return status;
}

static void a_share_is_never_taken_for_the_whole(void)
{
    rank_job *jobs[] = {find_neighbors, fit_knn, describe, find_concepts, recommend_unsaved, fit_recommender};
    for (size_t at = 0; at < sizeof jobs / sizeof *jobs; at++) {
        rank_run runs[RANKS];
        run_all(jobs[at], -1, runs);
        check_all_fail(runs, SPARSUM_BAD_ARGUMENT, "ranks");
    }
}

static void a_link_can_fail_while_candidates_are_shared(void)
{
    rank_run runs[RANKS];
    shared = false;
    run_all(fit_recommender, -1, runs);
    CHECK_OK(runs[0].status);
    int exchanges = -1 - runs[0].exchanges_left;
    CHECK(exchanges > 100);
    for (int step = 0; step < exchanges; step += 3) {
        run_all(fit_recommender, step, runs);
        check_all_fail(runs, SPARSUM_IO_FAILED, "the link between the ranks has failed");
    }
    shared = true;
}

static sparsum_status compare(rank_run *run, sparsum_table *table)
{
    sparsum_result *result;
    sparsum_status status = sparsum_compare(run->context, table, NULL, NULL, &result, &run->error);
    sparsum_result_free(result);
    return status;
}

static void ranks_that_work_apart_hear_of_a_failure(void)
{
    rank_run runs[RANKS];
    shared = false;
    stalls = true;
    rank_job *jobs[] = {fit_recommender, compare};
    for (size_t at = 0; at < sizeof jobs / sizeof *jobs; at++) {
        run_all(jobs[at], -1, runs);
        check_all_fail(runs, SPARSUM_CANCELLED, "(on rank 2)");
        CHECK(runs[0].tunings == 1 && runs[1].tunings == 1);
    }
    shared = true;
    stalls = false;
}

static sparsum_status count_records(rank_run *run, sparsum_table *table)
{
    run->answer = (double)sparsum_table_get_summary(table)->records;
    return SPARSUM_OK;
}

static void a_link_can_fail_while_slices_are_shared(void)
{
    path = sample_log();
    rank_run runs[RANKS];
    run_all(count_records, -1, runs);
    CHECK(runs[0].answer == LOG_RECORDS && runs[RANKS - 1].answer == LOG_RECORDS);
    int exchanges = -1 - runs[0].exchanges_left;
    CHECK(exchanges > 30);
    for (int step = 0; step < exchanges; step++) {
        run_all(count_records, step, runs);
        check_all_fail(runs, SPARSUM_IO_FAILED, "the link between the ranks has failed");
    }
}

static void slices_that_stay_serve_a_fit_and_no_graph(void)
{
    by_row = true;
    a_link_can_fail_while_slices_are_shared();
    rank_run runs[RANKS];
    rank_run alone = {0};
    run_all(als, -1, runs);
    run_with(&alone, NULL);
    CHECK_OK(runs[0].status);
    CHECK_NEAR(runs[0].answer, alone.answer, 1e-3);
    run_all(cluster, -1, runs);
    check_all_fail(runs, SPARSUM_BAD_ARGUMENT, "by row");
}

int main(void)
{
    sample_table sample = sample_make((sample_shape){120, 90, 8, .full_row = true, .gaps = true}, 1);
    static char text[ROOM] = "row,column,value\n";
    size_t used = strlen(text);
    for (int64_t at = 0; at < sample.count; at++)
        used += (size_t)snprintf(text + used, ROOM - used, "v%d,v%d,%g\n", sample.numbers[0][at],
                                 sample.numbers[1][at], sample.values[at]);
    sample_free(&sample);
    path = test_file(text, used);
    CHECK(pthread_barrier_init(&meeting, NULL, RANKS) == 0);
    RUN(every_rank_gets_the_answer_of_one);
    RUN(a_link_can_fail_at_any_step);
    RUN(cancelling_one_rank_ends_all);
    RUN(a_share_is_never_taken_for_the_whole);
    RUN(a_link_can_fail_while_candidates_are_shared);
    RUN(ranks_that_work_apart_hear_of_a_failure);
    RUN(a_link_can_fail_while_slices_are_shared);
    RUN(slices_that_stay_serve_a_fit_and_no_graph);
    return 0;
}
