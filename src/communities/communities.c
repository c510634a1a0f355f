/* Choose a plan and a device, search, and number the communities by size. */
#include "communities/communities.h"

#include <stdio.h>

#include "base/memory.h"
#include "communities/two_sides.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "dist/thread_ranks.h"
#include "runtime/options.h"
#include "table/view.h"

enum { SMALL_ENTRIES = 1 << 20 };

#define OPTIONS_TYPE sparsum_communities_options
DEFINE_OPTIONS(
    communities,
    {OPTION(effort),
     WORDS({"fast", SPARSUM_EFFORT_FAST}, {"default", SPARSUM_EFFORT_DEFAULT}, {"best", SPARSUM_EFFORT_BEST}),
     .help = "how long to search"},
    {OPTION(method), WORDS({"leiden", SPARSUM_LEIDEN}, {"louvain", SPARSUM_LOUVAIN}),
     .help = "(default leiden; louvain with --effort fast)"},
    {OPTION(resolution), NUMBER_FROM(0), 1, .help = "higher gives smaller communities (default 1)"},
    {OPTION(objective), WORDS({"modularity", SPARSUM_MODULARITY}, {"cpm", SPARSUM_CPM}),
     .help = "cpm is the constant Potts model (default modularity)"},
    {OPTION(directed), OPTION_FLAG, .help = "edges go from the row to the column"},
    {OPTION(bipartite), OPTION_FLAG,
     .help = "rows and columns are different things (default: as the file says)"},
    {OPTION(undirected), OPTION_FLAG, .help = "even if the file says that it is directed"},
    {OPTION(unipartite), OPTION_FLAG,
     .help = "a row and a column with the same id are one vertex, whatever the file says"},
    {OPTION(drop_loops), OPTION_FLAG, .help = "leave out edges from a vertex to itself"},
    {OPTION(levels), OPTION_FLAG, .help = "add nested parts of the communities, the finest first"},
    {OPTION(confidence), OPTION_FLAG,
     .help = "add how steadily each vertex stays with its community, from 0 to 1"},
    {OPTION(map), OPTION_FLAG, .help = "add x and y, which lay the graph out"},
    {OPTION(tolerance), NUMBER_FROM(0), -1,
     .help = "leave a level once a sweep gains less (default: by the effort)"},
    {OPTION(iterations), INTEGER_FROM(1), .help = "run N cycles through the levels (default: by the effort)"})

static const sparsum_partition NO_PARTITION = {.size = sizeof NO_PARTITION};

void sparsum_partition_init(sparsum_partition *partition, size_t size)
{
    sized_copy_out(partition, size, &NO_PARTITION, sizeof NO_PARTITION);
}

static sparsum_status check_options(const sparsum_communities_options *options, sparsum_error *error)
{
    if (options->directed && options->bipartite)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "a bipartite graph's edges all go from rows to columns; drop " OPT(directed));
    if ((options->directed && options->undirected) || (options->bipartite && options->unipartite))
        return fail(error, SPARSUM_BAD_ARGUMENT, "%s contradict each other; drop one",
                    options->directed && options->undirected ? OPT(directed) " and " OPT(undirected)
                                                             : OPT(bipartite) " and " OPT(unipartite));
    return SPARSUM_OK;
}

