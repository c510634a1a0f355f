#include "session.h"

static sparsum_status write_part(session *run, const sparsum_table *part, const char *path)
{
    sparsum_result_free(run->result);
    sparsum_status status = sparsum_table_records(run->context, part, &run->result, &run->error);
    return status == SPARSUM_OK
               ? session_write_result_as(run, path,
                                         has_ending(path, ".csv") ? SPARSUM_STYLE_CSV : SPARSUM_STYLE_TSV)
               : status;
}

static sparsum_status run_split(session *run)
{
    arguments *given = &run->arguments;
    if (!given->parts[0] || !given->parts[1])
        return usage_error(&run->error, "name both files, as in --train train.csv --test test.csv");
    sparsum_table *parts[2] = {NULL, NULL};
    sparsum_status status = session_read_table(run, given->operands[0], &given->reading, &run->table);
    if (status == SPARSUM_OK)
        status = sparsum_split(run->context, run->table, &given->split, &parts[0], &parts[1], &run->error);
    for (int part = 0; part < 2 && status == SPARSUM_OK; part++)
        status = write_part(run, parts[part], given->parts[part]);
    if (status == SPARSUM_OK) {
        const sparsum_table_summary *test = sparsum_table_get_summary(parts[1]);
        session_say_split(run, given->split.by != SPARSUM_BY_RANDOM && test->has_times,
                          sparsum_table_get_summary(parts[0])->records, test->records);
        session_say_device(run);
    }
    sparsum_result_free(run->result);
    run->result = NULL;
    sparsum_table_free(parts[0]);
    sparsum_table_free(parts[1]);
    return status;
}

const command SPLIT_COMMAND = {
    .name = "split",
    .usage = "DATA --train FILE --test FILE [--by random|time] [--fraction X]",
    .operands = 1,
    .option_sets = FOR_PARTS | FOR_SPLITTING | FOR_READING | FOR_RUNNING,
    .summary = "set some records aside for a test",
    .description =
        "Writes each record to one of two files, in the order of DATA, as  user item value time  with a\n"
        "header; with commas for FILE.csv, else with tabs. By time, the test is the latest records of all,\n"
        "as it is when a model is in use. At random, the repeats of a pair stay together.",
    .example = "  sparsum split ratings.csv --train train.csv --test test.csv\n"
               "  sparsum split clicks.tsv --by random --fraction 10% --train a.tsv --test b.tsv",
    .run = run_split};
