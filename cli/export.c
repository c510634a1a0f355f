#include "session.h"

static sparsum_status run_export(session *run)
{
    sparsum_status status = session_load_model(run, run->arguments.operands[0]);
    if (status == SPARSUM_OK)
        status =
            sparsum_export(run->context, run->model, &run->arguments.exporting, &run->result, &run->error);
    if (status == SPARSUM_OK)
        status = session_write_result(run);
    if (status == SPARSUM_OK)
        session_say_device(run);
    return status;
}

const command EXPORT_COMMAND = {
    .name = "export",
    .usage = "MODEL --of rows|columns",
    .operands = 1,
    .option_sets = FOR_EXPORT | FOR_RUNNING | FOR_PRINTING | FOR_NAMING,
    .summary = "print a model's factors",
    .description =
        "Prints  id factor_1 factor_2 ...  for each row or column of the model. With `factor`, a prediction "
        "is\n"
        "the mean that `sparsum info MODEL` shows, plus the two biases, plus the product of the two vectors.",
    .example = "  sparsum export films.sparsum --of items --names films.csv -o vectors.tsv",
    .run = run_export};
