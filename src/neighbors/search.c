#include "neighbors/search.h"

#include "base/error.h"
#include "base/memory.h"
#include "dist/communicator.h"
#include "dist/thread_ranks.h"
#include "neighbors/duplicates.h"
#include "neighbors/parts.h"

sparsum_status similarity_check(const similarity *measure, sparsum_error *error)
{
    sparsum_metric metric = measure->metric;
    if (metric != SPARSUM_COSINE && metric != SPARSUM_JACCARD && metric != SPARSUM_DOT)
        return fail(error, SPARSUM_BAD_ARGUMENT, "the metric must be cosine, jaccard or dot");
    if (!(measure->shrink >= 0 && measure->shrink <= 1e30))
        return fail(error, SPARSUM_BAD_ARGUMENT, "--shrink must be from 0 to 1e30");
    if (measure->min_overlap < 0)
        return fail(error, SPARSUM_BAD_ARGUMENT, "--min-overlap cannot be negative");
    if (metric == SPARSUM_DOT && measure->shrink > 0)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "--shrink is added to a denominator, and --metric dot has none; drop one of them");
    if (metric == SPARSUM_JACCARD && measure->center)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "--metric jaccard compares sets, which --center cannot shift; drop one of them");
    return SPARSUM_OK;
}

sparsum_status search_progress(const search *job, double fraction, sparsum_error *error)
{
    return context_progress(job->context, "searching",
                            ((double)job->pairs_done + fraction) / (double)larger(job->pairs, 1), error);
}

/* Puts the vectors on the device, one in each row, and measures them. */
static sparsum_status load(search *job, const csr *matrix, sparsum_axis of, const int32_t *degrees,
                           vector_facts *facts, sparsum_error *error)
{
    arena_release(&job->loaded);
    arena turned = arena_in(job->context, job->loaded.space);
    arena *first = of == SPARSUM_ROWS ? &job->loaded : &turned;
    block whole;
    sparsum_status status = block_of_all(first, matrix, &whole, error);
    job->vectors = whole;
    job->plan.entries = whole.entries;
    if (status == SPARSUM_OK && of == SPARSUM_COLUMNS)
        status = job->engine->transpose(&job->loaded, &whole, &job->vectors, error);
    arena_release(&turned);
    if (status == SPARSUM_OK && job->plan.rule.center) {
        job->means = arena_take(&job->loaded, job->plan.vectors, sizeof *job->means, error);
        status = job->loaded.status;
    }
    return status == SPARSUM_OK ? job->engine->measure(job, degrees, facts, error) : status;
}

static sparsum_status prepare(search *job, const search_request *request, arena *scratch,
                              sparsum_error *error)
{
    sparsum_context *context = job->context;
    sparsum_axis across = request->of == SPARSUM_ROWS ? SPARSUM_COLUMNS : SPARSUM_ROWS;
    job->plan.dimensions = csr_size(request->matrix, across);
    int32_t *degrees = memory_new(job->plan.dimensions, sizeof *degrees, error);
    sparsum_status status =
        degrees ? csr_count(context, request->matrix, across, degrees, error) : SPARSUM_NO_MEMORY;
    if (status == SPARSUM_OK)
        status = search_choose_device(job, request, degrees, error);
    if (status != SPARSUM_OK || job->needs_parts) {
        memory_free(degrees);
        return status;
    }
    vector_facts *facts = arena_take(scratch, job->plan.vectors, sizeof *facts, error);
    status = facts ? load(job, request->matrix, request->of, degrees, facts, error) : scratch->status;
    csr rest;
    /* Leaving duplicates out takes a copy of the matrix. */
    double removal_bytes = 24.0 * job->plan.entries + 112.0 * job->plan.vectors + 32.0 * job->plan.dimensions;
    int64_t has_room =
        context->space == ON_GPU ||
        search_spare_bytes(job) > removal_bytes + search_worker_bytes(job->plan.dimensions, INFINITY);
    if (status == SPARSUM_OK)
        status = comm_allreduce(context, ON_HOST, &has_room, 1, MIN_INT64, error);
    if (status == SPARSUM_OK && has_room)
        status = duplicates_remove(&job->host, request, facts, &job->duplicates, &rest, error);
    if (status == SPARSUM_OK && job->duplicates)
        status = csr_count(context, &rest, across, degrees, error);
    if (status == SPARSUM_OK && job->duplicates)
        status = load(job, &rest, request->of, degrees, facts, error);
    if (status == SPARSUM_OK)
        status = plan_order(&job->host, facts, degrees, job->engine->lowest, job->engine->highest, &job->plan,
                            error);
    memory_free(degrees);
    return status;
}

