/* A device shortlists by the float32 product  q . x - |x|^2 / 2 = (|q|^2 - distance^2) / 2, and measures the
 * shortlist in float64. The product's error has a bound, which mostly shows that no nearer vector was left
 * out (doubts.h). For the cosine it shortlists by the product of unit vectors, whose error only matters in a
 * near-tie.
 *
 * It costs O(queries x vectors x width). */
#include "neighbors/nearest.h"

#include <stdio.h>

#include "dist/communicator.h"
#include "dist/placement.h"
#include "neighbors/doubts.h"
#include "neighbors/lists.h"
#include "table/cuda/borrow.h"

enum { SPARE_PLACES = 4, PANEL_SLACK = 256, LISTED_AT_ONCE = 1 << 22 };

typedef struct nearest_search {
    sparsum_context *context;
    doubt_search doubts;
    top_search shortlister;
    nearest_work work;
    const nearest_steps *steps;
    bool exact;                   /* the shortlists' products, which then leave no doubt */
    uint64_t *keys;               /* the answers go to these on the host, or else */
    const nearest_arrays *arrays; /* to these */
} nearest_search;

double nearest_seconds(int64_t queries, int64_t count, int32_t width)
{
    return (double)queries * (double)count * (width + 8) * 2.5e-11;
}

static double query_bytes(const top_search *top)
{
    return 16.0 * top->count + 12.0 * (top->rank + 8);
}

/* For the doubts on a GPU. */
static double sorting_bytes(const nearest_search *job, memory_space space)
{
    return space == ON_GPU && !job->work.asked.by_cosine ? 30.0 * job->work.asked.count + (2 << 20) : 0;
}

/* The vectors are held as they are prepared and as they are packed, and on a GPU as they came too. */
static void plan_search(sparsum_context *context, const void *data)
{
    const nearest_search *job = data;
    const nearest_request *asked = &job->work.asked;
    const top_search *top = &job->shortlister;
    double vectors = 4 * ((double)top->items + PANEL_SLACK) * (top->rank + 8);
    double batch =
        context->memory_limit ? 4 : (double)smaller(asked->query_count, LISTED_AT_ONCE / top->count);
    bool copies = context->space == ON_GPU && !job->arrays;
    plan_bytes(context, ON_HOST,
               (job->arrays ? 0 : (8.0 * asked->k + 12) * asked->query_count) + 8.0 * top->items);
    plan_bytes(context, context->space,
               sorting_bytes(job, context->space) + vectors * (2 + copies) + 4.0 * asked->query_count +
                   batch * query_bytes(top));
}

static void choose_device(nearest_search *job, const nearest_request *request)
{
    sparsum_context *context = job->context;
    nearest_request *asked = &job->work.asked;
    *asked = *request;
    asked->k = (int32_t)larger(smaller(request->k, request->count - 1), 1);
    job->doubts = (doubt_search){.host = arena_in(context, ON_HOST), .asked = *asked};
    job->shortlister =
        (top_search){.rank = asked->width,
                     .items = asked->count,
                     .count = (int32_t)smaller(1LL + asked->k + asked->k / 16 + SPARE_PLACES, asked->count)};
    char what[256];
    snprintf(what, sizeof what, "searching %s vectors", phrase_count(asked->count).text);
    double seconds = nearest_seconds(asked->query_count, asked->count, asked->width);
    const char *advice = asked->k > 1 ? "lower " OPT(k) : "search fewer or shorter vectors";
    device_choose(context, &(job_needs){what, advice, seconds, plan_search, job, false});
    job->shortlister.memory = arena_in(context, context->space);
    job->steps = IS_GPU(context->space) ? &nearest_steps_cuda : &nearest_steps_cpu;
}

/* Flags, counts and half stars tie so often that a bound on the error would settle few lists. But float32
 * holds their products exactly, and tells their distances apart. Returns their largest size, or 0 for other
 * numbers. */
static float largest_if_exact(const sparsum_context *context, const nearest_request *asked)
{
    enum { RUN = 1 << 12, THREAD_RUNS = 64, MOST_SQUARES = 1 << 17 };
    int64_t numbers = (int64_t)asked->count * asked->width;
    float most = sqrtf((float)MOST_SQUARES / (float)asked->width);
    float largest = 0;
    PARALLEL_FOR(context_threads(context, numbers / RUN, THREAD_RUNS), reduction(max : largest))
    for (int64_t first = 0; first < numbers; first += RUN)
        for (int64_t at = first; at < smaller(first + RUN, numbers) && largest <= most; at++) {
            float size = fabsf(asked->vectors[at]);
            size = size <= most && 2 * size == (float)(int32_t)(2 * size) ? size : INFINITY;
            largest = size > largest ? size : largest;
        }
    return largest <= most ? largest : 0;
}

