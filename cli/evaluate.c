#include "session.h"

static sparsum_status run_evaluate(session *run)
{
    arguments *given = &run->arguments;
    sparsum_metrics metrics;
    sparsum_metrics_init(&metrics, sizeof metrics);
    sparsum_status status = session_load_model(run, given->operands[0]);
    if (status == SPARSUM_OK)
        status = session_read_table(run, given->operands[1], &given->reading, &run->second_table);
    if (status == SPARSUM_OK)
        status = sparsum_evaluate(run->context, run->model, run->second_table, &given->evaluating, &metrics,
                                  &run->result, &run->error);
    if (status == SPARSUM_OK)
        status = session_write_result(run);
    if (status != SPARSUM_OK)
        return status;
    report_add_metrics(run, &metrics);
    session_say_seen(run, metrics.seen_pairs, sparsum_table_get_summary(run->second_table)->records);
    session_say_unknown(run, "the metrics include their fallbacks");
    session_say_device(run);
    return SPARSUM_OK;
}

const command EVALUATE_COMMAND = {
    .name = "evaluate",
    .usage = "MODEL TEST [-n N]",
    .operands = 2,
    .option_sets = FOR_EVALUATE | FOR_READING | FOR_RUNNING | FOR_PRINTING,
    .summary = "score a recommender on held-out data, beside two baselines",
    .description =
        "Prints the error of the predicted ratings (rmse, mae: lower is better) and the quality of each\n"
        "user's top N (ndcg, recall, precision: higher is better; coverage is the share of items that\n"
        "are ever listed). Two baselines follow: user and item biases alone, and the most popular unseen\n"
        "items. Pairs of TEST that the model was fitted to are left out, and counted.",
    .example =
        "  sparsum evaluate films.sparsum test.csv\n  sparsum evaluate shop.sparsum next-week.csv -n 5",
    .run = run_evaluate};
