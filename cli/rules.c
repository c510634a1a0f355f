#include "session.h"

static sparsum_status run_rules(session *run)
{
    sparsum_rules_options *options = &run->arguments.rules;
    sparsum_status status = session_read_context(run, &options->min_support);
    if (status == SPARSUM_OK)
        status = sparsum_rules(run->context, run->table, options, &run->result, &run->error);
    if (status == SPARSUM_OK)
        status = session_write_result(run);
    if (status == SPARSUM_OK)
        session_say_found(run, sparsum_result_written(run->result)->rows, "rule");
    return status;
}

const command RULES_COMMAND = {
    .name = "rules",
    .usage = "DATA [--min-support S] [--min-confidence X]",
    .operands = 1,
    .option_sets =
        FOR_SUPPORT | FOR_RULES | FOR_READING | FOR_MERGING | FOR_RUNNING | FOR_PRINTING | FOR_NAMING,
    .summary = "list association rules: rows that have this often have that",
    .description =
        "Prints  premise conclusion support confidence lift  for each cover pair of concepts, by falling\n"
        "confidence. An empty premise stands for all rows. Rules that always hold are not among them.",
    .example = "  sparsum rules groceries.csv --format baskets --min-support 1% --min-confidence 0.5",
    .run = run_rules};
