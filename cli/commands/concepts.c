#include <inttypes.h>
#include <stdio.h>

#include "session.h"

static sparsum_status print_count(session *run, int64_t *count)
{
    sparsum_concepts_options *options = run->arguments.options[0];
    sparsum_status status = sparsum_count_concepts(run->context, run->table, options, count, &run->error);
    char line[32];
    int length = snprintf(line, sizeof line, "%" PRId64 "\n", *count);
    return status == SPARSUM_OK ? session_write_text(run, (sparsum_text){line, (size_t)length}) : status;
}

static sparsum_status print_concepts(session *run, int64_t *count)
{
    sparsum_concepts_options *options = run->arguments.options[0];
    sparsum_status status =
        UNTIL_FAILURE(sparsum_concepts(run->context, run->table, options, &run->result, &run->error),
                      session_write_result(run));
    *count = status == SPARSUM_OK ? sparsum_result_written(run->result)->rows : 0;
    return status;
}

static sparsum_status run_concepts(session *run)
{
    sparsum_concepts_options *options = run->arguments.options[0];
    arguments *given = &run->arguments;
    if (given->count_only && (options->extents || given->names))
        return usage_error(&run->error, "--count prints only a number; drop --extents and --names");
    int64_t count = 0;
    sparsum_status status =
        UNTIL_FAILURE(session_read_context(run, &options->min_support),
                      given->count_only ? print_count(run, &count) : print_concepts(run, &count));
    if (status == SPARSUM_OK) {
        report_set_quality(run, json_pack("{s:I}", "concepts", (json_int_t)count));
        session_say_found(run, count, "concept");
    }
    return status;
}

extern const option_table concepts_options;

const command concepts_command = {
    .name = "concepts",
    .place = 70,
    .usage = "DATA [--min-support S] [--top N] [--count]",
    .operands = 1,
    .tables = {&concepts_options},
    .own_options = OWN_OPTIONS({OPTION_NAMED("count", count_only), OPTION_FLAG, .before = "extents",
                                .help = "print only how many there are"}),
    .does = READS_CELLS | PRINTS | NAMES,
    .summary = "list the combinations of columns that occur (closed itemsets)",
    .description =
        "Prints  support intent  for each concept, by falling support. An intent is all the columns that "
        "some\n"
        "rows share, and its support is the number of rows that have them. Every entry above 0\n"
        "counts. There can be billions, so start with --top or --count.",
    .example = "  sparsum concepts groceries.csv --format baskets --top 20 --min-size 2\n"
               "  sparsum concepts chess.dat --min-support 25% --count",
    .run = run_concepts};
