/* Communities on graphs with rows of every length: the same as on one CPU thread, connected, and as good as
 * they claim. tests/command judges their quality. */
#include <stdlib.h>

#include "check.h"
#include "samples.h"

/* Each edge once, from a later vertex to an earlier one. Vertex 0 is a hub, and others are less so. */
static sample_table make_graph(int32_t vertices, int32_t degree, int weights)
{
    uint64_t state = (uint64_t)vertices;
    int64_t room = (int64_t)vertices * (degree + 1);
    sample_table graph = {
        vertices, vertices, 0, {test_allocate(room, 4), test_allocate(room, 4)}, test_allocate(room, 4)};
    int32_t *last = test_allocate(vertices, sizeof *last);
    for (int32_t vertex = 1; vertex < vertices; vertex++)
        for (int32_t draw = vertex % 2; draw <= degree && vertex % 97; draw++) {
            double share = next_below(&state, 1 << 20) / 0x1p20;
            int32_t other = draw == 0  ? 0
                            : draw % 3 ? vertex - 1 - (int32_t)(share * fmin(vertex, 60))
                                       : (int32_t)(vertex * pow(share, 5));
            if (last[other] == vertex)
                continue;
            last[other] = vertex;
            graph.numbers[0][graph.count] = vertex;
            graph.numbers[1][graph.count] = other;
            float values[] = {1, (float)(1 + next_below(&state, 9)), (float)(1e-9 * (share + 1e-3))};
            graph.values[graph.count++] = values[weights];
        }
    free(last);
    return graph;
}

static int32_t *find(sparsum_context *context, const sample_table *graph,
                     const sparsum_communities_options *options, sparsum_partition *summary)
{
    sparsum_table *table = sample_to_table(context, graph);
    sparsum_result *result;
    sparsum_partition_init(summary, sizeof *summary);
    CHECK_OK(sparsum_communities(context, table, options, summary, &result, &last_error));
    int32_t *labels = test_allocate(graph->rows, sizeof *labels);
    for (int64_t rows = 1, done = 0; rows > 0; done += rows) {
        CHECK_OK(sparsum_result_next(result, &rows, &last_error));
        CHECK(rows > 0 ? done + rows <= graph->rows : done == graph->rows);
        memcpy(labels + done, sparsum_result_column(result, 1)->values, (size_t)rows * sizeof *labels);
    }
    sparsum_result_free(result);
    sparsum_table_free(table);
    sparsum_context_free(context);
    return labels;
}

static double modularity(const sample_table *graph, const int32_t *labels, bool directed)
{
    double(*degrees)[2] = test_allocate(graph->rows, sizeof *degrees);
    double total = 0;
    double inside = 0;
    for (int64_t at = 0; at < graph->count; at++) {
        total += graph->values[at];
        inside += labels[graph->numbers[0][at]] == labels[graph->numbers[1][at]] ? graph->values[at] : 0;
        for (int side = 0; side < 2; side++)
            degrees[labels[graph->numbers[side][at]]][side] += graph->values[at];
    }
    for (int32_t label = 0; label < graph->rows; label++)
        inside -= (directed ? degrees[label][0] * degrees[label][1]
                            : pow(degrees[label][0] + degrees[label][1], 2) / 4) /
                  total;
    free(degrees);
    return inside / total;
}

static int32_t count_pieces(const sample_table *graph, const int32_t *labels)
{
    int32_t *above = test_allocate(graph->rows, sizeof *above); /* a vertex plus 1, or 0 for a root */
    int32_t pieces = graph->rows;
    for (int64_t at = 0; at < graph->count; at++) {
        int32_t ends[] = {graph->numbers[0][at], graph->numbers[1][at]};
        if (labels[ends[0]] != labels[ends[1]])
            continue;
        for (int side = 0; side < 2; side++)
            while (above[ends[side]])
                ends[side] = above[ends[side]] - 1;
        if (ends[0] != ends[1]) {
            above[ends[ends[0] < ends[1]]] = ends[ends[0] > ends[1]] + 1;
            pieces--;
        }
    }
    free(above);
    return pieces;
}

static void check_graph(int32_t vertices, int32_t degree, int weights, sparsum_communities_options options)
{
    sample_table graph = make_graph(vertices, degree, weights);
    options.size = sizeof options;
    options.tolerance = 1e-3;
    sparsum_context_options plain = test_options();
    plain.device = "cpu";
    plain.threads = 1;
    sparsum_partition summary;
    int32_t *expected = find(test_context_with(plain), &graph, &options, &summary);
    int32_t *labels = find(test_context(3), &graph, &options, &summary);
    CHECK(memcmp(labels, expected, (size_t)vertices * sizeof *labels) == 0);
    CHECK(count_pieces(&graph, labels) == summary.communities && summary.edges == graph.count);
    CHECK_NEAR(summary.modularity, modularity(&graph, labels, options.directed), 1e-9);
    CHECK(summary.modularity > 0.2);
    free(labels);
    free(expected);
    sample_free(&graph);
}

