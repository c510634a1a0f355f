#include "session.h"

static sparsum_status run_transform(session *run)
{
    const arguments *given = &run->arguments;
    sparsum_status status = session_load_model(run, given->operands[0]);
    if (status == SPARSUM_OK)
        status = session_read_table(run, given->operands[1], &given->reading, &run->table);
    if (status == SPARSUM_OK)
        status = sparsum_transform(run->context, run->model, run->table, NULL, &run->result, &run->error);
    if (status == SPARSUM_OK)
        status = session_write_result(run);
    if (status != SPARSUM_OK)
        return status;
    session_say_repeats(run, SPARSUM_REPEATS_SUM);
    session_say_unknown_ids(run, run->table, SPARSUM_COLUMNS, "column", "they are left out");
    session_say_device(run);
    return SPARSUM_OK;
}

const command TRANSFORM_COMMAND = {
    .name = "transform",
    .usage = "MODEL DATA",
    .operands = 2,
    .option_sets = FOR_READING | FOR_REPEATS | FOR_RUNNING | FOR_PRINTING,
    .summary = "give new rows in terms of an NMF model's components",
    .description =
        "Prints  id factor_1 factor_2 ...  for each row of DATA. Columns are matched by id, and values are\n"
        "weighted as those were that the model was fitted to.",
    .example = "  sparsum transform topics.sparsum new-articles.csv -o mixes.tsv",
    .run = run_transform};
