#include "session.h"

static sparsum_status run_implications(session *run)
{
    int32_t unused;
    sparsum_status status = session_read_context(run, &unused);
    if (status == SPARSUM_OK)
        status = sparsum_implications(run->context, run->table, NULL, &run->result, &run->error);
    if (status == SPARSUM_OK)
        status = session_write_result(run);
    if (status == SPARSUM_OK)
        session_say_found(run, sparsum_result_written(run->result)->rows, "implication");
    return status;
}

const command IMPLICATIONS_COMMAND = {
    .name = "implications",
    .usage = "DATA",
    .operands = 1,
    .option_sets = FOR_READING | FOR_MERGING | FOR_RUNNING | FOR_PRINTING | FOR_NAMING,
    .summary = "list the fewest rules from which all that always hold follow",
    .description =
        "Prints  premise conclusion support  for the Duquenne-Guigues basis, by falling support. Every row\n"
        "that has a premise has its conclusion; a support of 0 means that no row has the premise.\n"
        "It visits every concept, so it is for tables of few columns; for shop data, use `sparsum rules`.",
    .example = "  sparsum implications animals.cxt",
    .run = run_implications};