#define OPTIONS(...) ((sparsum_communities_options){__VA_ARGS__})

static void every_width_of_weight(void)
{
    for (int weights = 0; weights < 3; weights++) {
        check_graph(40000, 6, weights, OPTIONS(.resolution = 1, .iterations = 2));
        check_graph(3000, 30, weights, OPTIONS(.resolution = 1, .effort = SPARSUM_EFFORT_FAST));
    }
}

static void every_objective(void)
{
    check_graph(5000, 6, 1, OPTIONS(.resolution = 1, .directed = true, .levels = true));
    check_graph(5000, 6, 0, OPTIONS(.resolution = 0.02, .objective = SPARSUM_CPM));
    check_graph(5000, 6, 0, OPTIONS(.resolution = 0.01, .objective = SPARSUM_CPM, .directed = true));
}

/* Many blocks of a GPU share its hub, and its largest groups. */
static void a_giant_hub(void)
{
    for (int weights = 0; weights < 3; weights += 2)
        check_graph(80000, 3, weights, OPTIONS(.resolution = 1, .iterations = 1));
}

/* A ring of cliques that are all giants once they are contracted, and so many that each gets one block. */
static void many_giants(void)
{
    enum {
        CLIQUES = 300,
        SIZE = 190,
        VERTICES = CLIQUES * SIZE,
        EDGES = VERTICES * (SIZE - 1) / 2 + CLIQUES
    };
    sample_table ring = {
        VERTICES, VERTICES, 0, {test_allocate(EDGES, 4), test_allocate(EDGES, 4)}, test_allocate(EDGES, 4)};
    for (int32_t vertex = 0; vertex < VERTICES; vertex++)
        for (int32_t other = vertex - (vertex % SIZE ? vertex % SIZE : 1); other < vertex; other++) {
            ring.numbers[0][ring.count] = vertex;
            ring.numbers[1][ring.count] = (other + VERTICES) % VERTICES;
            ring.values[ring.count++] = 1;
        }
    sparsum_communities_options options =
        OPTIONS(.size = sizeof options, .resolution = 1, .effort = SPARSUM_EFFORT_FAST);
    sparsum_partition summary;
    int32_t *labels = find(test_context(3), &ring, &options, &summary);
    for (int32_t vertex = 0; vertex < VERTICES; vertex++)
        CHECK(labels[vertex] == labels[vertex - vertex % SIZE]);
    CHECK(summary.communities == CLIQUES && summary.components == 1);
    CHECK_NEAR(summary.modularity, 1 - (double)CLIQUES / EDGES - 1.0 / CLIQUES, 1e-9);
    free(labels);
    sample_free(&ring);
}

/* Its one row is longer than shared memory holds, in a graph with few entries. */
static void a_star_among_loners(void)
{
    enum { VERTICES = 20000, LEAVES = 5000 };
    sample_table star = {VERTICES,
                         VERTICES,
                         LEAVES,
                         {test_allocate(LEAVES, 4), test_allocate(LEAVES, 4)},
                         test_allocate(LEAVES, 4)};
    uint64_t state = 1;
    for (int32_t leaf = 0; leaf < LEAVES; leaf++) {
        star.numbers[0][leaf] = leaf + 1;
        star.values[leaf] = (float)(1 + next_below(&state, 1 << 20) / 0x1p20);
    }
    sparsum_communities_options options =
        OPTIONS(.size = sizeof options, .resolution = 1, .effort = SPARSUM_EFFORT_FAST);
    sparsum_partition summary;
    int32_t *labels = find(test_context(3), &star, &options, &summary);
    for (int32_t vertex = 0; vertex < VERTICES; vertex++)
        CHECK((labels[vertex] == labels[0]) == (vertex <= LEAVES));
    CHECK(summary.communities == VERTICES - LEAVES);
    free(labels);
    sample_free(&star);
}

int main(void)
{
    sparsum_context_free(test_context(1)); /* skips at once without the device */
    RUN(every_width_of_weight);
    RUN(every_objective);
    RUN(a_giant_hub);
    RUN(many_giants);
    RUN(a_star_among_loners);
    return 0;
}
