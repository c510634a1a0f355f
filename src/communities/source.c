#include "communities/source.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "communities/listing.h"
#include "communities/measure.h"
#include "communities/vertex_order.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "table/renumber.h"
#include "table/view.h"

enum { THREAD_EDGES = 1 << 16 };
static const char NEEDS[] = "communities need weights from 0 up; drop such edges, "
                            "or ignore the weights with " OPT_IS(weighting, "binary");

static void merge_ids(const sparsum_table *table, table_graph *graph, records *merged)
{
    renumbering asked = {table, SPARSUM_ROWS, 2, {NULL, NULL}};
    for (int axis = 0; axis < 2; axis++)
        asked.numbers[axis] = merged->numbers[axis] =
            memory_new(merged->count, sizeof(int32_t), graph->context->error);
    renumber(graph->context, &asked, &graph->ids);
}

static bool shares_ids(const sparsum_table *table)
{
    const sparsum_ids *rows = table->ids[SPARSUM_ROWS];
    const sparsum_ids *columns = table->ids[SPARSUM_COLUMNS];
    return rows == columns ||
           (!rows->offsets && !columns->offsets && rows->first_number == columns->first_number);
}

/* The host sorts the ids while a GPU sorts the records. */
typedef struct ordering {
    sparsum_context context;
    table_graph *graph;
    background thread;
} ordering;

static void order_aside(void *data)
{
    ordering *own = data;
    vertex_order(&own->context, own->graph->ids, NULL, &own->graph->places);
}

/* The table's cells with vertices for rows and columns, and repeats merged; and the vertices' order. */
static sparsum_status make_square_view(sparsum_table *table, table_graph *graph)
{
    sparsum_table square = {.name = table->name, .records = table->records, .partial = table->partial};
    bool shared = shares_ids(table);
    if (shared)
        graph->ids = ids_share(table->ids[table->summary.columns > table->summary.rows]);
    else
        merge_ids(table, graph, &square.records);
    ordering order = {.graph = graph};
    context_beside(graph->context, graph->context->threads, &order.context);
    bool aside = GPU_IS_AT_HAND(graph->context, table->records.count, 0);
    if (aside)
        background_start(&order.thread, true, order_aside, &order);
    if (context_ok(graph->context)) {
        square.ids[SPARSUM_ROWS] = square.ids[SPARSUM_COLUMNS] = graph->ids;
        square.summary.rows = square.summary.columns = graph->ids->count;
        sparsum_repeats rule = table->repeats == SPARSUM_REPEATS_AUTO ? SPARSUM_REPEATS_SUM : table->repeats;
        weighting_statistics learnt = {.weighting = table->weighting};
        view_build(graph->context, &square, &(view_plan){.rule = rule, .positive = table->has_returns},
                   &learnt, &graph->view);
        memory_free(learnt.idf);
    }
    background_wait(&order.thread);
    error_pass_on(graph->context->error, order.context.error, NULL, 0);
    if (!aside && context_ok(graph->context))
        vertex_order(graph->context, graph->ids, NULL, &graph->places);
    for (int axis = 0; axis < 2 && !shared; axis++)
        memory_free(square.records.numbers[axis]);
    if (context_ok(graph->context))
        table_note_entries(table, csr_all_entries(&graph->view));
    return context_status(graph->context);
}

static sparsum_status list_edges(const csr *view, const sparsum_communities_options *options,
                                 table_graph *graph)
{
    int32_t *from = graph->from = memory_new(view->entries, sizeof *from, graph->context->error);
    float *weights = graph->weights = memory_new(view->entries, sizeof *weights, graph->context->error);
    const int32_t *places = graph->places;
    int32_t *to = graph->to = places ? memory_new(view->entries, sizeof *to, graph->context->error) : NULL;
    if (!context_ok(graph->context))
        return context_status(graph->context);
    int32_t first_target = options->bipartite ? view->rows : 0;
    edge_listing job = {*view,
                        places,
                        first_target,
                        !options->directed && !options->bipartite,
                        options->drop_loops && !options->bipartite,
                        from,
                        to,
                        weights};
    double bytes = 32.0 * (double)view->entries + 12.0 * view->rows + 4.0 * view->columns;
    if (GPU_IS_AT_HAND(graph->context, job.undirected ? view->entries : 0, bytes)) {
        graph->cache = device_cache_new(graph->context->error);
        list_edges_cuda(graph->context, &job, graph->cache);
        device_cache_use(graph->context, graph->cache);
    } else {
        PARALLEL_FOR(context_threads(graph->context, view->entries, THREAD_EDGES), schedule(dynamic, 256))
        for (int32_t row = 0; row < view->rows; row++)
            for (int64_t at = view->offsets[row]; at < view->offsets[row + 1]; at++)
                list_edge(&job, row, at);
    }
    graph->source.edges =
        (edge_list){view->entries, from, to ? to : view->indices, weights, first_target, 1, 0};
    if (to)
        csr_release(&graph->view);
    return context_status(graph->context);
}

