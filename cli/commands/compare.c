#include "session.h"

static sparsum_status run_compare(session *run)
{
    sparsum_compare_options *options = run->arguments.options[0];
    sparsum_comparison found;
    sparsum_comparison_init(&found, sizeof found);
    sparsum_status status =
        UNTIL_FAILURE(session_read_data(run),
                      sparsum_compare(run->context, run->table, options, &found, &run->result, &run->error));
    if (status != SPARSUM_OK)
        return status;
    session_say_split(run, found.by_time, found.train_records, found.test_records);
    status = session_write_result(run);
    if (status != SPARSUM_OK)
        return status;
    session_say_seen(run, options->keep_seen, found.seen_pairs, found.test_records);
    say(run, "verdict: %s", found.verdict);
    say(run, "%.3g%% of the test's users are new (%s of %s)%s", 100.0 * found.new_users / found.test_users,
        phrase_count(found.new_users).text, phrase_count(found.test_users).text,
        found.new_users ? "; a model gives them the most popular items" : "");
    report_add_keys(run,
                    json_pack("{s:s, s:s?, s:i, s:i, s:I}", "verdict", found.verdict, "winner",
                              *found.winner ? found.winner : NULL, "test_users", found.test_users,
                              "unknown_users", found.new_users, "seen_pairs", (json_int_t)found.seen_pairs));
    return SPARSUM_OK;
}

extern const option_table compare_options;

const command compare_command = {
    .name = "compare",
    .place = 170,
    .usage = "DATA [--by random|time] [-n N]",
    .operands = 1,
    .tables = {&compare_options},
    .does = READS_CELLS | PRINTS | STARTS_GPU,
    .summary = "find out which recommender suits a table, if any",
    .description =
        "Splits DATA as `split` does, fits each recommender that suits it at its defaults, and prints the\n"
        "metrics of `evaluate` beside those of popularity and, where there are times, of popularity in the\n"
        "latest tenth of the training records. nDCG and RMSE get 95% intervals. A verdict follows on\n"
        "standard error, and names no winner that is within noise. als and ccd are `factor --solver`,\n"
        "knn and fit are those commands, and -implicit adds --implicit.",
    .example = "  sparsum compare ratings.csv\n  sparsum compare plays.tsv --implicit --by random -n 20",
    .run = run_compare};
