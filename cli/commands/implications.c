#include "session.h"

static sparsum_status run_implications(session *run)
{
    int32_t unused;
    return UNTIL_FAILURE(session_read_context(run, &unused),
                         sparsum_implications(run->context, run->table, NULL, &run->result, &run->error),
                         session_list_found(run, "implication"));
}

const command implications_command = {
    .name = "implications",
    .place = 100,
    .usage = "DATA",
    .operands = 1,
    .does = READS_CELLS | PRINTS | NAMES,
    .summary = "list the fewest rules from which all that always hold follow",
    .description =
        "Prints  premise conclusion support  for the Duquenne-Guigues basis, by falling support. Every row\n"
        "that has a premise has its conclusion; a support of 0 means that no row has the premise.\n"
        "It visits every concept, so it is for tables of few columns; for shop data, use `sparsum rules`.",
    .example = "  sparsum implications animals.cxt",
    .run = run_implications};
