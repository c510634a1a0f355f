/* sparsum_communities: choose a plan and a device, search, and number the communities by size. */
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/options.h"
#include "communities/membership.h"
#include "communities/source.h"
#include "device/choose.h"
#include "device/gpu.h"

enum { SMALL_ENTRIES = 1 << 20 };

static const sparsum_communities_options DEFAULTS = {
    .size = sizeof DEFAULTS, .resolution = 1, .tolerance = -1};
static const sparsum_partition NO_PARTITION = {.size = sizeof NO_PARTITION};

void sparsum_communities_options_init(sparsum_communities_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

void sparsum_partition_init(sparsum_partition *partition, size_t size)
{
    options_init(partition, size, &NO_PARTITION, sizeof NO_PARTITION);
}

static sparsum_status check_options(const sparsum_communities_options *options, sparsum_error *error)
{
    if ((unsigned)options->effort > SPARSUM_EFFORT_BEST || (unsigned)options->method > SPARSUM_LOUVAIN ||
        (unsigned)options->objective > SPARSUM_CPM || options->iterations < 0 || isnan(options->tolerance))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "effort, method, objective, iterations or tolerance is out of range");
    if (!(options->resolution >= 0 && options->resolution <= FLT_MAX))
        return fail(error, SPARSUM_BAD_ARGUMENT, "--resolution must be a number from 0 up");
    if (options->directed && options->bipartite)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "a bipartite graph's edges all go from rows to columns; drop --directed");
    return SPARSUM_OK;
}

static clustering_plan plan_for(const sparsum_communities_options *options, const graph_source *source)
{
    static const clustering_plan EFFORTS[] = {
        [SPARSUM_EFFORT_FAST] = {.tolerance = 1e-3, .cycles = 1, .starts = 1},
        [SPARSUM_EFFORT_DEFAULT] =
            {.refine = true, .tolerance = 1e-4, .cycles = 2, .patience = 1, .starts = 4},
        [SPARSUM_EFFORT_BEST] = {
            .refine = true, .tolerance = 1e-7, .cycles = 100, .patience = 5, .starts = 8}};
    clustering_plan plan = EFFORTS[options->effort];
    /* A start's luck matters most in small graphs, where more starts cost next to nothing. */
    plan.starts = source->entries < SMALL_ENTRIES ? plan.starts : 1;
    plan.stops_when_settled =
        plan.starts == 1 && options->effort == SPARSUM_EFFORT_DEFAULT && options->iterations == 0;
    plan.refine = options->method == SPARSUM_METHOD_AUTO ? plan.refine : options->method == SPARSUM_LEIDEN;
    plan.potts = options->objective == SPARSUM_CPM;
    plan.resolution = options->resolution;
    plan.tolerance = options->tolerance < 0 ? plan.tolerance : options->tolerance;
    if (options->iterations > 0) {
        plan.cycles = plan.patience = options->iterations;
        plan.starts = 1;
    }
    return plan;
}

static sparsum_status choose_device(graph_device *device, const graph_source *source,
                                    const clustering_plan *plan)
{
    sparsum_context *context = device->context;
    const graph_steps *on_gpu = &graph_steps_cpu;
#if SPARSUM_CUDA
    on_gpu = &graph_steps_cuda;
#endif
    char what[512];
    snprintf(what, sizeof what, "clustering %s vertices and %s edges", phrase_count(source->vertices).text,
             phrase_count(source->entries / 2).text);
    double labels = 8.0 * source->vertices;
    double cycles = (double)smaller(plan->cycles, 20);
    /* A graph that is small enough for several starts keeps a GPU waiting for launches. */
    job_needs needs = {
        .what = what,
        .advice = plan->refine ? "--effort fast takes less" : "give it more memory",
        .core_seconds = plan->starts > 1 ? 0 : 2e-7 * ((double)source->entries + source->vertices) * cycles,
        .bytes = {[ON_HOST] = clustering_bytes(&graph_steps_cpu, source, plan) + labels,
                  [ON_GPU] = clustering_bytes(on_gpu, source, plan)},
        .host_bytes_beside_gpu = labels};
    sparsum_status status = device_choose(context, &needs, device->error);
    device->steps = context->space == ON_GPU ? on_gpu : &graph_steps_cpu;
    device->memory = arena_in(context, context->space);
    return status;
}