static sparsum_status open_search(sparsum_context *context, const search_request *request, bool may_part,
                                  search **opened, sparsum_error *error)
{
    search *job = *opened = memory_new(1, sizeof *job, error);
    if (!job)
        return SPARSUM_NO_MEMORY;
    const similarity *measure = &request->measure;
    int32_t vectors = csr_size(request->matrix, request->of);
    job->context = context;
    job->may_part = may_part;
    job->pairs = request->pairs;
    job->pairs_done = request->pairs_done;
    job->k = (int32_t)larger(smaller(request->k, vectors - 1), 1);
    job->asked_share = (double)request->queries / (double)larger(vectors, 1);
    job->all_at_once = request->at_once >= vectors;
    job->host = job->memory = job->loaded = arena_in(context, ON_HOST);
    job->plan.vectors = vectors;
    job->plan.rule = (scoring){.metric = measure->metric,
                               .center = measure->center,
                               .min_overlap = measure->min_overlap,
                               .shrink = measure->shrink};
    if (!may_part && request->matrix->entries > SEARCH_MOST_ENTRIES)
        return fail(error, SPARSUM_BAD_DATA, "a knn model takes at most %s entries, and this has %s",
                    phrase_count(SEARCH_MOST_ENTRIES).text, phrase_count(request->matrix->entries).text);
    arena scratch = arena_in(context, ON_HOST);
    sparsum_status status = prepare(job, request, &scratch, error);
    arena_release(&scratch);
    if (status == SPARSUM_OK)
        status = search_progress(job, 0, error);
    return status == SPARSUM_OK && !job->needs_parts ? job->engine->build(job, error) : status;
}

sparsum_status search_open(sparsum_context *context, const search_request *request, search **opened,
                           sparsum_error *error)
{
    return open_search(context, request, false, opened, error);
}

void search_close(search *opened)
{
    if (!opened)
        return;
    arena_release(&opened->loaded);
    arena_release(&opened->memory);
    arena_release(&opened->host);
    memory_free(opened);
}

typedef struct whole_search {
    const search_request *request;
    const int32_t *queries;
    int32_t count;
    neighbor_lists *lists;
} whole_search;

static sparsum_status search_as_member(sparsum_context *member, void *data, sparsum_error *error)
{
    const whole_search *task = data;
    neighbor_lists unused = {.memory = arena_in(member, ON_HOST)};
    neighbor_lists *lists = member->is_helper ? &unused : task->lists;
    search *job;
    sparsum_status status = open_search(member, task->request, true, &job, error);
    if (status == SPARSUM_OK)
        status = job->needs_parts ? parts_run(job, task->request, task->queries, task->count, lists, error)
                                  : search_run(job, task->queries, task->count, lists, error);
    search_close(job);
    arena_release(&unused.memory);
    return status;
}

sparsum_status search_once(sparsum_context *context, const search_request *request, const int32_t *queries,
                           int32_t count, neighbor_lists *lists, sparsum_error *error)
{
    *lists = (neighbor_lists){.memory = arena_in(context, ON_HOST)};
    whole_search task = {request, queries, count, lists};
    return run_on_ranks(context, search_as_member, &task, error);
}
