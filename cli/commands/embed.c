#include <stdio.h>

#include "endings.h"
#include "session.h"

enum { SHARES_SAID = 5 };

static sparsum_status say_spectrum(session *run)
{
    int32_t rank;
    const float *values;
    const float *shares;
    if (sparsum_model_spectrum(run->model, &rank, &values, &shares, &run->error) != SPARSUM_OK)
        return run->error.status;
    json_t *lists[2] = {NULL, NULL};
    char first[128] = "";
    double total = 0;
    for (int at = 0, used = 0; at < rank; at++) {
        report_append(run, &lists[0], json_real(values[at]));
        report_append(run, &lists[1], json_real(shares[at]));
        total += shares[at];
        if (at < SHARES_SAID)
            used += snprintf(first + used, sizeof first - (size_t)used, "%s%.3g%%", at ? ", " : "",
                             100.0 * shares[at]);
    }
    report_add_keys(run, json_pack("{s:o, s:o}", "singular_values", lists[0], "variance_shares", lists[1]));
    session_say_repeats(run, SPARSUM_REPEATS_SUM);
    const sparsum_embed_options *options = run->arguments.options[0];
    say(run, "rank %d holds %.3g%% of the %s: %s%s", rank, 100 * total,
        options->center ? "variance" : "sum of squares", first, rank > SHARES_SAID ? ", ..." : "");
    return SPARSUM_OK;
}

static sparsum_status run_embed(session *run)
{
    const sparsum_embed_options *options = run->arguments.options[0];
    const char *output = run->arguments.output;
    if (run->arguments.names && options->of == SPARSUM_ROWS)
        return usage_error(&run->error, "--names names columns, and only --of columns lists those");
    sparsum_export_options scores;
    sparsum_export_options_init(&scores, sizeof scores);
    scores.of = options->of;
    run->arguments.reading.single_use = true;
    sparsum_status status = UNTIL_FAILURE(
        session_read_data(run), sparsum_embed(run->context, run->table, options, &run->model, &run->error),
        say_spectrum(run));
    if (output && !is_standard(output) && !names_a_table(output))
        return UNTIL_FAILURE(status, session_save_model(run));
    return UNTIL_FAILURE(status, sparsum_export(run->context, run->model, &scores, &run->result, &run->error),
                         session_write_result(run));
}

extern const option_table embed_options;

const command embed_command = {
    .name = "embed",
    .place = 210,
    .usage = "DATA [--rank K] [--of rows|columns] [--center] [-o MODEL]",
    .operands = 1,
    .tables = {&embed_options},
    .own_options = OWN_OPTIONS(MODEL_OUTPUT("of", ", or FILE.csv or FILE.tsv for the scores")),
    .does = READS_CELLS | NAMES | PRINTS_OR_SAVES | STARTS_GPU,
    .summary = "give each row a few numbers that sum it up: SVD or PCA",
    .description =
        "Prints  id factor_1 factor_2 ...  for each row: its scores, U S, in a truncated singular value\n"
        "decomposition. The values count as they are, and a cell that DATA lacks is zero. `transform`,\n"
        "`export` and `neighbors` use the model.",
    .example = "  sparsum embed counts.mtx --weighting hellinger --rank 50 -o cells.sparsum\n"
               "  sparsum embed measurements.csv --format dense --center --rank 2",
    .shares_work = true,
    .run = run_embed};
