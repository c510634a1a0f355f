#include <stdlib.h>
#include <string.h>

#include "session.h"

static void say_unknown_users(session *run)
{
    const text_list *users = &run->arguments.ids;
    int32_t unknown = 0;
    for (int32_t index = 0; index < users->count; index++)
        unknown += sparsum_ids_find(sparsum_model_ids(run->model, SPARSUM_ROWS), users->items[index]) < 0;
    if (unknown > 0)
        console_say(&run->console,
                    "note: the model doesn't know %d of the %d user%s asked for; such users get the most "
                    "popular items, marked fallback",
                    unknown, users->count, plural(users->count));
}

static void say_history(session *run)
{
    const sparsum_ids *users = sparsum_table_ids(run->table, SPARSUM_ROWS);
    int32_t known =
        sparsum_ids_count(users) - sparsum_model_count_unknown(run->model, run->table, SPARSUM_ROWS);
    session_say_unknown_ids(run, run->table, SPARSUM_COLUMNS, "item", "they are left out of the history");
    if (known > 0)
        console_say(&run->console,
                    "note: the model has %s of these user ids too; what it knows of them is not used",
                    grouped_digits(known).text);
}

/* `listed` is scratch. */
static sparsum_status apply_list(session *run, const char *path, bool wanted, bool *listed, bool *allowed)
{
    const sparsum_ids *items = sparsum_model_ids(run->model, SPARSUM_COLUMNS);
    int64_t unknown[2] = {0, 0};
    int64_t count = 0;
    sparsum_status status = sparsum_read_id_list(run->context, path, items, listed, unknown, &run->error);
    for (int32_t item = 0; item < sparsum_ids_count(items) && status == SPARSUM_OK; item++) {
        count += listed[item];
        allowed[item] &= listed[item] == wanted;
    }
    if (status == SPARSUM_OK)
        console_say(&run->console, "read %s: %s of the model's items", path, grouped_digits(count).text);
    if (status == SPARSUM_OK && unknown[0] > 0)
        console_say(&run->console, "note: the model doesn't know the id on %s of its lines, first on line %s",
                    grouped_digits(unknown[0]).text, grouped_digits(unknown[1]).text);
    return status;
}

static sparsum_status read_lists(session *run, bool **allowed)
{
    const arguments *given = &run->arguments;
    size_t items = (size_t)sparsum_model_get_summary(run->model)->columns;
    *allowed = malloc(2 * items * sizeof **allowed + 1);
    if (!*allowed)
        return memory_error(&run->error);
    memset(*allowed, true, items);
    sparsum_status status =
        given->only ? apply_list(run, given->only, true, *allowed + items, *allowed) : SPARSUM_OK;
    return status == SPARSUM_OK && given->exclude
               ? apply_list(run, given->exclude, false, *allowed + items, *allowed)
               : status;
}

static sparsum_status run_recommend(session *run)
{
    arguments *given = &run->arguments;
    bool *allowed = NULL;
    sparsum_status status = session_load_model(run, given->operands[0]);
    if (status == SPARSUM_OK && given->history)
        status = session_read_table(run, given->history, &given->reading, &run->table);
    if (status == SPARSUM_OK && (given->only || given->exclude))
        status = read_lists(run, &allowed);
    given->recommend.users = given->ids.count > 0 ? given->ids.items : NULL;
    given->recommend.user_count = given->ids.count;
    given->recommend.history = run->table;
    given->recommend.allowed = allowed;
    if (status == SPARSUM_OK)
        status = sparsum_recommend(run->context, run->model, &given->recommend, &run->result, &run->error);
    free(allowed);
    if (status == SPARSUM_OK)
        status = session_write_result(run);
    if (status != SPARSUM_OK)
        return status;
    (run->table ? say_history : say_unknown_users)(run);
    session_say_device(run);
    return SPARSUM_OK;
}

const command RECOMMEND_COMMAND = {
    .name = "recommend",
    .usage = "MODEL [-n N] [--user ID]... [--history DATA]",
    .operands = 1,
    .option_sets = FOR_RECOMMEND | FOR_READING | FOR_REPEATS | FOR_RUNNING | FOR_PRINTING | FOR_NAMING,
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
