/* The section `recommending`: what `fit` finds, and a few lists. Those start from items, or if rows are shown
 * from users. */
#include "base/text.h"
#include "explore/explorer.h"

enum { LISTS = 6, LIST_ITEMS = 5, BASKET_ITEMS = 3 };

typedef struct candidate_list {
    page_data *page;
    json_t *rows;
} candidate_list;

static void note_candidate(void *data, const sparsum_candidate *own)
{
    const candidate_list *list = data;
    page_append(list->page, list->rows,
                json_pack("{s:s, s:f, s:f, s:f, s:f}", "method", own->method, "ndcg", own->ndcg, "low",
                          own->ndcg_low, "high", own->ndcg_high, "weight", own->weight));
}

/* The typical members of a group, or else one of the commonest items or busiest users. Returns how many. */
static int32_t pick_start(explorer *job, int32_t list, int32_t start[BASKET_ITEMS])
{
    int32_t count = 0;
    int32_t most = job->mapped == SPARSUM_ROWS ? 1 : BASKET_ITEMS;
    if (job->drawn && job->groups->summary.count > 1) {
        for (; count < most && job->typical[list][count] >= 0; count++)
            start[count] = job->typical[list][count];
        return count;
    }
    int32_t top[LISTS];
    count = pick_highest(&job->host, job->entries[job->mapped], csr_size(&job->cells, job->mapped), LISTS,
                         top) > list;
    start[0] = count ? top[list] : 0;
    return count;
}

static void add_list(explorer *job, const sparsum_model *model, int32_t list, json_t *lists)
{
    sparsum_context *context = job->context;
    int32_t start[BASKET_ITEMS];
    sparsum_id_buffer buffers[BASKET_ITEMS];
    sparsum_text ids[BASKET_ITEMS];
    int32_t count = pick_start(job, list, start);
    if (count == 0)
        return;
    json_t *given = json_array();
    for (int32_t at = 0; at < count; at++) {
        ids[at] = sparsum_ids_get(job->table->ids[job->mapped], start[at], &buffers[at]);
        page_append(&job->page, given,
                    json_integer(page_id(&job->page, job->mapped, job->table->ids[job->mapped], start[at])));
    }
    sparsum_recommend_options options;
    sparsum_recommend_options_init(&options, sizeof options);
    options.count = LIST_ITEMS;
    options.explain = true;
    *(job->mapped == SPARSUM_ROWS ? &options.users : &options.items) = ids;
    *(job->mapped == SPARSUM_ROWS ? &options.user_count : &options.item_count) = count;
    sparsum_result *result = NULL;
    if (context_ok(context))
        sparsum_recommend(context, model, &options, &result, context->error);
    page_append(
        &job->page, lists,
        json_pack("{s:o, s:o}", "given", given, "table", page_table(&job->page, &result, job->mapped, NULL)));
}

void explore_recommending(explorer *job, json_t *section)
{
    static const char *const PROPERTIES[] = {"chosen", "verdict", "set_aside", "ndcg"};
    sparsum_context *context = job->context;
    page_data *page = &job->page;
    add_command(job, section, "fit", "-o model.sparsum");
    candidate_list candidates = {page, json_array()};
    page_put(page, section, "candidates", json_incref(candidates.rows));
    sparsum_fit_options options;
    sparsum_fit_options_init(&options, sizeof options);
    options.on_candidate = note_candidate;
    options.candidate_data = &candidates;
    sparsum_model *model = NULL;
    if (context_ok(context) &&
        sparsum_fit(context, job->table, &options, &model, context->error) == SPARSUM_OK) {
        for (int at = 0; at < COUNT_OF(PROPERTIES); at++)
            if (sparsum_model_property(model, PROPERTIES[at]))
                page_put(page, section, PROPERTIES[at],
                         page_text(text_of(sparsum_model_property(model, PROPERTIES[at]))));
        json_t *lists = json_array();
        for (int32_t list = 0; list < LISTS && context_ok(context); list++)
            add_list(job, model, list, lists);
        page_put(page, section, "lists", lists);
    }
    json_decref(candidates.rows);
    sparsum_model_free(model);
}