/* Returns false if the edges have to be made again, with their repeats merged. */
static bool load_graph(clustering *job, const table_graph *graph)
{
    graph_device *device = job->device;
    graph_source source = graph->source;
    edge_list *edges = &source.edges;
    arena copy = arena_in(device->context, device->memory.space);
    edges->from = arena_mirror(&copy, edges->from, edges->count, sizeof(int32_t), device->error);
    edges->to = arena_mirror(&copy, edges->to, edges->count, sizeof(int32_t), device->error);
    if (edges->weights)
        edges->weights = arena_mirror(&copy, edges->weights, edges->count, sizeof(float), device->error);
    device->status = copy.status;
    clustering_start(job, &source);
    int64_t disorder =
        graph->unchecked ? device->steps->sum(device, PASS_count_disorder, &job->work, edges->count) : 0;
    arena_release(&copy);
    return disorder >> DISORDER_SHIFT == 0 || disorder % ((int64_t)1 << DISORDER_SHIFT) == 0;
}

static void release(clustering *job)
{
    if (job->device->steps)
        job->device->steps->stop(job->device);
    job->device->state = NULL;
    job->slab_used = 0;
    clustering_release(job);
    arena_release(&job->device->memory);
}

static void prepare(clustering *job, sparsum_table *table, const sparsum_communities_options *options,
                    membership *found, sparsum_partition *partition)
{
    graph_device *device = job->device;
    for (bool hopeful = true, loaded = false; !loaded && device->status == SPARSUM_OK; hopeful = false) {
        release(job);
        ids_free(found->ids);
        table_graph graph;
        device->status = table_graph_make(device->context, table, options, hopeful, &graph, device->error);
        found->ids = graph.ids;
        job->plan = plan_for(options, &graph.source);
        if (device->status == SPARSUM_OK)
            device->status = choose_device(device, &graph.source, &job->plan);
        loaded = device->status == SPARSUM_OK && load_graph(job, &graph);
        if (loaded && graph.unchecked)
            table_note_entries(table, table->summary.records);
        partition->vertices = found->vertices = graph.source.vertices;
        partition->edges = graph.edges;
        table_graph_release(&graph);
    }
}

/* An array of the device, in the arena on the host. */
static int32_t *fetch(graph_device *device, arena *host, const int32_t *from, int32_t count)
{
    int32_t *to = device_take(device, host, count, sizeof *to);
    if (to && device->memory.space == ON_GPU)
        device->status = gpu_download(device->context, to, from, (size_t)count * sizeof *to, device->error);
    else
        device->steps->copy(device, to, from, count * (int64_t)sizeof *to);
    return to;
}

/* The levels that lie strictly between the vertices and the communities follow those, the finest first. */
static void collect(clustering *job, bool levels, membership *found, sparsum_partition *partition)
{
    graph_device *device = job->device;
    for (int32_t level = 0, finer = found->vertices; level < (levels ? job->depth : 1); level++) {
        int32_t groups = clustering_number(job, level);
        if (level > 0 && (groups == finer || groups == partition->communities))
            continue;
        int32_t *numbers = fetch(device, &found->memory, job->work.members, found->vertices);
        int32_t *sizes = fetch(device, &found->memory, job->work.starts, groups);
        if (device->status == SPARSUM_OK)
            device->status =
                membership_add(found, numbers, sizes, groups, level ? NULL : partition, device->error);
        finer = level > 0 ? groups : finer;
    }
}

sparsum_status sparsum_communities(sparsum_context *context, sparsum_table *table,
                                   const sparsum_communities_options *options, sparsum_partition *partition,
                                   sparsum_result **result, sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    sparsum_communities_options chosen = DEFAULTS;
    graph_device device = {.context = context, .error = error, .memory = arena_in(context, ON_HOST)};
    device.status = options_merge(&chosen, sizeof chosen, options, error);
    if (device.status == SPARSUM_OK)
        device.status = check_options(&chosen, error);
    if (device.status != SPARSUM_OK)
        return device.status;

    phase before = context_enter(context, PHASE_COMPUTE);
    clustering job = {.device = &device,
                      .on_level = chosen.on_level,
                      .level_data = chosen.level_data,
                      .compute_before = context->seconds[PHASE_COMPUTE]};
    membership found = {.table = table, .memory = arena_in(context, ON_HOST)};
    sparsum_partition summary = NO_PARTITION;
    prepare(&job, table, &chosen, &found, &summary);
    if (device.status == SPARSUM_OK) {
        clustering_run(&job);
        summary.modularity = clustering_modularity(&job);
        collect(&job, chosen.levels, &found, &summary);
    }
    release(&job);
    device.status = membership_finish(device.status, &found, result, error);
    if (device.status == SPARSUM_OK && partition)
        options_init(partition, partition->size, &summary, sizeof summary);
    context_enter(context, before);
    return device.status;
}
