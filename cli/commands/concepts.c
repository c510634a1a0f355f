#include <inttypes.h>
#include <stdio.h>

#include "base/compression.h"
#include "base/typed_endings.h"
#include "session.h"

static sparsum_status print_count(session *run, int64_t count)
{
    char line[32];
    int length = snprintf(line, sizeof line, "%" PRId64 "\n", count);
    return session_write_text(run, (sparsum_text){line, (size_t)length});
}

static sparsum_status run_concepts(session *run)
{
    sparsum_concepts_options *options = run->arguments.options[0];
    bool count_only = run->arguments.count_only;
    if (count_only && (options->extents || run->arguments.names))
        return usage_error(&run->error, "--count prints only a number; drop --extents and --names");
    if (count_only && run->arguments.output &&
        (names_typed_file(run->arguments.output) || compression_of_name(run->arguments.output)))
        return usage_error(&run->error, "--count prints only a number; name a plain text file for it");
    int64_t count = 0;
    sparsum_status status = UNTIL_FAILURE(
        session_read_context(run, &options->min_support),
        count_only ? sparsum_count_concepts(run->context, run->table, options, &count, &run->error)
                   : sparsum_concepts(run->context, run->table, options, &run->result, &run->error),
        count_only ? print_count(run, count) : session_write_result(run));
    if (status == SPARSUM_OK)
        session_say_concepts(run, count_only ? count : sparsum_result_written(run->result)->rows);
    return status;
}

extern const option_table concepts_options;

const command concepts_command = {
    .name = "concepts",
    .place = 320,
    .usage = "DATA [--min-support S] [--top N] [--sort ORDER] [--cover N] [--count]",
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
        "counts. There can be billions, so start with --top or --count. A concept's area is its support "
        "times\n"
        "its columns, and its stability the rows that it loses with any further column.",
    .example = "  sparsum concepts groceries.csv --format baskets --top 20 --min-size 2\n"
               "  sparsum concepts mushroom.dat --top 20 --sort stability\n"
               "  sparsum concepts chess.dat --min-support 25% --count",
    .run = run_concepts};
