/* sparsum_fit: set a part aside, tune on it, and fit what was chosen to everything. */
#include "fit/fit.h"

#include <stdio.h>

#include "dist/communicator.h"
#include "fit/fit_model.h"
#include "fit/summary.h"
#include "recommend/split.h"
#include "table/outliers.h"
#include "table/view.h"

enum { ALL_METHODS = (1 << BUY_AGAIN) - 1, MOST_PAIRS = 2000000000 };

#define OPTIONS_TYPE sparsum_fit_options
DEFINE_OPTIONS(fit,
               {OPTION_NAMED("method", methods),
                WORDS({"linear", SPARSUM_FIT_LINEAR}, {"filter", SPARSUM_FIT_FILTER},
                      {"als", SPARSUM_FIT_ALS}, {"knn", SPARSUM_FIT_KNN}, {"trending", SPARSUM_FIT_TRENDING},
                      {"popularity", SPARSUM_FIT_POPULARITY}),
                .several = true, .unsaved = true, .help = "choose only among these; may be repeated"},
               {OPTION(by), WORDS({"random", SPARSUM_BY_RANDOM}, {"time", SPARSUM_BY_TIME}),
                .help = "which records to set aside (default time, where there are times)"},
               {OPTION(effort),
                WORDS({"fast", SPARSUM_EFFORT_FAST}, {"default", SPARSUM_EFFORT_DEFAULT},
                      {"best", SPARSUM_EFFORT_BEST}),
                .help = "fast takes about a third of the time, and best several times as long"},
               {OPTION(count), INTEGER_FROM(1), 10, .letter = 'n', .keyword = "n",
                .help = "the length of the lists to tune for (default 10)"},
               {OPTION(keep_seen), OPTION_FLAG,
                .help = "tune for, and serve, lists in which a user's items can come again"})

sparsum_status fit_check_table(sparsum_context *context, sparsum_table *table, int64_t earlier_pairs)
{
    if (table->records.count + earlier_pairs > MOST_PAIRS)
        return fail_at(context->error, table->name, 0, "a model takes at most %s records; use the later ones",
                       phrase_count(MOST_PAIRS).text);
    if (table_require_records(table, context->error) != SPARSUM_OK || table->repeats != SPARSUM_REPEATS_ERROR)
        return context_status(context);
    const csr *view; /* whose making names a repeat */
    if (table->single_use)
        table->single_use = false; /* its records are still needed */
    return table_view(context, table, SPARSUM_REPEATS_ERROR, &view);
}

static sparsum_status check_options(const sparsum_table *table, sparsum_fit_options *options,
                                    sparsum_error *error)
{
    if (table->summary.records == 0)
        return fail_at(error, table->name, 0, "there are no entries to fit");
    if (!table->summary.has_times &&
        (options->by == SPARSUM_BY_TIME || options->methods == SPARSUM_FIT_TRENDING))
        return fail_at(error, table->name, 0,
                       "%s needs times, and there are none; name their field with " OPT(columns),
                           options->by == SPARSUM_BY_TIME ? OPT_IS(by, "time") : OPT_IS(method, "trending"));
    if (!options->methods)
        options->methods =
            ALL_METHODS & ~(options->effort == SPARSUM_EFFORT_FAST ? SPARSUM_FIT_ALS | SPARSUM_FIT_KNN : 0);
    return error->status;
}

static table_shape shape_of(const history *events)
{
    return (table_shape){events->pairs.rows, events->pairs.columns, events->pairs.entries};
}

static void require_positive(const sparsum_context *context, const sparsum_table *table,
                             const history *events)
{
    if (context_ok(context) && !history_has_positive(events))
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "no value is above 0, so there are no entries to fit");
}

