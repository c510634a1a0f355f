#include <stdlib.h>
#include <string.h>

#include "allowed.h"
#include "base/text.h"

static int32_t count_unknown(const session *run, sparsum_axis axis, const sparsum_text *ids, int32_t count)
{
    int32_t unknown = 0;
    for (int32_t index = 0; index < count; index++)
        unknown += sparsum_ids_find(sparsum_model_ids(run->model, axis), ids[index]) < 0;
    return unknown;
}

static void say_unknown_users(session *run)
{
    const sparsum_recommend_options *options = run->arguments.options[0];
    int32_t unknown = count_unknown(run, SPARSUM_ROWS, options->users, options->user_count);
    if (unknown > 0)
        say(run,
            "note: the model doesn't know %d of the %d user%s asked for; such users get the most "
            "popular items, marked fallback",
            unknown, options->user_count, plural(options->user_count));
}

static void say_unknown_items(session *run)
{
    const sparsum_recommend_options *options = run->arguments.options[0];
    int32_t unknown = count_unknown(run, SPARSUM_COLUMNS, options->items, options->item_count);
    if (unknown > 0)
        say(run, "note: the model doesn't know %d of the basket's %d item%s; they are left out", unknown,
            options->item_count, plural(options->item_count));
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

/* A value of --items is cut at its commas, unless the model knows it as a whole. Free the list in any case.
 */
static sparsum_status split_items(session *run, sparsum_recommend_options *options, sparsum_text **list)
{
    size_t room = 1;
    for (int32_t at = 0; at < options->item_count; at++)
        room += options->items[at].length;
    sparsum_text *item = *list = calloc(room, sizeof **list);
    if (!item)
        return memory_error(&run->error);
    for (const sparsum_text *value = options->items; value < options->items + options->item_count; value++) {
        bool whole = sparsum_ids_find(sparsum_model_ids(run->model, SPARSUM_COLUMNS), *value) >= 0;
        for (size_t at = 0, length; at < value->length; at += length + 1) {
            length = whole ? value->length : strcspn(value->data + at, ",");
            *item = text_trimmed((sparsum_text){value->data + at, length});
            item += item->length > 0;
        }
    }
    options->items = *list;
    options->item_count = (int32_t)(item - *list);
    return options->item_count
               ? SPARSUM_OK
               : usage_error(&run->error, "--items takes ids with commas between them, such as A,B");
}

static sparsum_status run_recommend(session *run)
{
    sparsum_recommend_options *options = run->arguments.options[0];
    arguments *given = &run->arguments;
    bool *allowed = NULL;
    sparsum_text *items = NULL;
    given->reading.starts_gpu = true;
    sparsum_status status =
        UNTIL_FAILURE(session_load_model(run),
                      given->history ? session_read_table(run, given->history, &run->table) : SPARSUM_OK,
                      read_allowed(run, sparsum_model_ids(run->model, SPARSUM_COLUMNS), &allowed),
                      options->items ? split_items(run, options, &items) : SPARSUM_OK);
    options->history = run->table;
    options->allowed = allowed;
    status =
        UNTIL_FAILURE(status, sparsum_recommend(run->context, run->model, options, &run->result, &run->error),
                      session_write_result(run));
    free(allowed);
    if (status == SPARSUM_OK)
        (run->table ? say_history : items ? say_unknown_items : say_unknown_users)(run);
    free(items);
    return status;
}

extern const option_table recommend_options;

const command recommend_command = {
    .name = "recommend",
    .place = 110,
    .usage = "MODEL [-n N] [--user ID]... [--history DATA] [--items ID[,ID]...] [--explain]",
    .operands = 1,
    .tables = {&recommend_options},
    .own_options = OWN_OPTIONS({OPTION(history), OPTION_FILE, .value = "DATA", .before = "items",
                                .help = "serve the users of this table, who are new to the model"},
                               ALLOWED_OPTIONS("keep_seen", " items")),
    .does = READS | MERGES | PRINTS | NAMES,
    .summary = "list each user's best unseen items",
    .description =
        "Prints  user rank item score source  for each user's best items, without those that the user has\n"
        "seen, unless the model was fitted with --keep-seen. The score is what the list is ranked by. A "
        "user\n"
        "that the model doesn't know gets the most popular items, or from `fit` the trending ones, with the\n"
        "source `fallback` in place of `model`. With --history, the users are those of that table, served\n"
        "from it alone with no refit; the options for reading apply to it.",
    .example = "  sparsum recommend films.sparsum --user ada --names films.csv --explain\n"
               "  sparsum recommend shop.sparsum --items tea,scones --exclude sold-out.txt\n"
               "  sparsum recommend films.sparsum -n 100 -o everyone.tsv",
    .run = run_recommend};
