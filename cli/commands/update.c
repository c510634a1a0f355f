#include <string.h>

#include "session.h"

static sparsum_status run_update(session *run)
{
    sparsum_model *updated = NULL;
    sparsum_status status = UNTIL_FAILURE(session_require_output(run), session_load_model(run),
                                          session_read_table(run, run->arguments.operands[1], &run->table),
                                          sparsum_update(run->context, run->model, run->table,
                                                         run->arguments.options[0], &updated, &run->error));
    if (status != SPARSUM_OK)
        return status;
    const sparsum_model_summary *before = sparsum_model_get_summary(run->model);
    const sparsum_model_summary *after = sparsum_model_get_summary(updated);
    const char *weights = sparsum_model_property(updated, "weights");
    int32_t users = after->rows - before->rows;
    int32_t items = after->columns - before->columns;
    say(run, "added the records, with %s new user%s and %s new item%s%s", phrase_count(users).text,
        plural(users), phrase_count(items).text, plural(items),
        !weights                       ? ""
        : strcmp(weights, "kept") == 0 ? "; the item weights stay until more records have come"
                                       : ", and fitted the item weights again");
    const sparsum_read_options *reading = &run->arguments.reading;
    if (sparsum_model_property(updated, "read") && reading->where_count == 0 && !reading->skip_missing)
        say(run, "note: the fit skipped records by --where or --skip-missing, and this has neither");
    sparsum_model_free(run->model);
    run->model = updated;
    return session_save_model(run);
}

extern const option_table update_options;

const command update_command = {
    .name = "update",
    .place = 120,
    .usage = "MODEL DATA -o MODEL",
    .operands = 2,
    .tables = {&update_options},
    .own_options = OWN_OPTIONS(MODEL_OUTPUT("", ", which may be MODEL itself (required)")),
    .does = READS | REWRITES,
    .summary = "add new events, users and items to a model from fit",
    .description =
        "Adds the records of DATA to a model that `fit` made, with the settings that it chose, and no "
        "search.\n"
        "Histories, popularity and trends change at once. The item weights are fitted again once 3% of the\n"
        "pairs are new to them, or a new item has become as popular as most. Give each record only once,\n"
        "and the options for reading that the fit had, such as --columns and --where.",
    .example = "  sparsum update shop.sparsum today.csv -o shop.sparsum",
    .run = run_update};
