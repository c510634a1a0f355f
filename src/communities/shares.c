#include "communities/shares.h"

#include "base/memory.h"
#include "table/redistribute.h"

static void *host_array(graph_device *device, int64_t count, size_t size)
{
    return memory_new(count, size, device->context->error);
}

static size_t edge_bytes(const graph_level *level)
{
    return (size_t)level->words * sizeof(int32_t);
}

/* The rows must lie in their order. */
static void redistribute(graph_device *device, graph_level *level)
{
    loose_rows held = {level->vertices,
                       host_array(device, level->vertices + 1LL, sizeof(int64_t)),
                       {level->edges},
                       {edge_bytes(level)}};
    for (int32_t vertex = 0; context_ok(device->context) && vertex < level->vertices; vertex++)
        held.offsets[vertex + 1] = level->rows[vertex].end;
    rank_bounds bounds;
    if (context_ok(device->context))
        rows_redistribute(device->context, &held, &bounds);
    level->edges = held.arrays[0];
    if (context_ok(device->context)) {
        for (int32_t vertex = 0; vertex < level->vertices; vertex++)
            level->rows[vertex] = (span){held.offsets[vertex], held.offsets[vertex + 1]};
        level->entries = held.offsets[level->vertices];
        level->first = (int32_t)bounds.at[device->context->rank];
        level->end = (int32_t)bounds.at[device->context->rank + 1];
    }
    memory_free(held.offsets);
}

static void count_all_entries(graph_device *device, graph_level *level)
{
    level->all_entries = level->entries;
    comm_allreduce(device->context, ON_HOST, &level->all_entries, 1, SUM_INT64);
}

static edge_list own_edges(const sparsum_context *context, const graph_source *source)
{
    edge_list own = source->edges;
    if (source->partial)
        return own;
    int64_t first = own.count * context->rank / context->ranks;
    own.count = own.count * (context->rank + 1) / context->ranks - first;
    own.from += first;
    own.to += first;
    own.weights = own.weights ? own.weights + first : NULL;
    return own;
}

graph_level share_build(graph_device *device, const graph_source *source)
{
    int64_t masses = (int64_t)source->vertices * source->sides;
    graph_work work = {.input = own_edges(device->context, source), .sides = source->sides};
    graph_level *level = &work.level;
    *level = (graph_level){.vertices = source->vertices, .end = source->vertices, .words = source->words};
    level->rows = host_array(device, source->vertices, sizeof(span));
    level->edges = host_array(device, smaller(2 * work.input.count, source->entries), edge_bytes(level));
    level->strengths = host_array(device, masses, sizeof(int64_t));
    graph_device host = graph_device_in(device->context, ON_HOST);
    level->entries = host.steps->build(&host, &work);
    comm_allreduce(device->context, ON_HOST, level->strengths, masses, SUM_INT64);
    if (device->context->ranks > 1)
        redistribute(device, level);
    count_all_entries(device, level);
    return *level;
}

/* Its rows come in their order. */
static graph_level bring_to_host(graph_device *device, const graph_level *level)
{
    graph_level copy = {.vertices = level->vertices, .words = level->words};
    size_t size = edge_bytes(level);
    bool far = device->memory.space == ON_GPU;
    char *edges = far ? host_array(device, level->entries, size) : (char *)level->edges;
    copy.rows = host_array(device, level->vertices, sizeof(span));
    copy.edges = host_array(device, level->entries, size);
    device_copy(device, copy.rows, level->rows, level->vertices, sizeof(span));
    device_copy(device, edges, level->edges, far ? level->entries : 0, size);
    for (int32_t vertex = 0; context_ok(device->context) && vertex < copy.vertices; vertex++) {
        span row = copy.rows[vertex];
        copy.rows[vertex] = (span){copy.entries, copy.entries + row.end - row.begin};
        memcpy(copy.edges + copy.entries * copy.words, edges + (size_t)row.begin * size,
               (size_t)(row.end - row.begin) * size);
        copy.entries = copy.rows[vertex].end;
    }
    memory_free(far ? edges : NULL);
    return copy;
}

/* Several ranks can have an edge between the same two vertices. Contracting each by itself adds those up. */
graph_level share_contracted(graph_device *device, const graph_level *parts)
{
    graph_work work = {.level = bring_to_host(device, parts)};
    redistribute(device, &work.level);
    graph_level *merged = &work.coarse;
    *merged = work.level;
    merged->rows = host_array(device, merged->vertices, sizeof(span));
    merged->edges = host_array(device, merged->entries, edge_bytes(merged));
    int32_t *same = host_array(device, merged->vertices + 1LL, sizeof *same);
    for (int64_t vertex = 0; same && vertex <= merged->vertices; vertex++)
        same[vertex] = (int32_t)vertex;
    work.starts = work.members = work.level.parents = same;
    graph_device host = graph_device_in(device->context, ON_HOST);
    host.steps->start(&host, 0, 0, merged->words);
    merged->entries = host.steps->contract(&host, &work);
    host.steps->stop(&host);
    arena_release(&host.memory);
    memory_free(same);
    share_level_release(&work.level);
    count_all_entries(device, merged);
    return *merged;
}

void share_level_release(graph_level *level)
{
    memory_free(level->rows);
    memory_free(level->edges);
    memory_free(level->strengths);
    *level = (graph_level){0};
}

void share_moves(graph_device *device, const graph_work *work)
{
    sparsum_context *context = device->context;
    if (context->ranks == 1)
        return;
    int32_t counts[SPARSUM_MAX_PROCESSES] = {0};
    device_copy(device, &counts[context->rank], work->proposal_count, 1, sizeof *counts);
    arena_clear(&device->memory, work->proposal_count, sizeof *counts);
    comm_allgather(context, counts, sizeof *counts);
    rank_bounds bounds = {0};
    for (int32_t rank = 0; rank < context->ranks; rank++)
        bounds.at[rank + 1] = bounds.at[rank] + counts[rank];
    int64_t total = bounds.at[context->ranks];
    proposal *all = total ? host_array(device, total, sizeof *all) : NULL;
    if (!all)
        return;
    device_copy(device, all + bounds.at[context->rank], work->proposals, counts[context->rank], sizeof *all);
    comm_allgatherv(context, ON_HOST, all, &bounds, sizeof *all);
    device_copy(device, work->proposals, all, total, sizeof *all);
    memory_free(all);
    if (work->cautious)
        device->steps->run(device, PASS_raise_claim, work, total);
    device->steps->run(device, PASS_accept_proposal, work, total);
}

sweep_result share_sweep(graph_device *device, const graph_work *work, sweep_result own)
{
    int64_t sums[] = {own.moved, own.inside};
    comm_allreduce(device->context, ON_HOST, sums, COUNT_OF(sums), SUM_INT64);
    if (!work->within && !work->from_singles)
        comm_allreduce(device->context, device->memory.space, work->active, work->level.vertices, OR_BYTES);
    return context_ok(device->context) ? (sweep_result){sums[0], sums[1]} : (sweep_result){0};
}

/* Each round doubles the number of ranks whose edges a forest has met. */
void share_pieces(graph_device *device, const graph_work *work)
{
    int32_t vertices = work->level.vertices;
    for (int32_t distance = 1; distance < device->context->ranks; distance *= 2) {
        device->steps->run(device, PASS_find_root, work, vertices);
        comm_ring_shift(device->context, device->memory.space, work->before,
                        (size_t)vertices * sizeof(int32_t), distance);
        device->steps->run(device, PASS_join_root, work, vertices);
    }
}
