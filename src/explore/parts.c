/* The section `parts`: an NMF with about as many components as there are groups, and their shares in the
 * map's rows. */
#include <float.h>
#include <math.h>

#include "explore/explorer.h"

enum { LOWEST_RANK = 3, HIGHEST_RANK = 12, USUAL_RANK = 8 };

/* For each component, a byte for each point: its share of the row. */
static json_t *shares_of_points(explorer *job, const sparsum_model *model, int32_t rank)
{
    sparsum_context *context = job->context;
    sparsum_export_options options;
    sparsum_export_options_init(&options, sizeof options);
    options.of = SPARSUM_ROWS;
    uint8_t *shares = arena_take(&job->host, (int64_t)rank * job->drawn_count, 1);
    sparsum_result *result = NULL;
    if (!shares || sparsum_export(context, model, &options, &result, context->error) != SPARSUM_OK)
        return NULL;
    for (int64_t rows = 1, member = 0, point = 0;
         rows > 0 && sparsum_result_next(result, &rows, context->error) == SPARSUM_OK;)
        for (int64_t row = 0; row < rows; row++, point += job->drawn[member++]) {
            const sparsum_column *first = sparsum_result_column(result, 1);
            const float *factors = (const float *)first->values + row * first->stride;
            float sum = FLT_MIN;
            for (int32_t at = 0; at < rank; at++)
                sum += factors[at];
            for (int32_t at = 0; job->drawn[member] && at < rank; at++)
                shares[(int64_t)at * job->drawn_count + point] = (uint8_t)lrintf(255 * (factors[at] / sum));
        }
    sparsum_result_free(result);
    return page_bytes(&job->page, shares, (int64_t)rank * job->drawn_count);
}

void explore_parts(explorer *job, json_t *section)
{
    sparsum_context *context = job->context;
    if (table_first_negative(context, job->table) >= 0 && !job->table->has_returns) {
        page_put(&job->page, section, "negative", json_true());
        return;
    }
    sparsum_nmf_options options;
    sparsum_nmf_options_init(&options, sizeof options);
    options.rank = job->groups
                       ? (int32_t)smaller(larger(job->groups->summary.count, LOWEST_RANK), HIGHEST_RANK)
                       : USUAL_RANK;
    options.rank = (int32_t)smaller(options.rank, smaller(job->cells.rows, job->cells.columns));
    add_command(job, section, "nmf", "--rank %d --weighting bm25", options.rank);
    sparsum_components_options listing;
    sparsum_components_options_init(&listing, sizeof listing);
    listing.names = false;
    sparsum_table *weighted = weighted_table(job, SPARSUM_WEIGHTING_BM25);
    sparsum_model *model = NULL;
    sparsum_result *result = NULL;
    if (weighted &&
        UNTIL_FAILURE(sparsum_nmf(context, weighted, &options, &model, context->error),
                      sparsum_components(context, model, &listing, &result, context->error)) == SPARSUM_OK) {
        page_put(&job->page, section, "table", page_table(&job->page, &result, SPARSUM_COLUMNS, NULL));
        page_put(&job->page, section, "rank", json_integer(options.rank));
        if (job->drawn)
            page_put(&job->page, section, "shares", shares_of_points(job, model, options.rank));
    }
    sparsum_model_free(model);
    sparsum_table_free(weighted);
}
