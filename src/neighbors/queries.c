/* Answering the queries of an open search, alone or shared among ranks. */
#include <string.h>

#include "base/sets.h"
#include "dist/communicator.h"
#include "neighbors/engine.h"
#include "neighbors/search.h"
#include "table/grouping.h"

enum {
    THREAD_QUERIES = 1 << 15,
    ROUNDS = 6,          /* in which the ranks share out the queries, as their cost is only a guess */
    QUERY_PRODUCTS = 256 /* what a query costs beside its products */
};

/* Cuts the slots into runs of about equal cost, a run for each rank in each round. */
static void assign_slots(const search *job, const search_task *task, rank_bounds *rounds)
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

static sparsum_status run_together(search *job, search_task *task)
{
    sparsum_context *context = job->context;
    rank_bounds rounds[ROUNDS] = {0};
    assign_slots(job, task, rounds);
    for (int round = 0; round < ROUNDS && context_ok(context); round++) {
        task->first = (int32_t)rounds[round].at[context->rank];
        task->end = (int32_t)rounds[round].at[context->rank + 1];
        if (task->first < task->end)
            job->engine->run(job, task);
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int32_t rank = 0; rank <= context->ranks; rank++)
            rounds[round].at[rank] = task->offsets[rounds[round].at[rank]];
        comm_allgatherv(context, ON_HOST, task->keys, &rounds[round], sizeof *task->keys);
    }
    return context_status(context);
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

sparsum_status search_run(search *opened, const int32_t *queries, int32_t count, neighbor_lists *lists)
{
    const search_plan *plan = &opened->plan;
    *lists = (neighbor_lists){.memory = arena_in(opened->context, ON_HOST)};
    arena *memory = &lists->memory;
    lists->slots = arena_take(memory, count, sizeof *lists->slots);
    lists->offsets = arena_take(memory, (int64_t)count + 1, sizeof *lists->offsets);
    int32_t *positions = queries ? arena_take(memory, count, sizeof *positions) : NULL;
    if (!context_ok(opened->context))
        return context_status(opened->context);
    int threads = context_threads(opened->context, count, THREAD_QUERIES);
    PARALLEL_FOR(threads)
    for (int32_t query = 0; query < count; query++) {
        int32_t vector = queries ? queries[query] : query;
        lists->slots[query] = plan->positions[opened->duplicates ? opened->duplicates[vector] : vector];
    }
    search_task task = {.count = positions ? list_positions(lists->slots, count, positions) : count,
                        .positions = positions,
                        .offsets = lists->offsets};
    PARALLEL_FOR(threads)
    for (int32_t slot = 0; slot < task.count; slot++)
        lists->offsets[slot + 1] = smaller(opened->k, plan->work[task_position(&task, slot)]);
    add_up_in_place(opened->context, lists->offsets + 1, task.count);
    task.keys = lists->keys = arena_take(memory, lists->offsets[task.count], sizeof *lists->keys);
    task.end = task.count;
    if (!task.keys)
        return context_status(opened->context);
    return opened->context->ranks > 1 ? run_together(opened, &task) : opened->engine->run(opened, &task);
}
