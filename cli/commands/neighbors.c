#include "session.h"

static sparsum_status find(session *run, const sparsum_neighbors_options *options)
{
    const char *path = run->arguments.operands[0];
    if (sparsum_is_model_file(path)) {
        if (run->arguments.reading.weighting != SPARSUM_WEIGHTING_AUTO)
            return usage_error(&run->error, "--weighting is for a table, and %s is a model", path);
        return UNTIL_FAILURE(
            session_load_model(run),
            sparsum_model_neighbors(run->context, run->model, options, &run->result, &run->error));
    }
    run->arguments.reading.single_use = true;
    sparsum_status status =
        UNTIL_FAILURE(session_read_data(run),
                      sparsum_neighbors(run->context, run->table, options, &run->result, &run->error));
    if (status == SPARSUM_OK)
        session_say_repeats(run, SPARSUM_REPEATS_LAST);
    return status;
}

static sparsum_status run_neighbors(session *run)
{
    sparsum_neighbors_options *options = run->arguments.options[0];
    if (run->arguments.names && options->of == SPARSUM_ROWS)
        return usage_error(&run->error, "--names names columns, and --of rows lists none; to name rows, use "
                                        "--transpose in place of --of rows");
    sparsum_status status = UNTIL_FAILURE(find(run, options), session_write_result(run));
    if (status == SPARSUM_OK && sparsum_result_written(run->result)->rows == 0)
        say(run, "note: no similarity is above 0, so there are no neighbours");
    return status;
}

extern const option_table neighbors_options;

const command neighbors_command = {
    .name = "neighbors",
    .place = 50,
    .usage = "DATA|MODEL [--of rows|columns] [-k N] [--id ID]...",
    .operands = 1,
    .tables = {&neighbors_options},
    .does = READS_CELLS | PRINTS | NAMES,
    .shares_work = true,
    .summary = "list the most similar rows or columns, exactly",
    .description =
        "Prints  id neighbor similarity  for the k most similar of each row or column, the best first.\n"
        "Only similarities above 0 are listed, and ties go to the id that came first. Given a factor\n"
        "model, it compares the factors; with --format dense, the lines or columns of a wide table.",
    .example = "  sparsum neighbors ratings.csv --id 260 --names movies.csv\n"
               "  sparsum neighbors words.mtx --of rows --weighting tfidf -k 30 -o graph.tsv",
    .run = run_neighbors};
