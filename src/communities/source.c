#include "communities/source.h"

#include <math.h>

#include "base/error.h"
#include "base/memory.h"
#include "table/view.h"

enum { THREAD_EDGES = 1 << 16, MOST_ENTRIES = INT32_MAX - (1 << 16) };

static sparsum_status refuse_negative(const sparsum_context *context, const sparsum_table *table,
                                      sparsum_error *error)
{
    const records *all = &table->records;
    int64_t first = table->weighting == SPARSUM_WEIGHTING_BINARY ? -1 : table_first_negative(context, table);
    if (first < 0)
        return SPARSUM_OK;
    return fail_at(
        error, table->name, records_line(all, first),
        "the weight %g is negative, and communities need weights from 0 up; drop such edges, or ignore "
        "the weights with --weighting binary",
        all->values[first]);
}

/* Numbers the ids of both axes together, by first appearance, and translates the records. */
static sparsum_status merge_ids(const sparsum_table *table, table_graph *graph, records *merged,
                                sparsum_error *error)
{
    int32_t *known[2]; /* a vertex plus 1 */
    for (int axis = 0; axis < 2; axis++) {
        known[axis] = memory_new(table->ids[axis]->count, sizeof(int32_t), error);
        merged->numbers[axis] = memory_new(merged->count, sizeof(int32_t), error);
    }
    sparsum_status status = known[0] && known[1] && merged->numbers[0] && merged->numbers[1]
                                ? ids_new(&graph->ids, error)
                                : SPARSUM_NO_MEMORY;
    for (int64_t at = 0; at < 2 * merged->count && status == SPARSUM_OK; at++) {
        int32_t number = table->records.numbers[at % 2][at / 2];
        int32_t *vertex = &known[at % 2][number];
        if (*vertex == 0) {
            sparsum_id_buffer buffer;
            status = ids_add(graph->ids, sparsum_ids_get(table->ids[at % 2], number, &buffer), vertex, error);
            ++*vertex;
        }
        merged->numbers[at % 2][at / 2] = *vertex - 1;
    }
    memory_free(known[0]);
    memory_free(known[1]);
    return status;
}

static bool shares_ids(const sparsum_table *table)
{
    const sparsum_ids *rows = table->ids[SPARSUM_ROWS];
    const sparsum_ids *columns = table->ids[SPARSUM_COLUMNS];
    return rows == columns ||
           (!rows->offsets && !columns->offsets && rows->first_number == columns->first_number);
}

/* The table's cells with vertices for rows and columns, and repeats merged. */
static sparsum_status make_square_view(sparsum_table *table, table_graph *graph, sparsum_error *error)
{
    sparsum_table square = {.name = table->name, .records = table->records};
    bool shared = shares_ids(table);
    sparsum_status status = SPARSUM_OK;
    if (shared)
        graph->ids = ids_share(table->ids[SPARSUM_ROWS]);
    else
        status = merge_ids(table, graph, &square.records, error);
    if (status == SPARSUM_OK) {
        square.ids[SPARSUM_ROWS] = square.ids[SPARSUM_COLUMNS] = graph->ids;
        square.summary.rows = square.summary.columns = graph->ids->count;
        sparsum_repeats rule = table->repeats == SPARSUM_REPEATS_AUTO ? SPARSUM_REPEATS_SUM : table->repeats;
        weighting_statistics learnt = {.weighting = table->weighting};
        status = view_build(graph->context, &square, rule, &learnt, &graph->view, error);
        memory_free(learnt.rarities);
    }
    for (int axis = 0; axis < 2 && !shared; axis++)
        if (square.records.numbers[axis] != table->records.numbers[axis])
            memory_free(square.records.numbers[axis]);
    if (status == SPARSUM_OK)
        table_note_entries(table, graph->view.entries);
    return status;
}

/* Of an undirected edge's two directions, the larger weight stays with one, and the other gets 0. */
static sparsum_status list_edges(const csr *view, const sparsum_communities_options *options,
                                 table_graph *graph, sparsum_error *error)
{
    int32_t *from = graph->from = memory_new(view->entries, sizeof *from, error);
    float *weights = graph->weights = memory_new(view->entries, sizeof *weights, error);
    if (!from || !weights)
        return SPARSUM_NO_MEMORY;
    bool undirected = !options->directed && !options->bipartite;
#pragma omp parallel for schedule(dynamic, 256)                                                              \
    num_threads(context_threads(graph->context, view->entries, THREAD_EDGES))
    for (int32_t row = 0; row < view->rows; row++)
        for (int64_t at = view->offsets[row]; at < view->offsets[row + 1]; at++) {
            int32_t column = view->indices[at];
            int64_t back = undirected ? csr_find(view, column, row) : -1;
            bool kept = back >= 0 && column > row
                            ? false
                            : !(options->drop_loops && !options->bipartite && column == row);
            from[at] = row;
            weights[at] = !kept      ? 0
                          : back < 0 ? view->values[at]
                                     : fmaxf(view->values[at], view->values[back]);
        }
    graph->source.edges =
        (edge_list){view->entries, from, view->indices, weights, options->bipartite ? view->rows : 0, 1};
    return SPARSUM_OK;
}

/* The greatest power of two that divides a positive float. */
static float lowest_bit(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = bits & 0x7fffff ? bits & (bits - 1) : 0;
    float rest;
    memcpy(&rest, &bits, sizeof rest);
    return value - rest;
}

/* Equal weights become 1. Others are scaled by a power of two: to whole numbers, or as far as the total
 * allows. Only extremes and sums of integers decide it, so the order of the edges doesn't. */