static void prepare(nearest_search *job)
{
    arena *memory = &job->shortlister.memory;
    nearest_work *work = &job->work;
    nearest_request *asked = &work->asked;
    int64_t numbers = (int64_t)asked->count * asked->width;
    float largest = job->arrays || asked->by_cosine || !context_ok(job->context)
                        ? 0
                        : largest_if_exact(job->context, asked);
    job->exact = largest > 0;
    if (!job->arrays)
        asked->vectors = arena_mirror(memory, asked->vectors, numbers, sizeof(float));
    if (asked->allowed)
        asked->allowed = arena_mirror(memory, asked->allowed, asked->count, sizeof(bool));
    if (asked->queries)
        asked->queries = arena_mirror(memory, asked->queries, asked->query_count, sizeof(int32_t));
    work->prepared = (factor_side){asked->count, arena_take(memory, numbers, sizeof(float)),
                                   arena_take(memory, asked->count, sizeof(float))};
    work->means = arena_take(memory, asked->width, sizeof(double));
    work->spreads = arena_take(memory, asked->width, sizeof(double));
    work->norms = arena_take(memory, asked->by_cosine ? asked->count : 0, sizeof(double));
    if (!context_ok(job->context))
        return;
    vector_extent extent = job->steps->survey(job->context, work);
    if (!isfinite(extent.farthest))
        error_set(job->context->error, SPARSUM_BAD_DATA, NULL, 0,
                  "a vector holds NaN or an infinity; leave it out, or fill it in");
    work->scale = extent.farthest > 0 ? 0x1p14 / extent.farthest : 1; /* so that no product overflows */
    if (job->exact) {
        arena_clear(memory, work->means, (size_t)asked->width * sizeof *work->means);
        work->scale = ldexp(1, 13 - ilogbf(largest));
    }
    work->noise = extent.negative ? 0x1p-22F : 0;
    job->steps->prepare(&job->shortlister, work);
}

static void answer_run(nearest_search *job, int64_t begin, int64_t end)
{
    sparsum_context *context = job->context;
    const top_search *top = &job->shortlister;
    arena *memory = &job->shortlister.memory;
    int64_t k = job->work.asked.k;
    double spare =
        device_budget(context) - context->held[context->space] - sorting_bytes(job, context->space);
    int64_t size = smaller(top_steps_for(context->space)->batch_users(top), LISTED_AT_ONCE / top->count);
    size = larger(smaller(smaller(size, end - begin), (int64_t)(spare / 2 / query_bytes(top))), 1);
    nearest_batch batch = {.first = begin,
                           .keys =
                               arena_take(memory, memory->space == ON_GPU ? size * k : 0, sizeof(uint64_t)),
                           .certain = arena_take(memory, size, sizeof(bool)),
                           .doubts = arena_take(memory, 1, sizeof(int32_t))};
    for (; context_goes_on(context, "searching",
                           (double)(batch.first - begin) / (double)larger(end - begin, 1)) &&
           batch.first < end;
         batch.first += batch.count) {
        batch.count = (int32_t)smaller(size, end - batch.first);
        batch.keys = memory->space == ON_GPU ? batch.keys : job->keys + batch.first * k;
        job->steps->answer(top, &job->work, &batch);
        if (IS_GPU(memory->space) && !job->exact)
            settle_doubts_cuda(context, &job->work, &batch);
        else if (!job->exact)
            settle_doubts(&job->doubts, &job->work, &batch);
        if (!job->arrays)
            arena_fetch(memory, job->keys + batch.first * k, batch.keys,
                        (size_t)(batch.count * k) * sizeof(uint64_t));
        else if (IS_GPU(memory->space))
            nearest_hand_out_cuda(context, &job->work.asked, &batch, job->arrays);
    }
}

static void search_run_of(nearest_search *job, int64_t begin, int64_t end)
{
    prepare(job);
    if (context_ok(job->context))
        answer_run(job, begin, end);
    arena_release(&job->shortlister.memory);
    arena_release(&job->doubts.host);
}

/* Each rank takes a run of the queries. */
sparsum_status search_nearest(sparsum_context *context, const nearest_request *request, neighbor_lists *lists)
{
    nearest_search job = {.context = context};
    choose_device(&job, request);
    int64_t queries = request->query_count;
    neighbor_lists_even(context, request->query_count, job.work.asked.k, lists);
    job.keys = lists->keys;
    search_run_of(&job, queries * context->rank / context->ranks,
                  queries * (context->rank + 1) / context->ranks);
    rank_bounds bounds;
    for (int32_t rank = 0; rank <= context->ranks; rank++)
        bounds.at[rank] = queries * rank / context->ranks * job.work.asked.k;
    return comm_allgatherv(context, ON_HOST, job.keys, &bounds, sizeof *job.keys);
}

sparsum_status sparsum_neighbors_on_gpu(sparsum_context *context, const float *vectors, int32_t count,
                                        int32_t width, sparsum_metric metric, int32_t k, int32_t *neighbors,
                                        float *scores, sparsum_error *error)
{
    if (!context || !vectors || !neighbors || !scores)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    if (count < 1 || width < 1 || k < 1)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "the vectors, their width and " OPT(k) " must each be at least 1");
    if (metric != SPARSUM_COSINE && metric != SPARSUM_EUCLIDEAN)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "for vectors on a GPU, " OPT(metric) " must be cosine or euclidean");
    if (context_ok(context))
        require_on_gpu(context, (const void *[]){vectors, neighbors, scores}, 3);
    nearest_arrays arrays = {k, NULL, NULL};
    arrays.neighbors = neighbors;
    arrays.scores = scores;
    nearest_search job = {.context = context, .arrays = &arrays};
    if (context_ok(context)) {
        choose_device(
            &job, &(nearest_request){vectors, count, width, k, NULL, NULL, count, metric == SPARSUM_COSINE});
        search_run_of(&job, 0, count);
    }
    return call_end(own);
}
