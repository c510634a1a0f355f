#include "session.h"

static sparsum_status say_support(session *run, const sparsum_rules_options *options)
{
    int32_t chosen = 0;
    sparsum_status status =
        options->top && options->min_support < 0
            ? sparsum_rules_support(run->context, run->table, options, &chosen, &run->error)
            : SPARSUM_OK;
    if (status == SPARSUM_OK && chosen > 0)
        say(run, "these are the best with a support of at least %s row%s; --min-support sets another",
            phrase_count(chosen).text, plural(chosen));
    return status;
}

static sparsum_status run_rules(session *run)
{
    sparsum_rules_options *options = run->arguments.options[0];
    return UNTIL_FAILURE(session_read_context(run, &options->min_support), say_support(run, options),
                         sparsum_rules(run->context, run->table, options, &run->result, &run->error),
                         session_list_found(run, "rule"));
}

extern const option_table rules_options;

const command rules_command = {
    .name = "rules",
    .place = 310,
    .usage = "DATA [--min-support S] [--min-confidence X] [--top N] [--sort ORDER] [--target ITEM]",
    .operands = 1,
    .tables = {&rules_options},
    .does = READS_CELLS | PRINTS | NAMES,
    .summary = "list association rules: rows that have this often have that",
    .description =
        "Prints  premise conclusion support confidence lift leverage conviction p_value  for each rule that\n"
        "concludes one item. There can be millions, so start with --top.",
    .example = "  sparsum rules groceries.csv --format baskets --top 20 --sort lift --minimal --significant\n"
               "  sparsum rules groceries.csv --format baskets --min-support 1% --min-confidence 0.5",
    .run = run_rules};
