#include <string.h>

#include "session.h"

typedef struct fit_log {
    session *run;
    sparsum_iteration last;
} fit_log;

static void on_iteration(void *data, const sparsum_iteration *iteration)
{
    fit_log *log = data;
    if (iteration->number == 1)
        session_say_repeats(log->run, iteration->train_rmse < 0 ? SPARSUM_REPEATS_SUM : SPARSUM_REPEATS_LAST);
    if (iteration->test_rmse >= 0)
        say(log->run, "iteration %d/%d: train RMSE %.5g, test RMSE %.5g", iteration->number, iteration->total,
            iteration->train_rmse, iteration->test_rmse);
    if (log->run->arguments.report)
        report_append(log->run, &log->run->iterations,
                      json_pack("{s:f, s:f, s:o*, s:o*}", "seconds", iteration->seconds, "loss",
                                iteration->loss, "train_rmse", report_real(iteration->train_rmse, NULL),
                                "test_rmse", report_real(iteration->test_rmse, NULL)));
    log->last = *iteration;
}

static sparsum_status read_tables(session *run)
{
    sparsum_factor_options *options = run->arguments.options[0];
    arguments *given = &run->arguments;
    given->reading.single_use = given->reading.shared = given->reading.shared_by_row = true;
    sparsum_status status = session_read_data(run);
    if (status == SPARSUM_OK && !sparsum_table_get_summary(run->table)->has_values && !options->implicit)
        say(run, "note: there are no values, so %s",
            options->solver == SPARSUM_FACTOR_CCD
                ? "every entry counts as 1, and CCD++ has little to tell apart"
                : "the entries are taken as clicks (--implicit)");
    given->reading.shared = false;
    if (status == SPARSUM_OK && given->test)
        status = session_read_table(run, given->test, &run->second_table);
    return status;
}

static void say_fit(session *run, const sparsum_iteration *last)
{
    sparsum_factor_options *options = run->arguments.options[0];
    const char *lambda = sparsum_model_property(run->model, "lambda");
    bool learnt = strcmp(lambda, "learnt") == 0;
    bool implicit = last->train_rmse < 0;
    say(run, "fitted rank %s with %s%s in %d iteration%s of %s: %s %.5g",
        sparsum_model_property(run->model, "rank"), learnt ? "learnt penalties" : "lambda ",
        learnt ? "" : lambda, last->total, plural(last->total),
        options->solver == SPARSUM_FACTOR_CCD ? "CCD++"
        : implicit                            ? "implicit ALS"
                                              : "ALS",
        implicit ? "loss" : "train RMSE", implicit ? last->loss : last->train_rmse);
    if (sparsum_model_property(run->model, "values"))
        say(run, "note: the values look like counts, not ratings; for plays or purchases, use --implicit");
}

static void say_test(session *run, const sparsum_iteration *last)
{
    report_add_keys(run, json_pack("{s:I}", "seen_pairs", (json_int_t)last->seen_pairs));
    session_say_seen(run, run->arguments.keep_seen, last->seen_pairs,
                     sparsum_table_get_summary(run->second_table)->records);
    session_say_unknown(run, "the test RMSE includes their fallbacks");
}

static sparsum_status run_factor(session *run)
{
    sparsum_factor_options *options = run->arguments.options[0];
    sparsum_status status = UNTIL_FAILURE(session_require_output(run), read_tables(run));
    fit_log log = {.run = run};
    options->test = run->second_table;
    options->keep_seen = run->arguments.keep_seen;
    options->save_path = run->arguments.forget_users ? NULL : run->arguments.output;
    options->on_iteration = on_iteration;
    options->iteration_data = &log;
    if (status == SPARSUM_OK)
        status = sparsum_factor(run->context, run->table, options, &run->model, &run->error);
    if (status != SPARSUM_OK)
        return status;
    say_fit(run, &log.last);
    if (run->second_table)
        say_test(run, &log.last);
    return session_save_model(run);
}

extern const option_table factor_options;

const command factor_command = {
    .name = "factor",
    .place = 140,
    .usage = "DATA -o MODEL",
    .operands = 1,
    .tables = {&factor_options},
    .own_options = OWN_OPTIONS(
        MODEL_OUTPUT("implicit", " (required)"),
        {OPTION(test), OPTION_TEXT, .value = "DATA",
         .help = "report the RMSE on these cells after each iteration"},
        {OPTION(keep_seen), OPTION_FLAG, .help = "with --test, also score the pairs that DATA holds"},
        FORGET_USERS),
    .does = READS_CELLS | STARTS_GPU,
    .shares_work = true,
    .summary = "fit a matrix factorization to the known cells of a table",
    .description =
        "Fits  value = mean + row bias + column bias + row factors . column factors  to the cells that\n"
        "DATA holds; a cell that it lacks is unknown, not zero. The penalties need no tuning. With\n"
        "--implicit, or without a value column, it learns which cells are filled, and a larger value\n"
        "counts for more. `predict`, `recommend`, `evaluate` and `export` use the model. The options for\n"
        "reading apply to --test as well.",
    .example = "  sparsum factor train.csv --test test.csv -o films.sparsum\n"
               "  sparsum factor plays.csv --implicit -o music.sparsum",
    .run = run_factor};