/* Adds to the options what the table says of itself. */
static sparsum_status follow_table(sparsum_context *context, const sparsum_table *table,
                                   sparsum_communities_options *options)
{
    options->bipartite |= table->kinds == IDS_DIFFER && !options->unipartite;
    options->directed =
        !options->bipartite && (options->directed || (table->summary.directed && !options->undirected));
    bool open = !options->bipartite && !options->unipartite && !options->directed;
    id_kinds kinds = open ? kinds_by_shape(context, table) : IDS_ARE_ALIKE;
    options->bipartite |= kinds == IDS_DIFFER;
    for (int32_t row = 0; kinds == IDS_MAY_DIFFER && row < table->summary.rows; row++) {
        sparsum_id_buffer buffer;
        sparsum_text id = sparsum_ids_get(table->ids[SPARSUM_ROWS], row, &buffer);
        if (sparsum_ids_find(table->ids[SPARSUM_COLUMNS], id) >= 0)
            return fail_at(context->error, table->name, 0,
                           "%s is a row and a column, and the file doesn't show whether that is one vertex; "
                           "say " OPT(unipartite) " if it is, or " OPT(bipartite) " if they are different things", phrase_quoted(id).text);
    }
    return context_status(context);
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

/* What the ranks of a process have in common. */
typedef struct graph_task {
    const sparsum_communities_options *options;
    table_graph graph;
    bool keeps_graph, may_repeat;
    bool is_own; /* the graph of a workflow, whose options the user doesn't have */
    clustering_plan plan;
    double compute_before;
    bool has_repeats; /* so the edges have to be made again, with those merged */
    membership found;
    sparsum_partition partition;
} graph_task;

static void plan_memory(sparsum_context *context, const void *data)
{
    const graph_task *task = data;
    footprint_plan(context, &task->graph.source, &task->plan);
}

static void choose_device(sparsum_context *context, const graph_task *task)
{
    const graph_source *source = &task->graph.source;
    char what[512];
    snprintf(what, sizeof what, "clustering %s vertices and %s edges", phrase_count(source->vertices).text,
             phrase_count(source->entries / 2).text);
    double cycles = (double)smaller(task->plan.cycles, 20);
    /* A graph that is small enough for several starts keeps a GPU waiting for launches. */
    double seconds = task->plan.starts > 1 ? 0 : 2e-7 * ((double)source->entries + source->vertices) * cycles;
    const char *advice = task->plan.refine && !task->is_own && context->request != REQUEST_CUDA
        ? OPT_IS(effort, "fast") " takes less" : "give it more memory";
    device_choose(context, &(job_needs){what, advice, seconds, plan_memory, task, true});
}

/* `device` has the edges. A rank that has an edge has its repeats too. */
static bool may_repeat(graph_device *device, const edge_list *edges)
{
    graph_work work = {.input = *edges};
    int64_t disorder = device->steps->sum(device, PASS_count_disorder, &work, edges->count);
    int64_t in_order = disorder >> DISORDER_SHIFT == 0 || disorder % ((int64_t)1 << DISORDER_SHIFT) == 0;
    comm_allreduce(device->context, ON_HOST, &in_order, 1, MIN_INT64);
    return !in_order;
}

/* Returns false if an edge may come twice. */
static bool load_graph(clustering *job, const table_graph *graph)
{
    graph_device *device = job->device;
    graph_source source = graph->source;
    edge_list *edges = &source.edges;
    if (builds_on_host(device->context, &source)) {
        graph_device host = graph_device_in(device->context, ON_HOST);
        bool may_have_repeats = graph->unchecked && may_repeat(&host, edges);
        if (!may_have_repeats)
            clustering_start(job, &source);
        return !may_have_repeats;
    }
    arena copy = arena_in(device->context, device->memory.space);
    edges->from = arena_mirror(&copy, edges->from, edges->count, sizeof(int32_t));
    edges->to = arena_mirror(&copy, edges->to, edges->count, sizeof(int32_t));
    if (edges->weights)
        edges->weights = arena_mirror(&copy, edges->weights, edges->count, sizeof(float));
    clustering_start(job, &source);
    bool may_have_repeats = graph->unchecked && may_repeat(device, edges);
    arena_release(&copy);
    return !may_have_repeats;
}

/* An array of the device, in the arena on the host. */
static int32_t *fetch(graph_device *device, arena *host, const int32_t *from, int32_t count)
{
    int32_t *to = arena_take(host, count, sizeof *to);
    arena_fetch(&device->memory, to, from, (size_t)count * sizeof *to);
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
        if (context_ok(job->context))
            membership_add(found, numbers, sizes, groups, level ? NULL : partition);
        finer = level > 0 ? groups : finer;
    }
}

