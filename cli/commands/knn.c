#include <string.h>

#include "session.h"

static void say_fit(session *run)
{
    const sparsum_model *model = run->model;
    const char *variant = sparsum_model_property(model, "variant");
    const char *vectors = strcmp(sparsum_model_property(model, "of"), "rows") == 0 ? "user" : "item";
    session_say_repeats(run, strcmp(variant, "implicit") == 0 ? SPARSUM_REPEATS_SUM : SPARSUM_REPEATS_LAST);
    if (strcmp(variant, "classic") == 0)
        say(run, "fitted the classic formula, which finds each %s's %s neighbours when it is used", vectors,
            sparsum_model_property(model, "k"));
    else if (strcmp(sparsum_model_property(model, "stored_neighbors"), "0") == 0)
        say(run, "note: no similarity is above 0, so the model has no neighbours to recommend from; "
                 "if the values are all alike, use --implicit, without --center");
    else
        say(run, "found up to %s neighbours for each %s in %s data: %s, shrink %s, weighting %s",
            sparsum_model_property(model, "k"), vectors, strcmp(variant, "ratings") == 0 ? "rating" : variant,
            sparsum_model_property(model, "metric"), sparsum_model_property(model, "shrink"),
            sparsum_model_property(model, "weighting"));
}

static sparsum_status run_knn(session *run)
{
    sparsum_knn_options *options = run->arguments.options[0];
    run->arguments.reading.single_use = true;
    sparsum_status status =
        UNTIL_FAILURE(session_require_output(run), session_read_data(run),
                      sparsum_knn(run->context, run->table, options, &run->model, &run->error));
    if (status != SPARSUM_OK)
        return status;
    say_fit(run);
    return session_save_model(run);
}

extern const option_table knn_options;

const command knn_command = {
    .name = "knn",
    .place = 150,
    .usage = "DATA -o MODEL [--of rows|columns] [-k N] [--implicit] [--classic]",
    .operands = 1,
    .tables = {&knn_options},
    .own_options = OWN_OPTIONS(MODEL_OUTPUT("of", " (required)")),
    .does = READS_CELLS | STARTS_GPU,
    .summary = "fit a recommender from similar items or users",
    .description =
        "Fits a neighbourhood recommender, for predict, recommend and evaluate. Ratings are compared by\n"
        "what is left after user and item biases. With --implicit or a --weighting, or without a value\n"
        "column, repeats add up, and every value counts as 1 unless --weighting says otherwise.",
    .example = "  sparsum knn ratings.csv -o films.sparsum\n"
               "  sparsum knn purchases.csv --implicit --of users -k 50 -o shop.sparsum",
    .run = run_knn};
