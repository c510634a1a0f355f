#include "session.h"

static sparsum_status find(session *run, const char *path)
{
    arguments *given = &run->arguments;
    given->neighbors.ids = given->ids.count > 0 ? given->ids.items : NULL;
    given->neighbors.id_count = given->ids.count;
    if (sparsum_is_model_file(path)) {
        if (given->reading.weighting != SPARSUM_WEIGHTING_AUTO)
            return usage_error(&run->error, "--weighting is for a table, and %s is a model", path);
        sparsum_status status = session_load_model(run, path);
        return status == SPARSUM_OK ? sparsum_model_neighbors(run->context, run->model, &given->neighbors,
                                                              &run->result, &run->error)
                                    : status;
    }
    given->reading.single_use = true;
    sparsum_status status = session_read_table(run, path, &given->reading, &run->table);
    if (status == SPARSUM_OK)
        status = sparsum_neighbors(run->context, run->table, &given->neighbors, &run->result, &run->error);
    if (status == SPARSUM_OK)
        session_say_repeats(run, SPARSUM_REPEATS_LAST);
    return status;
}

static sparsum_status run_neighbors(session *run)
{
    if (run->arguments.names && run->arguments.neighbors.of == SPARSUM_ROWS)
        return usage_error(&run->error, "--names names columns, and --of rows lists none; to name rows, use "
                                        "--transpose in place of --of rows");
    sparsum_status status = find(run, run->arguments.operands[0]);
    if (status == SPARSUM_OK)
        status = session_write_result(run);
    if (status != SPARSUM_OK)
        return status;
    if (sparsum_result_written(run->result)->rows == 0)
        console_say(&run->console, "note: no similarity is above 0, so there are no neighbours");
    session_say_device(run);
    return SPARSUM_OK;
}

const command NEIGHBORS_COMMAND = {
    .name = "neighbors",
    .usage = "DATA|MODEL [--of rows|columns] [-k N] [--id ID]...",
    .operands = 1,
    .option_sets = FOR_NEIGHBORS | FOR_READING | FOR_MERGING | FOR_RUNNING | FOR_PRINTING | FOR_NAMING,
    .shares_work = true,
    .summary = "list the most similar rows or columns, exactly",
    .description =
        "Prints  id neighbor similarity  for the k most similar of each row or column, the best first.\n"
        "Only similarities above 0 are listed, and ties go to the id that came first. Given a factor\n"
        "model, it compares the factors; with --format dense, the lines or columns of a wide table.",
    .example = "  sparsum neighbors ratings.csv --id 260 --names movies.csv\n"
               "  sparsum neighbors words.mtx --of rows --weighting tfidf -k 30 -o graph.tsv",
    .run = run_neighbors};