static sparsum_status search(sparsum_context *member, void *data)
{
    graph_task *task = data;
    bool leads = !member->is_helper;
    graph_device device = graph_device_in(member, member->space);
    clustering job = {.context = member,
                      .device = &device,
                      .plan = task->plan,
                      .on_level = leads ? task->options->on_level : NULL,
                      .level_data = task->options->level_data,
                      .compute_before = task->compute_before};
    /* Helpers collect too, to stay in step. */
    membership unused = {.vertices = task->graph.source.vertices, .memory = arena_in(member, ON_HOST)};
    sparsum_partition *partition = leads ? &task->partition : &(sparsum_partition){0};
    bool loaded = load_graph(&job, &task->graph);
    if (leads)
        task->has_repeats = !loaded;
    if (loaded && context_ok(member)) {
        if (leads && !task->keeps_graph)
            table_graph_release(&task->graph);
        clustering_run(&job);
        partition->modularity = clustering_modularity(&job);
        partition->components = clustering_components(&job);
        collect(&job, task->options->levels, leads ? &task->found : &unused, partition);
    }
    device.steps->stop(&device);
    clustering_release(&job);
    arena_release(&device.memory);
    arena_release(&unused.memory);
    return context_status(member);
}

static sparsum_status run_task(sparsum_context *context, graph_task *task)
{
    task->partition = NO_PARTITION;
    task->partition.vertices = task->found.vertices = task->graph.source.vertices;
    task->partition.edges = task->graph.edges;
    task->plan = plan_for(task->options, &task->graph.source);
    task->plan.pairs = !task->may_repeat;
    choose_device(context, task);
    return run_on_ranks(context, search, task);
}

static sparsum_status attempt(sparsum_context *context, sparsum_table *table, graph_task *task, bool hopeful)
{
    table_graph *graph = &task->graph;
    table_graph_release(graph);
    membership_release(&task->found);
    table_graph_make(context, table, task->options, hopeful, graph);
    task->found.ids = graph->ids;
    task->found.places = memory_share(graph->places);
    if (run_task(context, task) == SPARSUM_OK && graph->unchecked && !task->has_repeats)
        table_note_entries(table, table->summary.records);
    return context_status(context);
}

sparsum_status communities_of_table(sparsum_context *context, sparsum_table *table,
                                    const sparsum_communities_options *options, table_communities *found)
{
    sparsum_communities_options *chosen = &found->options;
    graph_task task = {.options = chosen,
                       .compute_before = context->seconds[PHASE_COMPUTE],
                       .found = {.memory = arena_in(context, ON_HOST)}};
    options_take(&communities_options, options, chosen, context->error);
    task.keeps_graph = chosen->confidence || chosen->map;
    UNTIL_FAILURE(context_status(context), check_options(chosen, context->error),
                  task.keeps_graph ? table_require_records(table, context->error) : SPARSUM_OK,
                  follow_table(context, table, chosen), attempt(context, table, &task, true));
    if (context_ok(context) && task.has_repeats)
        attempt(context, table, &task, false);
    found->partition = task.partition;
    found->partition.bipartite = chosen->bipartite;
    found->members = task.found;
    found->graph = task.graph;
    return context_status(context);
}

void communities_release(table_communities *found)
{
    table_graph_release(&found->graph);
    membership_release(&found->members);
}

sparsum_partition communities_of_graph(sparsum_context *context, const listed_graph *graph,
                                       const sparsum_communities_options *options, int32_t *labels)
{
    graph_task task = {.options = options,
                       .keeps_graph = true,
                       .may_repeat = true,
                       .is_own = true,
                       .found = {.memory = arena_in(context, ON_HOST)}};
    if (!context_ok(context))
        return NO_PARTITION;
    task.graph = table_graph_of_edges(context, graph->edges, graph->vertices, graph->sides);
    if (run_task(context, &task) == SPARSUM_OK)
        memcpy(labels, task.found.columns[0], (size_t)graph->vertices * sizeof *labels);
    membership_release(&task.found);
    return task.partition;
}
