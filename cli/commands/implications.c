#include "session.h"

static sparsum_status run_implications(session *run)
{
    sparsum_implications_options *options = run->arguments.options[0];
    return UNTIL_FAILURE(session_read_context(run, &options->min_support),
                         sparsum_implications(run->context, run->table, options, &run->result, &run->error),
                         session_list_found(run, "implication"));
}

extern const option_table implications_options;

const command implications_command = {
    .name = "implications",
    .place = 340,
    .usage = "DATA [--min-support S]",
    .operands = 1,
    .tables = {&implications_options},
    .does = READS_CELLS | PRINTS | NAMES,
    .summary = "list the fewest rules from which all that always hold follow",
    .description =
        "Prints  premise conclusion support  for the Duquenne-Guigues basis, by falling support. Every row\n"
        "that has a premise has its conclusion; a support of 0 means that no row has the premise.\n"
        "It visits every concept down to the support, so give one for a table of many columns.",
    .example = "  sparsum implications animals.cxt",
    .run = run_implications};
