/* The section `neighbors`: those of the commonest columns, the markers among them; or of a graph's vertices.
 */
#include "explore/explorer.h"

enum { MOST_QUERIES = 4000, NEIGHBORS = 8 };

/* Returns how many it has picked. */
static int32_t pick_queries(explorer *job, arena *host, sparsum_axis of, int32_t *picked)
{
    int32_t among = csr_size(&job->cells, of);
    int32_t *scores = arena_take(host, among, sizeof *scores);
    const sparsum_groups *groups = job->mapped == SPARSUM_ROWS ? job->groups : NULL;
    for (int32_t at = 0; scores && at < among; at++)
        scores[at] =
            job->page.hides_rows && job->entries[of][at] < smaller(FEWEST_HIDDEN_ROWS, job->cells.rows / 4)
                ? 0
                : job->entries[of][at];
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

void explore_neighbors(explorer *job, json_t *section)
{
    sparsum_context *context = job->context;
    sparsum_kind kind = job->options.kind;
    sparsum_neighbors_options options;
    sparsum_neighbors_options_init(&options, sizeof options);
    options.k = NEIGHBORS;
    options.of = is_graph(job) ? SPARSUM_ROWS : SPARSUM_COLUMNS;
    /* By the cosine of counts, each column is most like those that are everywhere. */
    bool is_dense = job->cells.entries > (int64_t)job->cells.rows * job->cells.columns / 2;
    options.metric = kind == SPARSUM_KIND_RATINGS || (kind == SPARSUM_KIND_COUNTS && is_dense)
                         ? SPARSUM_COSINE
                         : SPARSUM_JACCARD;
    add_command(job, section, "neighbors", "-k %d%s%s", NEIGHBORS, is_graph(job) ? " --of rows" : "",
                options.metric == SPARSUM_JACCARD ? " --metric jaccard" : "");
    arena host = arena_in(context, ON_HOST);
    int32_t *picked = arena_take(&host, MOST_QUERIES, sizeof *picked);
    sparsum_id_buffer *buffers = arena_take(&host, MOST_QUERIES, sizeof *buffers);
    sparsum_text *ids = arena_take(&host, MOST_QUERIES, sizeof *ids);
    options.ids = ids;
    options.id_count = ids ? pick_queries(job, &host, options.of, picked) : 0;
    for (int32_t at = 0; at < options.id_count; at++)
        ids[at] = sparsum_ids_get(job->table->ids[options.of], picked[at], &buffers[at]);
    sparsum_result *result = NULL;
    if (context_ok(context) &&
        sparsum_neighbors(context, job->table, &options, &result, context->error) == SPARSUM_OK)
        page_put(&job->page, section, "table", page_table(&job->page, &result, SPARSUM_COLUMNS, NULL));
    page_put(&job->page, section, "asked", json_integer(options.id_count));
    page_put(&job->page, section, "among", json_integer(csr_size(&job->cells, options.of)));
    page_put(&job->page, section, "metric",
             json_string(options.metric == SPARSUM_JACCARD ? "jaccard" : "cosine"));
    arena_release(&host);
}
