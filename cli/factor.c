#include <string.h>

#include "session.h"

typedef struct fit_log {
    session *run;
    int32_t iterations;
    double train_rmse;
} fit_log;

static void on_iteration(void *data, const sparsum_iteration *iteration)
{
    fit_log *log = data;
    if (iteration->number == 1)
        session_say_repeats(log->run, SPARSUM_REPEATS_LAST);
    if (iteration->test_rmse >= 0)
        console_say(&log->run->console, "iteration %d/%d: train RMSE %.5g, test RMSE %.5g", iteration->number,
                    iteration->total, iteration->train_rmse, iteration->test_rmse);
    report_add_iteration(log->run, iteration);
    log->iterations = iteration->total;
    log->train_rmse = iteration->train_rmse;
}

static sparsum_status read_tables(session *run)
{
    const arguments *given = &run->arguments;
    sparsum_read_options reading = given->reading;
    reading.single_use = true;
    sparsum_status status = session_read_table(run, given->operands[0], &reading, &run->table);
    if (status == SPARSUM_OK && !sparsum_table_get_summary(run->table)->has_values)
        console_say(
            &run->console,
            "note: there are no values, so every entry counts as 1, and CCD++ has little to tell apart");
    if (status == SPARSUM_OK && given->test)
        status = session_read_table(run, given->test, &reading, &run->second_table);
    return status;
}

static sparsum_status run_factor(session *run)
{
    sparsum_status status = session_require_output(run);
    if (status == SPARSUM_OK)
        status = read_tables(run);
    if (status != SPARSUM_OK)
        return status;
    fit_log log = {.run = run};
    sparsum_factor_options *options = &run->arguments.factor;
    options->test = run->second_table;
    options->on_iteration = on_iteration;
    options->iteration_data = &log;
    status = sparsum_factor(run->context, run->table, options, &run->model, &run->error);
    if (status != SPARSUM_OK)
        return status;
    console_say(&run->console, "fitted rank %d with lambda %s in %d iteration%s of CCD++: train RMSE %.5g",
                options->rank, sparsum_model_property(run->model, "lambda"), log.iterations,
                plural(log.iterations), log.train_rmse);
    if (run->second_table)
        session_say_unknown(run, "the test RMSE includes their fallbacks");
    status = session_save_model(run);
    if (status == SPARSUM_OK)
        session_say_device(run);
    return status;
}

const command FACTOR_COMMAND = {
    .name = "factor",
    .usage = "DATA -o MODEL",
    .operands = 1,
    .option_sets = FOR_FACTOR | FOR_READING | FOR_MERGING | FOR_RUNNING,
    .summary = "fit a matrix factorization to the known cells of a table",
    .description =
        "Fits  value = mean + row bias + column bias + row factors . column factors  to the cells that\n"
        "DATA holds; a cell that it lacks is unknown, not zero. `predict`, `recommend` and `export`\n"
        "use the model. The options for reading apply to --test as well.",
    .example = "  sparsum factor ratings.csv --solver ccd -o films.sparsum\n"
               "  sparsum factor train.csv --test test.csv --rank 100 -o films.sparsum",
    .run = run_factor};
