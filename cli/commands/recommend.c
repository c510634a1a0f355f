#include <stdlib.h>
#include <string.h>

#include "session.h"

static void say_unknown_users(session *run)
{
    const sparsum_recommend_options *options = run->arguments.options[0];
    int32_t unknown = 0;
    for (int32_t index = 0; index < options->user_count; index++)
        unknown += sparsum_ids_find(sparsum_model_ids(run->model, SPARSUM_ROWS), options->users[index]) < 0;
    if (unknown > 0)
        say(run,
            "note: the model doesn't know %d of the %d user%s asked for; such users get the most "
            "popular items, marked fallback",
            unknown, options->user_count, plural(options->user_count));
}

static void say_history(session *run)
{
    const sparsum_ids *users = sparsum_table_ids(run->table, SPARSUM_ROWS);
    int32_t known =
        sparsum_ids_count(users) - sparsum_model_count_unknown(run->model, run->table, SPARSUM_ROWS);
    session_say_unknown_ids(run, run->table, SPARSUM_COLUMNS, "item", "they are left out of the history");
    if (known > 0)
        say(run, "note: the model has %s of these user ids too; what it knows of them is not used",
            phrase_count(known).text);
}

/* `listed` is scratch. */
static sparsum_status apply_list(session *run, const char *path, bool wanted, bool *listed, bool *allowed)
{
    const sparsum_ids *items = sparsum_model_ids(run->model, SPARSUM_COLUMNS);
    int64_t unknown[2] = {0, 0};
    int64_t count = 0;
    sparsum_status status = sparsum_read_id_list(run->context, path, items, listed, unknown, &run->error);
    if (status != SPARSUM_OK)
        return status;
    for (int32_t item = 0; item < sparsum_ids_count(items); item++) {
        count += listed[item];
        allowed[item] &= listed[item] == wanted;
    }
    say(run, "read %s: %s of the model's items", path, phrase_count(count).text);
    if (unknown[0] > 0)
        say(run, "note: the model doesn't know the id on %s of its lines, first on line %s",
            phrase_count(unknown[0]).text, phrase_count(unknown[1]).text);
    return SPARSUM_OK;
}

static sparsum_status read_lists(session *run, bool **allowed)
{
    const arguments *given = &run->arguments;
    size_t items = (size_t)sparsum_model_get_summary(run->model)->columns;
    *allowed = malloc(2 * items * sizeof **allowed + 1);
    if (!*allowed)
        return memory_error(&run->error);
    memset(*allowed, true, items);
    return UNTIL_FAILURE(
        given->only ? apply_list(run, given->only, true, *allowed + items, *allowed) : SPARSUM_OK,
        given->exclude ? apply_list(run, given->exclude, false, *allowed + items, *allowed) : SPARSUM_OK);
}

static sparsum_status run_recommend(session *run)
{
    sparsum_recommend_options *options = run->arguments.options[0];
    arguments *given = &run->arguments;
    bool *allowed = NULL;
    sparsum_status status =
        UNTIL_FAILURE(session_load_model(run),
                      given->history ? session_read_table(run, given->history, &run->table) : SPARSUM_OK,
                      (given->only || given->exclude) ? read_lists(run, &allowed) : SPARSUM_OK);
    options->history = run->table;
    options->allowed = allowed;
    status =
        UNTIL_FAILURE(status, sparsum_recommend(run->context, run->model, options, &run->result, &run->error),
                      session_write_result(run));
    free(allowed);
    if (status == SPARSUM_OK)
        (run->table ? say_history : say_unknown_users)(run);
    return status;
}

extern const option_table recommend_options;

const command recommend_command = {
    .name = "recommend",
    .place = 120,
    .usage = "MODEL [-n N] [--user ID]... [--history DATA]",
    .operands = 1,
    .tables = {&recommend_options},
    .own_options = OWN_OPTIONS(
        {OPTION(history), OPTION_FILE, .value = "DATA", .before = "keep_seen",
         .help = "serve the users of this table, who are new to the model"},
        {OPTION(exclude), OPTION_FILE, .before = "keep_seen", .help = "never list these items: an id a line"},
        {OPTION(only), OPTION_FILE, .before = "keep_seen", .help = "list only these"}),
    .does = READS | MERGES | PRINTS | NAMES,
    .summary = "list each user's best unseen items",
    .description =
        "Prints  user rank item score source  for each user's best items, never one that the user has\n"
        "seen. The score is what the list is ranked by: for a model of ratings, a blend of the item's\n"
        "popularity and its predicted rating; for an implicit one, the prediction or the summed similarity.\n"
        "A user that the model doesn't know gets the most popular items, scored by their number of\n"
        "entries, and the source `fallback` in place of `model`. With --history, the users are those\n"
        "of that table, served from it alone with no refit; the options for reading apply to it.",
    .example = "  sparsum recommend films.sparsum --user ada --names films.csv\n"
               "  sparsum recommend shop.sparsum --history visitors.csv --exclude sold-out.txt\n"
               "  sparsum recommend films.sparsum -n 100 -o everyone.tsv",
    .run = run_recommend};
