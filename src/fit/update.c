/* sparsum_update: a model with further events, and the settings that it has. */
#include <math.h>

#include "base/memory.h"
#include "dist/placement.h"
#include "fit/fit.h"
#include "fit/fit_model.h"
#include "fit/recency.h"
#include "fit/sizes.h"
#include "runtime/arena.h"
#include "table/matching.h"
#include "table/outliers.h"
#include "table/view.h"

DEFINE_NO_OPTIONS(update)

/* Item weights hardly change with a few more events. They are fitted again once those are this share of the
 * pairs, or once an item that has none is as popular as the median item and has some users. */
static const double STALE_SHARE = 0.03;
/* New times are taken for another unit if they lie this many spans away, or far before the first, and are
 * this many times as large or small. */
static const double FAR_SPANS = 10;
static const double OTHER_UNIT = 30;

enum { SOME_USERS = 5, THREAD_RECORDS = 1 << 16 };

/* The known ids and then the new ones. `numbers` gets each given one's among them. */
static sparsum_ids *extend_ids(const sparsum_ids *known, const sparsum_ids *given, int32_t *numbers,
                               sparsum_error *error)
{
    bool any_new = false;
    ids_translate(given, NULL, given->count, known, numbers, 1);
    for (int32_t at = 0; at < given->count; at++)
        any_new |= numbers[at] < 0;
    if (!any_new)
        return ids_share(known);
    sparsum_ids *all = NULL;
    sparsum_id_buffer buffer;
    bool ranges = !known->offsets && !given->offsets;
    if (ranges ? ids_new_range(known->first_number, given->count, &all, error) : ids_new(&all, error))
        return all;
    for (int32_t at = 0, number; !ranges && at < known->count; at++)
        ids_add(all, sparsum_ids_get(known, at, &buffer), &number, error);
    for (int32_t at = 0; at < given->count; at++)
        if (ranges)
            numbers[at] = at;
        else if (numbers[at] < 0)
            ids_add(all, sparsum_ids_get(given, at, &buffer), numbers + at, error);
    ids_take_type(all, known, given);
    return all;
}

static history add_events(sparsum_context *context, const sparsum_model *model, const fit_model *old,
                          const sparsum_table *table, sparsum_ids *ids[2])
{
    const records *all = &table->records;
    arena scratch = arena_in(context, ON_HOST);
    int32_t *numbers[2];
    for (int axis = 0; axis < 2; axis++) {
        numbers[axis] = arena_take(&scratch, table->ids[axis]->count, sizeof(int32_t));
        ids[axis] = numbers[axis]
                        ? extend_ids(model->ids[axis], table->ids[axis], numbers[axis], context->error)
                        : NULL;
    }
    int32_t *users = arena_take(&scratch, all->count, sizeof *users);
    history events = {0};
    if (users && numbers[SPARSUM_ROWS] && numbers[SPARSUM_COLUMNS]) {
        PARALLEL_FOR(context_threads(context, all->count, THREAD_RECORDS))
        for (int64_t at = 0; at < all->count; at++)
            users[at] = numbers[SPARSUM_ROWS][all->numbers[SPARSUM_ROWS][at]];
        events = history_build(context,
                               &(event_source){table, ids[SPARSUM_ROWS]->count, ids[SPARSUM_COLUMNS]->count,
                                               users, numbers[SPARSUM_COLUMNS], &old->events,
                                               history_period(context, &old->events).now},
                               &old->how, NULL);
    }
    arena_release(&scratch);
    return events;
}

static bool has_popular_newcomer(const sparsum_context *context, const fit_model *arrays)
{
    float *users = item_trend(context, &arrays->events, 0);
    float most = 0;
    int64_t above = 0;
    for (int32_t item = arrays->fitted_items; users && item < arrays->events.pairs.columns; item++)
        most = fmaxf(most, users[item]);
    for (int32_t item = 0; users && item < arrays->fitted_items; item++)
        above += users[item] > most;
    memory_free(users);
    return most >= SOME_USERS && 2 * above <= arrays->fitted_items;
}

