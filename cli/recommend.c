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

static sparsum_status run_recommend(session *run)
{
    arguments *given = &run->arguments;
    given->recommend.users = given->ids.count > 0 ? given->ids.items : NULL;
    given->recommend.user_count = given->ids.count;
    sparsum_status status = session_load_model(run, given->operands[0]);
    if (status == SPARSUM_OK)
        status = sparsum_recommend(run->context, run->model, &given->recommend, &run->result, &run->error);
    if (status == SPARSUM_OK)
        status = session_write_result(run);
    if (status != SPARSUM_OK)
        return status;
    say_unknown_users(run);
    session_say_device(run);
    return SPARSUM_OK;
}

const command RECOMMEND_COMMAND = {
    .name = "recommend",
    .usage = "MODEL [-n N] [--user ID]...",
    .operands = 1,
    .option_sets = FOR_RECOMMEND | FOR_RUNNING | FOR_PRINTING | FOR_NAMING,
    .summary = "list each user's best unseen items",
    .description =
        "Prints  user rank item score source  for each user's best items, never one that the user has\n"
        "seen. A factor model's score is the prediction before it is clipped to the range of the values.\n"
        "A knn model's is a sum of similarities, and it lists only items that a neighbour speaks for.\n"
        "A user that the model doesn't know gets the most popular items, scored by their number of\n"
        "entries, and the source `fallback` in place of `model`.",
    .example = "  sparsum recommend films.sparsum --user ada --names films.csv\n"
               "  sparsum recommend films.sparsum -n 100 -o everyone.tsv",
    .run = run_recommend};
