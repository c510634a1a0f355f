/* The section `neighbors`: those of the commonest columns, the markers among them; or of a graph's vertices.
 */
#include "explore/explorer.h"
#include "neighbors/undirected.h"
#include "table/view.h"

enum { MOST_QUERIES = 4000, NEIGHBORS = 8 };

/* Returns how many it has picked. */
static int32_t pick_queries(explorer *job, arena *host, const int32_t *sizes, int32_t among, int32_t *picked)
{
    int32_t *scores = arena_take(host, among, sizeof *scores);
    const sparsum_groups *groups = job->mapped == SPARSUM_ROWS ? job->groups : NULL;
    for (int32_t at = 0; scores && at < among; at++)
        scores[at] = sizes[at] < job->least_rows ? 0 : sizes[at];
    /* The markers come first, by their rank. Scores are compared as floats, hence the steps. */
    for (int64_t at = 0, rank = 0;
         scores && groups && at < groups->marker_count && groups->markers[at].group < SHOWN_GROUPS; at++) {
        const marker *own = &groups->markers[at];
        rank = at > 0 && own[-1].group == own->group ? rank + 1 : 0;
        scores[own->column] =
            (int32_t)larger(scores[own->column], INT32_MAX - 256 * (rank * SHOWN_GROUPS + own->group + 1));
    }
    return scores ? pick_highest(host, scores, among, MOST_QUERIES, picked) : 0;
}

/* The entries of each row. */
static int32_t *degrees_in(sparsum_context *context, arena *host, sparsum_table *table)
{
    csr cells;
    int32_t *degrees = table_vectors(context, table, SPARSUM_ROWS, &cells) == SPARSUM_OK
                           ? arena_take(host, cells.rows, sizeof *degrees)
                           : NULL;
    if (degrees)
        csr_count(context, &cells, SPARSUM_ROWS, degrees);
    csr_release(&cells);
    return degrees;
}

static sparsum_neighbors_options choose_options(explorer *job, json_t *section, bool undirected)
{
    sparsum_kind kind = job->options.kind;
    sparsum_neighbors_options options;
    sparsum_neighbors_options_init(&options, sizeof options);
    options.k = NEIGHBORS;
    options.min_overlap = job->least_rows;
    /* By the cosine of counts, each column is most like those that are everywhere. */
    bool is_dense = job->cells.entries > (int64_t)job->cells.rows * job->cells.columns / 2;
    bool by_values = kind == SPARSUM_KIND_RATINGS || (kind == SPARSUM_KIND_COUNTS && is_dense);
    options.metric = by_values ? SPARSUM_COSINE : SPARSUM_JACCARD;
    char overlap[32];
    snprintf(overlap, sizeof overlap, " --min-overlap %d", options.min_overlap);
    add_command(job, section, "neighbors", "-k %d%s%s%s", NEIGHBORS, undirected ? " --undirected" : "",
                by_values ? "" : " --metric jaccard", options.min_overlap ? overlap : "");
    return options;
}

void explore_neighbors(explorer *job, json_t *section)
{
    sparsum_context *context = job->context;
    bool undirected = is_graph(job) && job->table->kinds != IDS_DIFFER;
    sparsum_neighbors_options options = choose_options(job, section, undirected);
    bool mirrors = undirected && job->table->records.mirrored_from == 0;
    sparsum_table *table = mirrors ? table_undirected(context, job->table) : job->table;
    if (!table)
        return;
    arena host = arena_in(context, ON_HOST);
    int32_t *picked = arena_take(&host, MOST_QUERIES, sizeof *picked);
    sparsum_id_buffer *buffers = arena_take(&host, MOST_QUERIES, sizeof *buffers);
    sparsum_text *ids = arena_take(&host, MOST_QUERIES, sizeof *ids);
    options.ids = ids;
    const int32_t *sizes = mirrors ? degrees_in(context, &host, table) : job->entries[SPARSUM_COLUMNS];
    int32_t among = table->summary.columns;
    options.id_count = ids && sizes ? pick_queries(job, &host, sizes, among, picked) : 0;
    for (int32_t at = 0; at < options.id_count; at++)
        ids[at] = sparsum_ids_get(table->ids[SPARSUM_COLUMNS], picked[at], &buffers[at]);
    sparsum_result *result = NULL;
    if (context_ok(context) &&
        sparsum_neighbors(context, table, &options, &result, context->error) == SPARSUM_OK)
        page_put(&job->page, section, "table", page_table(&job->page, &result, SPARSUM_COLUMNS, NULL));
    page_put(&job->page, section, "asked", json_integer(options.id_count));
    page_put(&job->page, section, "among", json_integer(among));
    page_put(&job->page, section, "undirected", json_boolean(undirected));
    page_put(&job->page, section, "metric",
             json_string(options.metric == SPARSUM_JACCARD ? "jaccard" : "cosine"));
    arena_release(&host);
    sparsum_table_free(mirrors ? table : NULL);
}