static void choose_scale(edge_list *edges, int threads)
{
    float most = 0;
    float least = INFINITY;
    float finest = INFINITY;
    int64_t count = 0;
#pragma omp parallel for reduction(max : most) reduction(min : least, finest) reduction(+ : count) num_threads(threads)
    for (int64_t at = 0; at < edges->count; at++) {
        float weight = edges->weights[at];
        if (weight > 0) {
            most = weight > most ? weight : most;
            least = weight < least ? weight : least;
            finest = lowest_bit(weight) < finest ? lowest_bit(weight) : finest;
            count++;
        }
    }
    if (count == 0)
        return;
    double whole = 1.0 / (most == least ? most : finest);
    edges->scale = fmin(whole, ldexp(1, 59 - ilogb((double)most * (double)count)));
    if (edges->scale == whole)
        return;
    /* That scale is safe, and the total at it shows how much finer one can be. */
    int64_t total = count;
#pragma omp parallel for reduction(+ : total) num_threads(threads)
    for (int64_t at = 0; at < edges->count; at++)
        total += input_weight(edges, at);
    edges->scale = fmin(whole, ldexp(edges->scale, 59 - ilogb((double)total)));
}

static sparsum_status measure_edges(const sparsum_table *table, table_graph *graph, sparsum_error *error)
{
    graph_source *source = &graph->source;
    edge_list *edges = &source->edges;
    int threads = context_threads(graph->context, edges->count, THREAD_EDGES);
    int64_t total = edges->count;
    int64_t loops = 0;
    int64_t count = edges->count;
    if (edges->weights) {
        choose_scale(edges, threads);
        total = count = 0;
#pragma omp parallel for reduction(+ : total, loops, count) num_threads(threads)
        for (int64_t at = 0; at < edges->count; at++) {
            int64_t weight = input_weight(edges, at);
            total += weight;
            loops += edges->from[at] == edges->to[at] + edges->first_target ? weight : 0;
            count += weight > 0;
        }
    } else {
        loops = 2 * edges->count - table->records.count; /* the mirror image lacks them */
    }
    graph->edges = count;
    source->total = 2 * total;
    source->loops = 2 * loops;
    source->entries = 2 * count;
    source->words = total == count ? UNWEIGHTED : source->total <= INT32_MAX ? NARROW : WIDE;
    if (source->entries > MOST_ENTRIES)
        return fail_at(error, table->name, 0, "a graph can have at most %s edges, and this has %s",
                       phrase_count(MOST_ENTRIES / 2).text, phrase_count(count).text);
    return SPARSUM_OK;
}

static sparsum_status check_shape(const sparsum_table *table, const sparsum_communities_options *options,
                                  sparsum_error *error)
{
    const sparsum_table_summary *shape = &table->summary;
    if (options->bipartite && (int64_t)shape->rows + shape->columns >= INT32_MAX)
        return fail_at(error, table->name, 0, "a graph can have at most 2,147,483,646 vertices");
    if (options->bipartite && table->is_graph)
        return fail_at(error, table->name, 0,
                       "--bipartite takes rows and columns for the two sides, and this file has one list of "
                       "vertices; drop it, or save the edges as a table with a side in each field");
    if (!options->bipartite && shares_ids(table) && shape->rows != shape->columns)
        return fail_at(
            error, table->name, 0,
            "a graph's matrix is square, and this is %s x %s; if rows and columns are different things, "
            "say --bipartite",
            phrase_count(shape->rows).text, phrase_count(shape->columns).text);
    return table_require_records(table, error);
}

static sparsum_status find_edges(sparsum_table *table, const sparsum_communities_options *options,
                                 bool hopeful, table_graph *graph, sparsum_error *error)
{
    const records *all = &table->records;
    const csr *view = &graph->view;
    bool has_loops = all->count < 2 * all->mirrored_from;
    graph->unchecked = hopeful && all->mirrored_from > 0 && !options->directed && !options->bipartite &&
                       !(options->drop_loops && has_loops) && table->weighting <= SPARSUM_WEIGHTING_NONE;
    if (graph->unchecked) {
        graph->ids = ids_share(table->ids[SPARSUM_ROWS]);
        graph->source.edges = (edge_list){
            all->mirrored_from, all->numbers[SPARSUM_ROWS], all->numbers[SPARSUM_COLUMNS], all->values, 0, 1};
        return SPARSUM_OK;
    }
    sparsum_status status = options->bipartite
                                ? table_view(graph->context, table, SPARSUM_REPEATS_SUM, &view, error)
                                : make_square_view(table, graph, error);
    return status == SPARSUM_OK ? list_edges(view, options, graph, error) : status;
}

sparsum_status table_graph_make(sparsum_context *context, sparsum_table *table,
                                const sparsum_communities_options *options, bool hopeful, table_graph *graph,
                                sparsum_error *error)
{
    *graph = (table_graph){.context = context};
    sparsum_status status = check_shape(table, options, error);
    if (status == SPARSUM_OK)
        status = refuse_negative(context, table, error);
    if (status == SPARSUM_OK)
        status = table_visit(context, table, NULL, error);
    if (status == SPARSUM_OK)
        status = find_edges(table, options, hopeful, graph, error);
    if (status != SPARSUM_OK)
        return status;
    graph->source.vertices = graph->ids ? graph->ids->count : table->summary.rows + table->summary.columns;
    graph->source.sides = options->directed || options->bipartite ? 2 : 1;
    return measure_edges(table, graph, error);
}

void table_graph_release(table_graph *graph)
{
    csr_release(&graph->view);
    memory_free(graph->from);
    memory_free(graph->weights);
}
