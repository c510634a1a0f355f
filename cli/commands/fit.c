#include <stdlib.h>

#include "session.h"

/* From this share of the records on, repeats are worth a note. */
static const double MANY_REPEATS = 0.1;

enum { MOST_CANDIDATES = 16 };

typedef struct candidate_list {
    sparsum_candidate at[MOST_CANDIDATES];
    int count;
} candidate_list;

static void on_candidate(void *data, const sparsum_candidate *candidate)
{
    candidate_list *list = data;
    if (list->count < MOST_CANDIDATES)
        list->at[list->count++] = *candidate;
}

static void say_fit(session *run, const candidate_list *list)
{
    const sparsum_fit_options *options = run->arguments.options[0];
    const char *ndcg = sparsum_model_property(run->model, "ndcg");
    int32_t items = sparsum_model_get_summary(run->model)->columns;
    json_t *candidates = NULL;
    if (ndcg)
        say(run, "set aside %s\n  candidate   nDCG@%-4d 95%% interval      weight",
            sparsum_model_property(run->model, "set_aside"), items < options->count ? items : options->count);
    for (const sparsum_candidate *own = list->at; own < list->at + list->count; own++) {
        if (ndcg)
            say(run, "  %-11s %.4f    %.4f to %.4f  %.2f", own->method, own->ndcg, own->ndcg_low,
                own->ndcg_high, own->weight);
        report_append(run, &candidates,
                      json_pack("{s:s, s:o, s:o, s:o, s:f, s:f}", "method", own->method, "ndcg",
                                report_real(own->ndcg, json_null()), "ndcg_low",
                                report_real(own->ndcg_low, json_null()), "ndcg_high",
                                report_real(own->ndcg_high, json_null()), "weight", own->weight, "seconds",
                                own->seconds));
    }
    const char *chosen = sparsum_model_property(run->model, "chosen");
    const char *verdict = sparsum_model_property(run->model, "verdict");
    say(run, "chose %s\nverdict: %s", chosen, verdict);
    report_add_keys(run,
                    json_pack("{s:o, s:s, s:s, s:o}", "candidates", candidates, "chosen", chosen, "verdict",
                              verdict, "ndcg", ndcg ? json_real(strtod(ndcg, NULL)) : json_null()));
    const sparsum_table_summary *read = sparsum_table_get_summary(run->table);
    double repeats = (double)read->repeats / (double)read->records;
    if (options->keep_seen && read->repeats == 0)
        say(run, "note: no record repeats a pair, so nothing shows which items come again; without "
                 "--keep-seen, the lists are better");
    if (repeats >= MANY_REPEATS)
        say(run, "note: %.0f%% of the records are repeats of a user's earlier item; %s", 100 * repeats,
            options->keep_seen ? "the model's lists can hold such items"
                               : "for lists in which items can come again, give --keep-seen");
}

static sparsum_status run_fit(session *run)
{
    sparsum_fit_options *options = run->arguments.options[0];
    candidate_list list = {.count = 0};
    options->on_candidate = on_candidate;
    options->candidate_data = &list;
    sparsum_status status =
        UNTIL_FAILURE(session_require_output(run), session_read_data(run),
                      sparsum_fit(run->context, run->table, options, &run->model, &run->error));
    if (status != SPARSUM_OK)
        return status;
    say_fit(run, &list);
    return session_save_model(run);
}

extern const option_table fit_options;

const command fit_command = {
    .name = "fit",
    .place = 20,
    .usage = "DATA -o MODEL [--effort fast|default|best] [--keep-seen]",
    .operands = 1,
    .tables = {&fit_options},
    .own_options = OWN_OPTIONS(MODEL_OUTPUT("method", " (required)"), FORGET_USERS),
    .does = READS | MERGES | STARTS_GPU,
    .shares_work = true,
    .summary = "fit the best recommender for a table, with no tuning",
    .description =
        "Sets a tenth of DATA aside, the latest where there are times. It tunes a linear model, a graph\n"
        "filter, ALS, neighbours, trends and popularity on that, blends those that help, and fits the blend\n"
        "to all of DATA. The summary gives each one's score, and says whether the model beats popularity.\n"
        "`recommend`, `evaluate`, `neighbors` and `update` use the model. It makes lists; to predict\n"
        "ratings, use `factor`.",
    .example = "  sparsum fit clicks.csv -o shop.sparsum\n"
               "  sparsum fit orders.csv --keep-seen -o groceries.sparsum",
    .run = run_fit};
