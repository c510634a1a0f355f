/* The section `network`: degrees, components, and the graph of the largest communities. */
#include "explore/edges.h"

enum { THREAD_ENTRIES = 1 << 16 };

/* Each row's and each column's vertex, and the other way round; -1 for none. */
typedef struct vertex_numbers {
    int32_t *of[2], *back[2];
} vertex_numbers;

static vertex_numbers number_vertices(explorer *job, arena *host)
{
    const sparsum_groups *groups = job->groups;
    vertex_numbers made;
    for (int axis = 0; axis < 2; axis++) {
        int32_t count = job->table->ids[axis]->count;
        made.of[axis] = arena_take(host, count, sizeof(int32_t));
        made.back[axis] = arena_take(host, groups->main.rows, sizeof(int32_t));
        if (!made.back[axis])
            continue;
        memset(made.back[axis], -1, (size_t)groups->main.rows * sizeof(int32_t));
        if (!groups->second_ids)
            ids_translate(job->table->ids[axis], NULL, count, groups->ids, made.of[axis],
                          job->context->threads);
        for (int32_t at = 0; at < count; at++) {
            made.of[axis][at] = groups->second_ids ? at + axis * groups->ids->count : made.of[axis][at];
            if (made.of[axis][at] >= 0)
                made.back[axis][made.of[axis][at]] = at;
        }
    }
    return made;
}

static bool has_edge(const csr *cells, const vertex_numbers *numbers, int32_t from, int32_t to)
{
    int32_t row = numbers->back[SPARSUM_ROWS][from];
    int32_t column = numbers->back[SPARSUM_COLUMNS][to];
    int64_t at = row >= 0 && column >= 0 ? csr_find(cells, row, column) : -1;
    return at >= 0 && cells->values[at] > 0;
}

static void add_row(const explorer *job, const vertex_numbers *numbers, int32_t row, edge_counts *own)
{
    const csr *cells = &job->cells;
    const int32_t *labels = job->groups->main.labels;
    int32_t from = numbers->of[SPARSUM_ROWS][row];
    for (int64_t at = cells->offsets[row]; from >= 0 && at < cells->offsets[row + 1]; at++) {
        int32_t to = numbers->of[SPARSUM_COLUMNS][cells->indices[at]];
        if (to < 0 || to == from || cells->values[at] <= 0 ||
            (from > to && has_edge(cells, numbers, to, from)))
            continue;
        atomic_add_32(&own->degrees[from], 1);
        atomic_add_32(&own->degrees[to], 1);
        join_pieces(own->forest, from, to);
        if (larger(labels[from], labels[to]) < SHOWN_GROUPS)
            own->between[smaller(labels[from], labels[to])][larger(labels[from], labels[to])]++;
    }
}

/* The threads share the degrees and the forest. */
static void add_edges(const explorer *job, arena *scratch, const vertex_numbers *numbers, edge_counts *counts)
{
    int threads = context_threads(job->context, job->cells.entries, THREAD_ENTRIES);
    edge_counts *each = arena_take(scratch, threads, sizeof *each);
    if (!each)
        return;
    for (int thread = 0; thread < threads; thread++)
        each[thread] = *counts;
    PARALLEL_FOR(threads, schedule(dynamic, 256))
    for (int32_t row = 0; row < job->cells.rows; row++)
        if (!context_cancelled(job->context))
            add_row(job, numbers, row, &each[omp_get_thread_num()]);
    for (int thread = 0; thread < threads; thread++)
        for (int from = 0; from < SHOWN_GROUPS; from++)
            for (int to = 0; to < SHOWN_GROUPS; to++)
                counts->between[from][to] += each[thread].between[from][to];
    context_check(job->context);
}

edge_counts *count_edges(explorer *job)
{
    int32_t vertices = job->groups->main.rows;
    edge_counts *counts = arena_take(&job->host, 1, sizeof *counts);
    int32_t *degrees = arena_take(&job->host, vertices, sizeof *degrees);
    int32_t *forest = arena_take(&job->host, vertices, sizeof *forest);
    arena scratch = arena_in(job->context, ON_HOST);
    vertex_numbers numbers = number_vertices(job, &scratch);
    if (context_ok(job->context)) {
        *counts = (edge_counts){degrees, .forest = forest};
        for (int32_t vertex = 0; vertex < vertices; vertex++)
            forest[vertex] = vertex;
        add_edges(job, &scratch, &numbers, counts);
    }
    arena_release(&scratch);
    return context_ok(job->context) ? counts : NULL;
}

void explore_network(explorer *job, json_t *section)
{
    page_data *page = &job->page;
    add_command(job, section, "communities", "%s", "");
    int32_t vertices = job->groups->main.rows;
    int32_t *sizes = arena_take(&job->host, vertices, sizeof *sizes);
    if (!sizes)
        return;
    for (int32_t vertex = 0; vertex < vertices; vertex++)
        sizes[root_of(job->edges->forest, vertex)]++;
    int32_t components = 0;
    for (int32_t vertex = 0; vertex < vertices; vertex++)
        if (sizes[vertex] > 0)
            sizes[components++] = sizes[vertex];
    page_put(page, section, "degrees", spread_of_sizes(job, job->edges->degrees, vertices));
    page_put(page, section, "components", spread_of_sizes(job, sizes, components));
    page_put(page, section, "componentCount", json_integer(job->partition.components));
    page_put(page, section, "edges", json_integer(job->partition.edges));
    int64_t ends = 0;
    for (int32_t vertex = 0; vertex < vertices; vertex++)
        ends += job->edges->degrees[vertex];
    page_put(page, section, "counted", json_integer(ends / 2));
    json_t *links = json_array();
    for (int from = 0; from < SHOWN_GROUPS; from++)
        for (int to = from; to < SHOWN_GROUPS; to++)
            if (job->edges->between[from][to] > 0)
                page_append(page, links,
                            json_pack("[i, i, I]", from, to, (json_int_t)job->edges->between[from][to]));
    page_put(page, section, "links", links);
}
