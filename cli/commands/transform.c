#include "session.h"

static sparsum_status run_transform(session *run)
{
    sparsum_status status = UNTIL_FAILURE(
        session_load_model(run), session_read_table(run, run->arguments.operands[1], &run->table),
        sparsum_transform(run->context, run->model, run->table, NULL, &run->result, &run->error),
        session_write_result(run));
    if (status != SPARSUM_OK)
        return status;
    session_say_repeats(run, SPARSUM_REPEATS_SUM);
    session_say_unknown_ids(run, run->table, SPARSUM_COLUMNS, "column", "they are left out");
    return SPARSUM_OK;
}

const command transform_command = {
    .name = "transform",
    .place = 230,
    .usage = "MODEL DATA",
    .operands = 2,
    .does = READS | MERGES | PRINTS,
    .summary = "give new rows in terms of the components from nmf or embed",
    .description =
        "Prints  id factor_1 factor_2 ...  for each row of DATA. Columns are matched by id, and values are\n"
        "weighted as those were that the model was fitted to.",
    .example = "  sparsum transform topics.sparsum new-articles.csv -o mixes.tsv",
    .run = run_transform};