/* Times in another unit would make all other events look long past, or the new ones. */
static sparsum_status check_times(const sparsum_context *context, const fit_model *arrays,
                                  const sparsum_table *table)
{
    if (!table->summary.has_times && settings_use_times(&arrays->chosen))
        return fail_at(
            context->error, table->name, 0,
            "the model weighs events by their times, and these have none; name their field with " OPT(columns));
    if (table_refuse_far_times(context, table) != SPARSUM_OK)
        return context_status(context);
    period known = history_period(context, &arrays->events);
    double now = arrays->how.origin + known.now;
    double given = merging_for(table).origin;
    if (table->summary.has_times &&
        (fabs(given - now) > FAR_SPANS * known.span || OTHER_UNIT * fabs(given) < now - known.span) &&
        fmax(fabs(given), fabs(now)) > OTHER_UNIT * fmin(fabs(given), fabs(now)))
        return fail_at(context->error, table->name, 0,
                       "its times are near %.6g and the model's near %.6g, so they seem to be in another "
                       "unit; convert them, or fit again",
                       given, now);
    return context_status(context);
}

static sparsum_status check_inputs(sparsum_context *context, const sparsum_model *model,
                                   const fit_model *arrays, sparsum_table *table)
{
    if (model->summary.rows == 0)
        return fail_at(context->error, model->name, 0,
                       "the model has forgotten its users, whose events an update adds to; fit it again");
    if (table->weighting > SPARSUM_WEIGHTING_NONE)
        return fail(context->error, SPARSUM_BAD_ARGUMENT,
                    "new events are weighted as the model's were; drop " OPT(weighting));
    UNTIL_FAILURE(fit_check_table(context, table, model->summary.entries),
                  table_check_ids(context, table, TABLE_OF_PAIRS, model->ids));
    return arrays->events.times && table->summary.records > 0 ? check_times(context, arrays, table)
                                                              : context_status(context);
}

static void update(sparsum_context *context, const sparsum_model *model, const fit_model *old,
                   const sparsum_table *table, sparsum_model *made)
{
    sparsum_ids *ids[2] = {NULL, NULL};
    fit_model arrays = *old;
    arrays.events = add_events(context, model, old, table, ids);
    const csr *pairs = &arrays.events.pairs;
    if (context_ok(context) && !history_has_positive(&arrays.events))
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "these returns leave the model with no entries");
    arrays.later_records += table->records.count;
    bool refits = context_ok(context) && settings_use_weights(&arrays.chosen) &&
                  ((double)arrays.later_records > STALE_SHARE * (double)pairs->entries ||
                   has_popular_newcomer(context, &arrays));
    if (refits)
        sizes_choose_device(context, arrays.effort,
                            (table_shape){pairs->rows, pairs->columns, pairs->entries}, 1);
    else
        device_choose_cpu(context);
    for (int32_t at = 0; at < model->property_count; at++)
        if (strcmp(model->properties[at].name, "weights") != 0)
            model_add_property(made, model->properties[at].name, model->properties[at].value, context->error);
    if (settings_use_weights(&arrays.chosen))
        model_add_property(made, "weights", refits ? "refitted" : "kept", context->error);
    fit_model_make(context, made, ids, &arrays, refits || !settings_use_weights(&arrays.chosen));
    history_release(&arrays.events);
    ids_free(ids[SPARSUM_ROWS]);
    ids_free(ids[SPARSUM_COLUMNS]);
}

sparsum_status sparsum_update(sparsum_context *context, const sparsum_model *model, sparsum_table *table,
                              const sparsum_update_options *options, sparsum_model **updated,
                              sparsum_error *error)
{
    if (!context || !model || !table || !updated)
        return fail_null(error);
    *updated = NULL;
    call own = call_begin(context, PHASE_COMPUTE, error);
    sparsum_update_options chosen;
    fit_model arrays;
    if (UNTIL_FAILURE(options_take(&update_options, options, &chosen, context->error),
                      fit_model_find(model, &arrays, context->error),
                      check_inputs(context, model, &arrays, table),
                      model_new(model->name, FIT_KIND, updated, context->error)) == SPARSUM_OK)
        update(context, model, &arrays, table, *updated);
    return model_finish(call_end(own), updated);
}
