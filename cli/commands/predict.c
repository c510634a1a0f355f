#include "session.h"

static sparsum_status run_predict(session *run)
{
    run->arguments.reading.pairs_only = true;
    sparsum_status status = UNTIL_FAILURE(
        session_load_model(run), session_read_table(run, run->arguments.operands[1], &run->second_table),
        sparsum_predict(run->context, run->model, run->second_table, &run->result, &run->error),
        session_write_result(run));
    if (status == SPARSUM_OK)
        session_say_unknown(run, "such rows are marked fallback");
    return status;
}

const command predict_command = {
    .name = "predict",
    .place = 130,
    .usage = "MODEL PAIRS",
    .operands = 2,
    .does = READS | PRINTS | NAMES,
    .summary = "predict the values of given cells",
    .description =
        "Prints  user item prediction source  for each line of PAIRS, in its order and with its repeats.\n"
        "Further columns of PAIRS are ignored. A user or item that the model doesn't know gets the mean\n"
        "and the known bias, and the source `fallback` in place of `model`. So does a pair that none\n"
        "of a knn model's neighbours has.",
    .example = "  sparsum predict films.sparsum pairs.csv -o predictions.csv\n"
               "  echo ada,f07 | sparsum predict films.sparsum -",
    .run = run_predict};
