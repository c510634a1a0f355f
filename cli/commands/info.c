#include <string.h>

#include "session.h"

/* A .dat file that is no table is what the commands on concepts take it for. */
static sparsum_status read_as_any_command(session *run)
{
    sparsum_read_options *options = &run->arguments.reading;
    options->single_use = true;
    sparsum_status status = session_read_data(run);
    if (status != SPARSUM_BAD_DATA || options->format || run->arguments.more_file_count ||
        !strcasestr(run->arguments.operands[0], ".dat"))
        return status;
    sparsum_error as_table = run->error;
    error_clear(&run->error);
    options->dat_is_baskets = true;
    status = session_read_data(run);
    if (status == SPARSUM_OK)
        say(run, "note: only the commands on concepts read it so; others say: %s", as_table.message);
    else
        run->error = as_table;
    return status;
}

static sparsum_status run_info(session *run)
{
    if (sparsum_is_model_file(run->arguments.operands[0]))
        return UNTIL_FAILURE(session_load_model(run),
                             sparsum_model_describe(run->context, run->model, &run->result, &run->error),
                             session_write_result(run));
    sparsum_status status =
        UNTIL_FAILURE(read_as_any_command(run),
                      sparsum_table_describe(run->context, run->table, &run->result, &run->error));
    if (status == SPARSUM_OK)
        session_say_repeats(run, SPARSUM_REPEATS_LAST);
    return UNTIL_FAILURE(status, session_write_result(run));
}

const command info_command = {
    .name = "info",
    .place = 410,
    .usage = "DATA|MODEL",
    .operands = 1,
    .does = READS_CELLS | PRINTS,
    .summary = "show how a file is read, and what a table or a model holds",
    .description =
        "Shows the shape and the values of a table, or the options of a model. Use it to check that\n"
        "a file is read as you mean it. DATA is a table with a cell a line (row id, column id, and\n"
        "maybe a value and a time) or a Matrix Market file; it may be gzip or zstd, or - for standard input.",
    .example =
        "  sparsum info ratings.csv\n  sparsum info events.tsv.gz --columns visitor,page --repeats sum",
    .run = run_info};
