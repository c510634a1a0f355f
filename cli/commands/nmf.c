#include <stdlib.h>
#include <string.h>

#include "session.h"

static void on_iteration(void *data, const sparsum_nmf_iteration *iteration)
{
    session *run = data;
    report_append(run, &run->iterations,
                  json_pack("{s:f, s:f, s:o*}", "seconds", iteration->seconds, "loss", iteration->loss,
                            "relative_error", report_real(iteration->relative_error, NULL)));
}

static void say_fit(session *run)
{
    sparsum_nmf_options *options = run->arguments.options[0];
    const char *lost = sparsum_model_property(run->model, "kl");
    const char *iterations = sparsum_model_property(run->model, "iterations");
    const char *error = sparsum_model_property(run->model, "relative_error");
    report_add_keys(run, json_pack("{s:f, s:o}", "relative_error", strtod(error, NULL), "kl",
                                   lost ? json_real(strtod(lost, NULL)) : json_null()));
    session_say_repeats(run, SPARSUM_REPEATS_SUM);
    say(run, "fitted rank %d in %s iteration%s (%s): relative error %s%s%s", options->rank, iterations,
        plural(strtol(iterations, NULL, 10)), sparsum_model_property(run->model, "solver"), error,
        lost ? ", KL divergence " : "", lost ? lost : "");
    if (options->iterations == 0 && options->tolerance != 0 &&
        strcmp(sparsum_model_property(run->model, "stopped"), "settled") != 0)
        say(run, "note: the fit had not settled; --iterations allows more");
}

static sparsum_status choose_rank(session *run, sparsum_nmf_options *options)
{
    sparsum_result *curve = NULL;
    int64_t rows = 0;
    options->rank = 0;
    sparsum_status status = UNTIL_FAILURE(
        sparsum_nmf_rank(run->context, run->table, options, &options->rank, &curve, &run->error),
        sparsum_result_next(curve, &rows, &run->error));
    if (status == SPARSUM_OK) {
        say(run, "  rank  held-out loss  stability");
        report_add_keys(run, json_pack("{s:i}", "rank", options->rank));
    }
    for (int64_t row = 0; row < rows; row++) {
        int32_t rank = ((const int32_t *)sparsum_result_column(curve, 0)->values)[row];
        say(run, "  %4d %14.4f %10.3f%s", rank, ((const float *)sparsum_result_column(curve, 1)->values)[row],
            ((const float *)sparsum_result_column(curve, 2)->values)[row],
            rank == options->rank ? "  chosen" : "");
    }
    sparsum_result_free(curve);
    return status;
}

static sparsum_status run_nmf(session *run)
{
    sparsum_nmf_options *options = run->arguments.options[0];
    arguments *given = &run->arguments;
    if (options->rank == 0)
        return usage_error(&run->error, "give the number of components, as in --rank 10, or --rank auto");
    if (given->output && (strcmp(given->output, "-") == 0 || names_a_table(given->output)))
        return usage_error(
            &run->error, "-o names the model, as in -o topics.sparsum; the components go to standard output");
    options->on_iteration = on_iteration;
    options->iteration_data = run;
    given->reading.single_use = given->reading.shared = given->reading.shared_by_row = options->rank > 0;
    ((sparsum_components_options *)given->options[1])->names = false; /* they are added as it is written */
    sparsum_status status =
        UNTIL_FAILURE(session_read_data(run), options->rank > 0 ? SPARSUM_OK : choose_rank(run, options),
                      sparsum_nmf(run->context, run->table, options, &run->model, &run->error));
    if (status != SPARSUM_OK)
        return status;
    say_fit(run);
    if (given->output)
        status = session_save_model(run);
    given->output = NULL;
    status = UNTIL_FAILURE(
        status, sparsum_components(run->context, run->model, given->options[1], &run->result, &run->error),
        session_write_result(run));
    if (status == SPARSUM_OK && sparsum_result_written(run->result)->rows == 0)
        say(run, "note: the penalties have removed every component; lower --l1 or --l2");
    return status;
}

extern const option_table nmf_options, components_options;

const command nmf_command = {
    .name = "nmf",
    .place = 220,
    .usage = "DATA --rank K|auto [-o MODEL]",
    .operands = 1,
    .tables = {&nmf_options, &components_options},
    .own_options = OWN_OPTIONS(MODEL_OUTPUT("loss", "")),
    .does = READS_CELLS | NAMES | STARTS_GPU,
    .shares_work = true,
    .summary = "find the non-negative parts of a table, such as topics or gene programmes",
    .description =
        "Fits  DATA = W H  with W and H from 0 up; a cell that DATA lacks is zero. Prints\n"
        "component rank id weight  for each component's top columns, the largest component first.\n"
        "`transform`, `export` and `neighbors` use the model. For topics, say --weighting bm25.",
    .example = "  sparsum nmf counts.mtx --rank auto --weighting bm25 --names terms.txt\n"
               "  sparsum nmf filtered_feature_bc_matrix --rank 10 --loss kl --restarts 5 -o cells.sparsum",
    .run = run_nmf};
