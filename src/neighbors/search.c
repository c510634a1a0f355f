#include "neighbors/search.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/crew.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sets.h"
#include "base/team.h"
#include "device/choose.h"
#include "neighbors/parts.h"
#include "neighbors/twins.h"

enum {
    MOST_ENTRIES = INT32_MAX - 4096, /* kernels step a little past the end */
    ROUNDS = 6,                      /* in which a team deals the queries, as their cost is only a guess */
    QUERY_PRODUCTS = 256             /* what a query costs beside its products */
};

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

int64_t search_most_entries(const sparsum_context *context)
{
    return smaller(2LL * context->block_entries, MOST_ENTRIES);
}

double search_spare_bytes(const search *job)
{
    const sparsum_context *context = job->context;
    return device_budget(context) - (double)context->held[context->space] -
           (context->space == ON_HOST ? job->list_bytes + job->caller_bytes : 0);
}

static sparsum_status choose_device(search *job, const search_request *request, const int32_t *degrees,
                                    sparsum_error *error)
{
    double vectors = job->plan.vectors;
    double dimensions = job->plan.dimensions;
    double entries = (double)request->matrix->entries;
    double products = 0;
    for (int32_t dimension = 0; dimension < job->plan.dimensions; dimension++)
        products += (double)degrees[dimension] * (degrees[dimension] - 1);
    job->list_bytes = 8 * fmin(products, (double)request->at_once * job->k) + 16 * (double)request->at_once;
    job->caller_bytes = request->list_copies * job->list_bytes + request->other_bytes;
    double beside = job->list_bytes + job->caller_bytes;
    double worker = search_worker_bytes(fmin(dimensions, entries), products);
    double plan_bytes = 88 * vectors + 8 * dimensions;
    double dimension_bytes = 60 * dimensions + 48.0 * job->k;
    bool too_many = job->may_part && request->matrix->entries > search_most_entries(job->context);
    double at_once = too_many ? (double)search_most_entries(job->context) : entries;
    double parted_bytes = 8 * (entries + at_once) + job->list_bytes;
    double least_pair = 2 * part_bytes(vectors / USUAL_MOST_PARTS + 1,
                                       entries / USUAL_MOST_PARTS + fmin(dimensions, entries));
    char what[640];
    snprintf(what, sizeof what, "a search among %s vectors with %s entries",
             phrase_count(job->plan.vectors).text, phrase_count(request->matrix->entries).text);
    job_needs needs = {
        .what = what,
        .advice = job->list_bytes > plan_bytes + 16 * entries ? "lower -k"
                                                              : "that is mostly the index, whatever -k is",
        .core_seconds = 1e-7 * entries + 2e-7 * vectors + 4e-10 * products * job->asked_share,
        .bytes = {[ON_HOST] = plan_bytes + 20 * (vectors + dimensions) + 16 * at_once +
                              (too_many ? parted_bytes : 0) + beside + 2 * worker +
                              (double)job->context->held[ON_HOST],
                  [ON_GPU] = dimension_bytes + part_bytes(vectors, at_once)},
        .host_bytes_beside_gpu = plan_bytes + beside + (too_many ? parted_bytes : 0),
        .streaming_bytes = {[ON_HOST] = too_many ? 0 : parted_bytes,
                            [ON_GPU] = job->may_part ? dimension_bytes + least_pair : 0},
    };
    sparsum_status status = device_choose(job->context, &needs, error);
    /* A search that has room beside its index is faster. */
    job->pair_bytes =
        job->context->streaming ? (int64_t)(least_pair + 0.75 * job->context->spare_bytes) : INT64_MAX;
    if (status == SPARSUM_OK)
        status = team_merge(job->context, ON_HOST, &job->pair_bytes, 1, LEAST_INT64, error);
    job->needs_parts = too_many || job->pair_bytes < INT64_MAX;
    job->memory = job->loaded = arena_in(job->context, job->context->space);
    job->engine = &search_engine_cpu;
#if SPARSUM_CUDA
    if (job->context->space == ON_GPU)
        job->engine = &search_engine_cuda;
#endif
    return status;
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
        status = choose_device(job, request, degrees, error);
    if (status != SPARSUM_OK || job->needs_parts) {
        memory_free(degrees);
        return status;
    }
    vector_facts *facts = arena_take(scratch, job->plan.vectors, sizeof *facts, error);
    status = facts ? load(job, request->matrix, request->of, degrees, facts, error) : scratch->status;
    csr rest;
    /* Leaving twins out takes a copy of the matrix. */
    double twin_bytes = 24.0 * job->plan.entries + 112.0 * job->plan.vectors + 32.0 * job->plan.dimensions;
    int64_t has_room =
        context->space == ON_GPU ||
        search_spare_bytes(job) > twin_bytes + search_worker_bytes(job->plan.dimensions, INFINITY);
    if (status == SPARSUM_OK)
        status = team_merge(context, ON_HOST, &has_room, 1, LEAST_INT64, error);
    if (status == SPARSUM_OK && has_room)
        status = twins_remove(&job->host, request, facts, &job->twins, &rest, error);
    if (status == SPARSUM_OK && job->twins)
        status = csr_count(context, &rest, across, degrees, error);
    if (status == SPARSUM_OK && job->twins)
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
    if (!may_part && request->matrix->entries > MOST_ENTRIES)
        return fail(error, SPARSUM_BAD_DATA, "a knn model takes at most %s entries, and this has %s",
                    phrase_count(MOST_ENTRIES).text, phrase_count(request->matrix->entries).text);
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

/* Cuts the slots into runs of about equal cost, a run for each rank in each round. */
static void deal_slots(const search *job, const search_task *task, team_bounds *rounds)
{
    int32_t ranks = job->context->ranks;
    double total = 0;
    for (int32_t slot = 0; slot < task->count; slot++)
        total += (double)job->plan.work[task_position(task, slot)] + QUERY_PRODUCTS;
    double cost = 0;
    for (int32_t run = 0, slot = 0; run < ROUNDS * ranks; run++) {
        int64_t *at = &rounds[run / ranks].at[run % ranks];
        double wanted = run + 1 < ROUNDS * ranks ? total * (run + 1) / (ROUNDS * ranks) : INFINITY;
        for (at[0] = slot; slot < task->count && (cost < wanted || slot % CLASS_STEP || slot == at[0]);
             slot++)
            cost += (double)job->plan.work[task_position(task, slot)] + QUERY_PRODUCTS;
        at[1] = slot;
    }
}

static sparsum_status run_together(search *job, search_task *task, sparsum_error *error)
{
    sparsum_context *context = job->context;
    team_bounds rounds[ROUNDS] = {0};
    deal_slots(job, task, rounds);
    sparsum_status status = SPARSUM_OK;
    for (int round = 0; round < ROUNDS && status == SPARSUM_OK; round++) {
        task->first = (int32_t)rounds[round].at[context->rank];
        task->end = (int32_t)rounds[round].at[context->rank + 1];
        status = task->first < task->end ? job->engine->run(job, task, error) : SPARSUM_OK;
    }
    for (int round = 0; round < ROUNDS && status == SPARSUM_OK; round++) {
        for (int32_t rank = 0; rank <= context->ranks; rank++)
            rounds[round].at[rank] = task->offsets[rounds[round].at[rank]];
        status = team_gather(context, ON_HOST, task->keys, &rounds[round], sizeof *task->keys, error);
    }
    return status;
}

/* Turns the queries' positions, in `slots`, into places in a rising list without repeats. */
static int32_t list_positions(int32_t *slots, int32_t count, int32_t *positions)
{
    memcpy(positions, slots, (size_t)count * sizeof *slots);
    sort_members(positions, count);
    int32_t distinct = 0;
    for (int32_t at = 0; at < count; at++)
        if (at == 0 || positions[at] != positions[distinct - 1])
            positions[distinct++] = positions[at];
    for (int32_t at = 0; at < count; at++)
        slots[at] = lower_bound(positions, 0, distinct, slots[at]);
    return distinct;
}

sparsum_status search_run(search *opened, const int32_t *queries, int32_t count, neighbor_lists *lists,
                          sparsum_error *error)
{
    const search_plan *plan = &opened->plan;
    *lists = (neighbor_lists){.memory = arena_in(opened->context, ON_HOST)};
    arena *memory = &lists->memory;
    lists->slots = arena_take(memory, count, sizeof *lists->slots, error);
    lists->offsets = arena_take(memory, (int64_t)count + 1, sizeof *lists->offsets, error);
    int32_t *positions = queries ? arena_take(memory, count, sizeof *positions, error) : NULL;
    if (memory->status != SPARSUM_OK)
        return memory->status;
    for (int32_t query = 0; query < count; query++) {
        int32_t vector = queries ? queries[query] : query;
        lists->slots[query] = plan->positions[opened->twins ? opened->twins[vector] : vector];
    }
    search_task task = {.count = positions ? list_positions(lists->slots, count, positions) : count,
                        .positions = positions,
                        .offsets = lists->offsets};
    for (int32_t slot = 0; slot < task.count; slot++)
        lists->offsets[slot + 1] =
            lists->offsets[slot] + smaller(opened->k, plan->work[task_position(&task, slot)]);
    task.keys = lists->keys = arena_take(memory, lists->offsets[task.count], sizeof *lists->keys, error);
    task.end = task.count;
    if (!task.keys)
        return memory->status;
    return opened->context->ranks > 1 ? run_together(opened, &task, error)
                                      : opened->engine->run(opened, &task, error);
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
    return crew_run(context, search_as_member, &task, error);
}
