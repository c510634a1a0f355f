#include "session.h"

static sparsum_status run_rules(session *run)
{
    sparsum_rules_options *options = run->arguments.options[0];
    return UNTIL_FAILURE(session_read_context(run, &options->min_support),
                         sparsum_rules(run->context, run->table, options, &run->result, &run->error),
                         session_list_found(run, "rule"));
}

extern const option_table rules_options;

const command rules_command = {
    .name = "rules",
    .place = 90,
    .usage = "DATA [--min-support S] [--min-confidence X]",
    .operands = 1,
    .tables = {&rules_options},
    .does = READS_CELLS | PRINTS | NAMES,
    .summary = "list association rules: rows that have this often have that",
    .description =
        "Prints  premise conclusion support confidence lift  for each cover pair of concepts, by falling\n"
        "confidence. An empty premise stands for all rows. Rules that always hold are not among them.",
    .example = "  sparsum rules groceries.csv --format baskets --min-support 1% --min-confidence 0.5",
    .run = run_rules};