static sparsum_status check_shape(const sparsum_context *context, const sparsum_table *table,
                                  const sparsum_communities_options *options)
{
    const sparsum_table_summary *shape = &table->summary;
    if (options->bipartite && (int64_t)shape->rows + shape->columns >= INT32_MAX)
        return fail_at(context->error, table->name, 0, "a graph can have at most 2,147,483,646 vertices");
    if (options->bipartite && table->kinds == IDS_ARE_ALIKE)
        return fail_at(
            context->error, table->name, 0,
            OPT(bipartite) " takes rows and columns for the two sides, and this file has one list of "
                           "vertices; drop it, or save the edges as a table with a side in each field");
    if (table->values_are == CALLED_DISTANCES && table->weighting == SPARSUM_WEIGHTING_AUTO)
        return fail_at(
            context->error, table->name, 0,
            "the values are called distance, and the farthest pairs would be tied most strongly; say " OPT_IS(weighting, "binary") " to make all edges alike, or " OPT_IS(weighting, "none") " if they are weights");
    if (table->in_rank_order)
        return fail(context->error, SPARSUM_BAD_ARGUMENT,
                    "%s is shared out among the ranks by row, which does not suit a graph", table->name);
    return table_require_share(context, table);
}

static sparsum_status find_edges(sparsum_table *table, const sparsum_communities_options *options,
                                 bool hopeful, table_graph *graph)
{
    const records *all = &table->records;
    const csr *view = &graph->view;
    int64_t stored = all->mirrored_from;
    if (graph->source.partial)
        comm_allreduce(graph->context, ON_HOST, &stored, 1, SUM_INT64);
    if (!context_ok(graph->context))
        return context_status(graph->context);
    bool has_loops = table->summary.records < 2 * stored;
    graph->unchecked = hopeful && stored > 0 && stored >> DISORDER_SHIFT == 0 && !options->directed &&
                       !options->bipartite && !(options->drop_loops && has_loops) &&
                       table->weighting <= SPARSUM_WEIGHTING_NONE && !table->ids[SPARSUM_ROWS]->offsets;
    if (graph->unchecked) {
        graph->ids = ids_share(table->ids[SPARSUM_ROWS]);
        graph->source.edges = (edge_list){all->mirrored_from,
                                          all->numbers[SPARSUM_ROWS],
                                          all->numbers[SPARSUM_COLUMNS],
                                          all->values,
                                          0,
                                          1,
                                          0};
        return SPARSUM_OK;
    }
    return UNTIL_FAILURE(!options->bipartite  ? make_square_view(table, graph)
                         : table->has_returns ? table_purchases(graph->context, table, &view)
                                              : table_view(graph->context, table, SPARSUM_REPEATS_SUM, &view),
                         options->bipartite ? vertex_order(graph->context, table->ids[SPARSUM_ROWS],
                                                           table->ids[SPARSUM_COLUMNS], &graph->places)
                                            : SPARSUM_OK,
                         list_edges(view, options, graph));
}

void table_graph_make(sparsum_context *context, sparsum_table *table,
                      const sparsum_communities_options *options, bool hopeful, table_graph *graph)
{
    *graph = (table_graph){.context = context, .source.partial = table->partial};
    if (UNTIL_FAILURE(check_shape(context, table, options),
                      table_refuse_negative(context, table, table->weighting, NEEDS),
                      table_visit(context, table, NULL),
                      find_edges(table, options, hopeful, graph)) != SPARSUM_OK)
        return;
    graph->source.vertices = graph->ids ? graph->ids->count : table->summary.rows + table->summary.columns;
    graph->source.sides = options->directed || options->bipartite ? 2 : 1;
    graph->edges = measure_edges(context, &graph->source, table->records.count);
}

table_graph table_graph_of_edges(sparsum_context *context, edge_list edges, int32_t vertices, int32_t sides)
{
    table_graph graph = {.context = context,
                         .source = {.edges = edges, .vertices = vertices, .sides = sides}};
    graph.source.edges.scale = 1;
    graph.edges = measure_edges(context, &graph.source, 0);
    return graph;
}

void table_graph_release(table_graph *graph)
{
    device_cache_drop(graph->context, graph->cache);
    graph->cache = NULL;
    csr_release(&graph->view);
    memory_free(graph->from);
    memory_free(graph->to);
    memory_free(graph->weights);
    memory_free(graph->places);
    graph->from = graph->to = graph->places = NULL;
    graph->weights = NULL;
}
