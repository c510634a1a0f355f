#include "session.h"

static sparsum_status run_compare(session *run)
{
    arguments *given = &run->arguments;
    sparsum_comparison found;
    sparsum_comparison_init(&found, sizeof found);
    given->compare.by = given->split.by;
    given->compare.fraction = given->split.fraction;
    given->compare.count = given->evaluating.count;
    given->compare.keep_seen = given->evaluating.keep_seen;
    sparsum_status status = session_read_table(run, given->operands[0], &given->reading, &run->table);
    if (status == SPARSUM_OK)
        status =
            sparsum_compare(run->context, run->table, &given->compare, &found, &run->result, &run->error);
    if (status != SPARSUM_OK)
        return status;
    session_say_split(run, found.by_time, found.train_records, found.test_records);
    status = session_write_result(run);
    if (status != SPARSUM_OK)
        return status;
    session_say_seen(run, found.seen_pairs, found.test_records);
    console_say(&run->console, "verdict: %s", found.verdict);
    console_say(&run->console, "%.3g%% of the test's users are new (%s of %s)%s",
                100.0 * found.new_users / found.test_users, grouped_digits(found.new_users).text,
                grouped_digits(found.test_users).text,
                found.new_users ? "; a model gives them the most popular items" : "");
    report_add_comparison(run, &found);
    session_say_device(run);
    return SPARSUM_OK;
}

const command COMPARE_COMMAND = {
    .name = "compare",
    .usage = "DATA [--by random|time] [-n N]",
    .operands = 1,
    .option_sets =
        FOR_COMPARE | FOR_SPLITTING | FOR_EVALUATE | FOR_READING | FOR_MERGING | FOR_RUNNING | FOR_PRINTING,
    .summary = "find out which recommender suits a table, if any",
    .description =
        "Splits DATA as `split` does, fits each recommender that suits it at its defaults, and prints the\n"
        "metrics of `evaluate` beside those of popularity and, where there are times, of popularity in the\n"
        "latest tenth of the training records. nDCG and RMSE get 95% intervals. A verdict follows on\n"
        "standard error, and names no winner that is within noise. als and ccd are `factor --solver`,\n"
        "knn is `knn`, and -implicit adds --implicit.",
    .example = "  sparsum compare ratings.csv\n  sparsum compare plays.tsv --implicit --by random -n 20",
    .run = run_compare};
