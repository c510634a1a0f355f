#include "session.h"

/* Says how many of the distinct ids the model lacks, as a wrong file or swapped columns would show there. */
static void say_unknown(session *run, sparsum_axis axis, const char *noun)
{
    const sparsum_ids *asked = sparsum_table_ids(run->second_table, axis);
    const sparsum_ids *known = sparsum_model_ids(run->model, axis);
    int32_t count = sparsum_ids_count(asked);
    int32_t unknown = 0;
    for (int32_t number = 0; number < count && !run->arguments.quiet; number++) {
        sparsum_id_buffer buffer;
        unknown += sparsum_ids_find(known, sparsum_ids_get(asked, number, &buffer)) < 0;
    }
    if (unknown > 0)
        console_say(&run->console,
                    "note: the model doesn't know %s of the %s %s%s; their rows are marked fallback",
                    grouped_digits(unknown).text, grouped_digits(count).text, noun, plural(count));
}

static sparsum_status run_predict(session *run)
{
    arguments *given = &run->arguments;
    given->reading.pairs_only = true;
    sparsum_status status = session_load_model(run, given->operands[0]);
    if (status == SPARSUM_OK)
        status = session_read_table(run, given->operands[1], &given->reading, &run->second_table);
    if (status == SPARSUM_OK)
        status = sparsum_predict(run->context, run->model, run->second_table, &run->result, &run->error);
    if (status == SPARSUM_OK)
        status = session_write_result(run);
    if (status != SPARSUM_OK)
        return status;
    say_unknown(run, SPARSUM_ROWS, "user");
    say_unknown(run, SPARSUM_COLUMNS, "item");
    session_say_device(run);
    return SPARSUM_OK;
}

const command PREDICT_COMMAND = {
    .name = "predict",
    .usage = "MODEL PAIRS",
    .operands = 2,
    .option_sets = FOR_READING | FOR_RUNNING | FOR_PRINTING | FOR_NAMING,
    .summary = "predict the values of given cells",
    .description =
        "Prints  user item prediction source  for each line of PAIRS, in its order and with its repeats.\n"
        "Further columns of PAIRS are ignored. A user or item that the model doesn't know gets the mean\n"
        "and the known bias, and the source `fallback` in place of `model`.",
    .example = "  sparsum predict films.sparsum pairs.csv -o predictions.csv\n"
               "  echo ann,f07 | sparsum predict films.sparsum -",
    .run = run_predict};