static settings choose_settings(sparsum_context *context, const sparsum_table *table, const merging *how,
                                sparsum_fit_options *options, sparsum_model *model)
{
    table_shape shape = {table->summary.rows, table->summary.columns, table->summary.records};
    int32_t count = (int32_t)smaller(options->count, shape.items);
    validation aside;
    fit_sizes sizes = sizes_for(context, options->effort, shape, count);
    validation_open(context,
                    &(holdout_request){table, *how, options->by, options->keep_seen, sizes.tuning_records},
                    count, sizes.judged_users, &aside);
    require_positive(context, table, &aside.train);
    tuning tuned = {0};
    if (context_ok(context))
        tuned =
            tune(context,
                 &(tuning_request){&aside, sizes_for(context, options->effort, shape_of(&aside.train), count),
                                   (unsigned)options->methods, options->effort});
    if (context_ok(context)) {
        summary_report(&tuned, &aside, options);
        summary_record(&tuned, &aside, model, context->error);
    }
    options->by = aside.kind == LATEST ? SPARSUM_BY_TIME : SPARSUM_BY_RANDOM;
    validation_release(&aside);
    return tuned.chosen;
}

static void fit_all(sparsum_context *context, sparsum_table *table, fit_model *arrays, sparsum_model *model)
{
    int64_t pairs = 0;
    /* An update needs them to tell which rating is the latest. */
    arrays->how.times &= settings_use_times(&arrays->chosen) ||
                         (arrays->how.rule == SPARSUM_REPEATS_LAST && settings_use_history(&arrays->chosen));
    arrays->events = history_build(
        context,
        &(event_source){.table = table, .rows = table->summary.rows, .columns = table->summary.columns},
        &arrays->how, &pairs);
    if (context_ok(context)) {
        table_note_entries(table, pairs);
        require_positive(context, table, &arrays->events);
        fit_model_make(context, model, table->ids, arrays, true);
    }
    history_release(&arrays->events);
}

static void make_model(sparsum_context *context, sparsum_table *table, const sparsum_fit_options *given,
                       sparsum_model **model)
{
    sparsum_fit_options options;
    table_shape shape = {table->summary.rows, table->summary.columns, table->summary.records};
    if (UNTIL_FAILURE(options_take(&fit_options, given, &options, context->error),
                      check_options(table, &options, context->error), fit_check_table(context, table, 0),
                      sizes_choose_device(context, options.effort, shape, options.count),
                      model_new("the model", FIT_KIND, model, context->error)) != SPARSUM_OK)
        return;
    fit_model arrays = {.how = merging_for(table), .effort = options.effort, .keep_seen = options.keep_seen};
    arrays.chosen = choose_settings(context, table, &arrays.how, &options, *model);
    fit_all(context, table, &arrays, *model);
    if (table->summary.skipped > 0)
        model_add_property(*model, "read", "with some records skipped", context->error);
    char seed[DIGITS_ROOM];
    snprintf(seed, sizeof seed, "%llu", (unsigned long long)context->seed);
    model_record_options(*model, &fit_options, &options, (const property[]){{"seed", seed}, {0}},
                         context->error);
}

sparsum_status fit_table(sparsum_context *context, sparsum_table *table, const sparsum_fit_options *given,
                         sparsum_model **model)
{
    comm_begin(context);
    make_model(context, table, given, model);
    return model_finish(comm_end(context), model);
}

/* What would give a model that is useless, and looks well. */
static sparsum_status check_plausible(const sparsum_context *context, const sparsum_table *table)
{
    const table_preview *top = &table->preview;
    if (top->seems_transposed && !top->transposed && !context->exact_ids)
        return fail_at(context->error, table->name, 0,
                       "by their name, the columns are users, who would be recommended to the rows; say " OPT(transpose) ", or " OPT(exact_ids) " if that is meant");
    return table_refuse_far_times(context, table);
}

sparsum_status sparsum_fit(sparsum_context *context, sparsum_table *table, const sparsum_fit_options *options,
                           sparsum_model **model, sparsum_error *error)
{
    if (!context || !table || !model)
        return fail_null(error);
    *model = NULL;
    call own = call_begin(context, PHASE_COMPUTE, error);
    if (table->weighting > SPARSUM_WEIGHTING_NONE)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "fit tunes what the values count for; drop " OPT(weighting));
    else if (check_plausible(context, table) == SPARSUM_OK)
        fit_table(context, table, options, model);
    return call_end(own);
}
