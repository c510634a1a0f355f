#include "base/typed_endings.h"
#include "session.h"

typedef struct part_file {
    session *run;
    const sparsum_table *table;
    const char *path;
    struct part_file *next; /* is written before this takes its name, so a failure leaves both old files */
} part_file;

static sparsum_status write_part(void *data, sparsum_error *error)
{
    const part_file *part = data;
    sparsum_write_options options;
    sparsum_write_options_init(&options, sizeof options);
    options.style = has_ending(part->path, ".csv") ? SPARSUM_STYLE_CSV
                    : names_typed_file(part->path) ? SPARSUM_STYLE_AUTO
                                                   : SPARSUM_STYLE_TSV;
    options.on_written = part->next ? write_part : NULL;
    options.written_data = part->next;
    sparsum_result *records = NULL;
    sparsum_status status =
        UNTIL_FAILURE(sparsum_table_records(part->run->context, part->table, &records, error),
                      session_write(part->run, records, part->path, options));
    sparsum_result_free(records);
    return status;
}

static sparsum_status run_split(session *run)
{
    sparsum_split_options *options = run->arguments.options[0];
    arguments *given = &run->arguments;
    if (!given->parts[0] || !given->parts[1])
        return usage_error(&run->error, "name both files, as in --train train.csv --test test.csv");
    given->reading.exact_numbers = true;
    sparsum_table *parts[2] = {NULL, NULL};
    sparsum_status status =
        UNTIL_FAILURE(session_read_data(run),
                      sparsum_split(run->context, run->table, options, &parts[0], &parts[1], &run->error));
    part_file test_file = {run, parts[1], given->parts[1], NULL};
    if (status == SPARSUM_OK)
        status = write_part(&(part_file){run, parts[0], given->parts[0], &test_file}, &run->error);
    if (status == SPARSUM_OK) {
        const sparsum_table_summary *test = sparsum_table_get_summary(parts[1]);
        session_say_split(run, options->by != SPARSUM_BY_RANDOM && test->has_times,
                          sparsum_table_get_summary(parts[0])->records, test->records);
    }
    sparsum_table_free(parts[0]);
    sparsum_table_free(parts[1]);
    return status;
}

extern const option_table split_options;

const command split_command = {
    .name = "split",
    .place = 180,
    .usage = "DATA --train FILE --test FILE [--by random|time] [--fraction X]",
    .operands = 1,
    .tables = {&split_options},
    .own_options = OWN_OPTIONS({OPTION_NAMED("train", parts[0]), OPTION_TEXT, .before = "by",
                                .help = "where to write the training records (required)"},
                               {OPTION_NAMED("test", parts[1]), OPTION_TEXT, .before = "by",
                                .help = "where to write the test's (required)"}),
    .does = READS,
    .summary = "set some records aside for a test",
    .description =
        "Writes each record to one of two files, in the order of DATA, as  user item value time  with a\n"
        "header; with commas for FILE.csv, else with tabs. By time, the test is the latest records of all,\n"
        "as it is when a model is in use. At random, the repeats of a pair stay together.",
    .example = "  sparsum split ratings.csv --train train.csv --test test.csv\n"
               "  sparsum split clicks.tsv --by random --fraction 10% --train a.tsv --test b.tsv",
    .run = run_split};
