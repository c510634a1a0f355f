#include <stdlib.h>
#include <string.h>

#include "session.h"

static void on_iteration(void *data, const sparsum_nmf_iteration *iteration)
{
    report_add_nmf_iteration(data, iteration);
}

static void say_fit(session *run)
{
    const char *lost = sparsum_model_property(run->model, "kl");
    const char *iterations = sparsum_model_property(run->model, "iterations");
    session_say_repeats(run, SPARSUM_REPEATS_SUM);
    console_say(&run->console, "fitted rank %d in %s iteration%s (%s): relative error %s%s%s",
                run->arguments.nmf.rank, iterations, plural(strtol(iterations, NULL, 10)),
                sparsum_model_property(run->model, "solver"),
                sparsum_model_property(run->model, "relative_error"), lost ? ", KL divergence " : "",
                lost ? lost : "");
    if (run->arguments.nmf.iterations == 0 && run->arguments.nmf.tolerance != 0 &&
        strcmp(sparsum_model_property(run->model, "stopped"), "settled") != 0)
        console_say(&run->console, "note: the fit had not settled; --iterations allows more");
}

static sparsum_status run_nmf(session *run)
{
    arguments *given = &run->arguments;
    if (given->nmf.rank == 0)
        return usage_error(&run->error, "give the number of components, as in --rank 10");
    if (given->output && (strcmp(given->output, "-") == 0 || has_ending(given->output, ".csv") ||
                          has_ending(given->output, ".tsv")))
        return usage_error(
            &run->error, "-o names the model, as in -o topics.sparsum; the components go to standard output");
    given->nmf.on_iteration = on_iteration;
    given->nmf.iteration_data = run;
    given->reading.shared = true;
    given->components.names = !given->names;
    sparsum_status status = session_read_table(run, given->operands[0], &given->reading, &run->table);
    if (status == SPARSUM_OK)
        status = sparsum_nmf(run->context, run->table, &given->nmf, &run->model, &run->error);
    if (status != SPARSUM_OK)
        return status;
    say_fit(run);
    report_add_nmf(run);
    if (given->output)
        status = session_save_model(run);
    given->output = NULL;
    if (status == SPARSUM_OK)
        status = sparsum_components(run->context, run->model, &given->components, &run->result, &run->error);
    if (status == SPARSUM_OK)
        status = session_write_result(run);
    if (status == SPARSUM_OK && sparsum_result_written(run->result)->rows == 0)
        console_say(&run->console, "note: the penalties have removed every component; lower --l1 or --l2");
    if (status == SPARSUM_OK)
        session_say_device(run);
    return status;
}

const command NMF_COMMAND = {
    .name = "nmf",
    .usage = "DATA --rank K [-o MODEL]",
    .operands = 1,
    .option_sets = FOR_NMF | FOR_READING | FOR_MERGING | FOR_RUNNING | FOR_NAMING,
    .shares_work = true,
    .summary = "find the non-negative parts of a table, such as topics or gene programmes",
    .description =
        "Fits  DATA = W H  with W and H from 0 up; a cell that DATA lacks is zero. Prints\n"
        "component rank id weight  for each component's top columns, the largest component first.\n"
        "`transform`, `export` and `neighbors` use the model.",
    .example = "  sparsum nmf counts.mtx --rank 20 --weighting tfidf --names terms.txt\n"
               "  sparsum nmf filtered_feature_bc_matrix --rank 10 --loss kl --restarts 5 -o cells.sparsum",
    .run = run_nmf};
