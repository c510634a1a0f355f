#include <string.h>

#include "session.h"

static sparsum_status run_evaluate(session *run)
{
    sparsum_evaluate_options *options = run->arguments.options[0];
    sparsum_metrics metrics;
    sparsum_metrics_init(&metrics, sizeof metrics);
    sparsum_status status = UNTIL_FAILURE(
        session_load_model(run), session_read_table(run, run->arguments.operands[1], &run->second_table),
        sparsum_evaluate(run->context, run->model, run->second_table, options, &metrics, &run->result,
                         &run->error),
        session_write_result(run));
    if (status != SPARSUM_OK)
        return status;
    report_add_keys(
        run, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:i, s:i, s:I}", "rmse",
                       report_real(metrics.rmse, json_null()), "mae", report_real(metrics.mae, json_null()),
                       "ndcg", report_real(metrics.ndcg, json_null()), "recall",
                       report_real(metrics.recall, json_null()), "precision",
                       report_real(metrics.precision, json_null()), "coverage",
                       report_real(metrics.coverage, json_null()), "unknown_users", metrics.unknown_users,
                       "unknown_items", metrics.unknown_items, "seen_pairs", (json_int_t)metrics.seen_pairs));
    const char *tuned = sparsum_model_property(run->model, "keep_seen");
    session_say_seen(run, options->keep_seen || (tuned && strcmp(tuned, "yes") == 0), metrics.seen_pairs,
                     sparsum_table_get_summary(run->second_table)->records);
    session_say_unknown(run, "the metrics include their fallbacks");
    return SPARSUM_OK;
}

extern const option_table evaluate_options;

const command evaluate_command = {
    .name = "evaluate",
    .place = 160,
    .usage = "MODEL TEST [-n N]",
    .operands = 2,
    .tables = {&evaluate_options},
    .does = READS | PRINTS,
    .summary = "score a recommender on held-out data, beside two baselines",
    .description =
        "Prints the error of the predicted ratings (rmse, mae: lower is better) and the quality of each\n"
        "user's top N (ndcg, recall, precision: higher is better; coverage is the share of items that\n"
        "are ever listed). Two baselines follow: user and item biases alone, and the most popular unseen\n"
        "items. Pairs of TEST that the model was fitted to are left out, and counted. With --keep-seen they\n"
        "are scored, and a third baseline is buy-again: each user's own most frequent items.",
    .example =
        "  sparsum evaluate films.sparsum test.csv\n  sparsum evaluate shop.sparsum next-week.csv -n 5",
    .run = run_evaluate};
