#include <stdlib.h>

#include "allowed.h"

static sparsum_status find(session *run, sparsum_neighbors_options *options)
{
    const char *path = run->arguments.operands[0];
    bool of_model = sparsum_is_model_file(path);
    if (of_model && run->arguments.reading.weighting != SPARSUM_WEIGHTING_AUTO)
        return usage_error(&run->error, "--weighting is for a table, and %s is a model", path);
    run->arguments.reading.single_use = true;
    bool *allowed = NULL;
    sparsum_status status = UNTIL_FAILURE(of_model ? session_load_model(run) : session_read_data(run),
                                          read_allowed(run,
                                                       of_model ? sparsum_model_ids(run->model, options->of)
                                                                : sparsum_table_ids(run->table, options->of),
                                                       &allowed));
    options->allowed = allowed;
    status = UNTIL_FAILURE(
        status, of_model
                    ? sparsum_model_neighbors(run->context, run->model, options, &run->result, &run->error)
                    : sparsum_neighbors(run->context, run->table, options, &run->result, &run->error));
    free(allowed);
    if (status == SPARSUM_OK && !of_model && !options->undirected)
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
    if (status == SPARSUM_OK && sparsum_result_written(run->result)->rows == 0 &&
        options->metric != SPARSUM_EUCLIDEAN)
        say(run, "note: %s, so there are no neighbours",
            run->arguments.only || run->arguments.exclude
                ? "no id that --only and --exclude allow has a similarity above 0"
                : "no similarity is above 0");
    return status;
}

extern const option_table neighbors_options;

const command neighbors_command = {
    .name = "neighbors",
    .place = 240,
    .usage = "DATA|MODEL [--of rows|columns] [-k N] [--id ID]...",
    .operands = 1,
    .tables = {&neighbors_options},
    .own_options = OWN_OPTIONS(ALLOWED_OPTIONS("metric", " as neighbours")),
    .does = READS_CELLS | PRINTS | NAMES | STARTS_GPU,
    .shares_work = true,
    .summary = "list the most similar rows or columns, exactly",
    .description =
        "Prints  id neighbor similarity  for the k most similar of each row or column, the best first.\n"
        "Only similarities above 0 are listed, and ties go to the id that came first. Given a model, it\n"
        "compares the factors, or lists the model's own neighbours or item weights. With --format dense, it\n"
        "compares the lines or columns of a wide table. --metric euclidean prints  distance, the nearest "
        "first.",
    .example = "  sparsum neighbors ratings.csv --id 260 --names movies.csv\n"
               "  sparsum neighbors words.mtx --of rows --weighting tfidf -k 30 -o graph.tsv",
    .run = run_neighbors};
