#include "session.h"

static sparsum_status run_export(session *run)
{
    sparsum_export_options *options = run->arguments.options[0];
    return UNTIL_FAILURE(session_load_model(run),
                         sparsum_export(run->context, run->model, options, &run->result, &run->error),
                         session_write_result(run));
}

extern const option_table export_options;

const command export_command = {
    .name = "export",
    .place = 420,
    .usage = "MODEL --of rows|columns",
    .operands = 1,
    .tables = {&export_options},
    .does = PRINTS | NAMES,
    .summary = "print a model's factors",
    .description =
        "Prints  id factor_1 factor_2 ...  for each row or column of the model. With `factor`, a prediction "
        "is\n"
        "the mean that `sparsum info MODEL` shows, plus the two biases, plus the product of the two vectors.",
    .example = "  sparsum export films.sparsum --of items --names films.csv -o vectors.tsv",
    .run = run_export};
