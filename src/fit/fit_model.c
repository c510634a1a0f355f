#include "fit/fit_model.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "fit/blend.h"

enum { RULE, DROPS, ORIGIN, EFFORT, KEEP_SEEN, SPLIT, FITTED_ITEMS, LATER_RECORDS, STATE };
enum { SETTINGS = sizeof(settings) / sizeof(float) };

/* Those from VALUES on may be missing. */
enum { LIFTS, TREND, VALUES, COUNTS, TIMES, OFFSETS, ITEMS, WEIGHTS, VECTORS, INPUTS, STRENGTHS, ARRAYS };

static void list_arrays(const sparsum_model *model, fit_model *arrays, array_place places[ARRAYS])
{
    int64_t items = model->summary.columns;
    item_weights *weights = &arrays->weights;
    array_shape of_items = {ELEMENT_F32, items, VECTOR};
    array_shape of_pairs = {ELEMENT_F32, model->summary.entries, VECTOR};
    places[LIFTS] = (array_place){"lifts", of_items, &arrays->lifts};
    places[TREND] = (array_place){"trend", of_items, &arrays->trend};
    places[VALUES] = (array_place){"history_values", of_pairs, &arrays->events.pairs.values};
    places[COUNTS] = (array_place){"history_counts", of_pairs, &arrays->events.counts};
    places[TIMES] = (array_place){"history_times", of_pairs, &arrays->events.times};
    places[OFFSETS] =
        (array_place){"weight_offsets", {ELEMENT_I64, items + 1, VECTOR}, &weights->sparse.offsets};
    places[ITEMS] = (array_place){
        "weight_items", {ELEMENT_I32, weights->sparse.entries, VECTOR}, &weights->sparse.indices};
    places[WEIGHTS] =
        (array_place){"weights", {ELEMENT_F32, weights->sparse.entries, VECTOR}, &weights->sparse.values};
    places[VECTORS] = (array_place){"vectors", {ELEMENT_F32, items, weights->rank}, &weights->vectors};
    places[INPUTS] = (array_place){"inputs", {ELEMENT_F32, items, GROUPS}, &weights->inputs};
    places[STRENGTHS] = (array_place){"strengths", {ELEMENT_F32, weights->rank, VECTOR}, &weights->strengths};
}

static void list_common(const sparsum_model *model, float **numbers, int64_t **state, int32_t **degrees,
                        array_place places[3])
{
    places[0] = (array_place){"settings", {ELEMENT_F32, SETTINGS, VECTOR}, numbers};
    places[1] = (array_place){"state", {ELEMENT_I64, STATE, VECTOR}, state};
    places[2] = popularity_place(model, degrees);
}

/* A later return has to meet what was bought, and an item of 0 has to stay one. */
static bool needs_values(const sparsum_context *context, const fit_model *arrays)
{
    const csr *pairs = &arrays->events.pairs;
    return pairs->values && pairs->entries > 0 &&
           (settings_use_values(&arrays->chosen) || arrays->how.rule != SPARSUM_REPEATS_LAST ||
            csr_statistics(context, pairs).lowest <= 0);
}

static sparsum_status fill(const sparsum_context *context, sparsum_model *model, sparsum_ids *const ids[2],
                           const fit_model *arrays, const float *users)
{
    if (!context_ok(context))
        return context_status(context);
    fit_model kept = *arrays;
    kept.events.pairs.values = needs_values(context, arrays) ? kept.events.pairs.values : NULL;
    model_set_data(model, ids, &kept.events.pairs);
    array_place places[ARRAYS];
    list_arrays(model, &kept, places);
    for (int at = 0; at < (kept.weights.rank ? ARRAYS : VECTORS); at++) {
        named_array array = {places[at].name, places[at].shape, NULL, false};
        memcpy(&array.data, places[at].pointer, sizeof array.data);
        if (array.data && !array_is_finite(context, array.shape, array.data))
            return fail(context->error, SPARSUM_BAD_DATA,
                        "the model's %s do not fit float32; choose another " OPT(method), array.name);
        if (array.data)
            model_share_array(model, &array, context->error);
    }
    float *numbers = NULL;
    int64_t *state = NULL;
    list_common(model, &numbers, &state, &kept.column_degrees, places);
    if (model_add_arrays(model, places, 3, context->error) != SPARSUM_OK)
        return context_status(context);
    const int64_t own[STATE] = {kept.how.rule,     kept.how.drops,    (int64_t)double_bits(kept.how.origin),
                                kept.effort,       kept.keep_seen,    kept.weights.split,
                                kept.fitted_items, kept.later_records};
    memcpy(state, own, sizeof own);
    memcpy(numbers, &kept.chosen, sizeof kept.chosen);
    for (int32_t item = 0; item < model->summary.columns; item++)
        kept.column_degrees[item] = (int32_t)fmin(users[item], INT32_MAX);
    return SPARSUM_OK;
}

void fit_model_make(sparsum_context *context, sparsum_model *model, sparsum_ids *const ids[2],
                    const fit_model *given, bool refits)
{
    if (!context_ok(context))
        return;
    fit_model arrays = *given;
    const csr *pairs = &arrays.events.pairs;
    item_terms terms = {.context = context, .events = &arrays.events};
    terms_update(&terms, &arrays.chosen);
    if (refits) {
        arrays.weights =
            blend_fit(&terms, sizes_for(context, arrays.effort,
                                        (table_shape){pairs->rows, pairs->columns, pairs->entries}, 1));
        arrays.fitted_items = pairs->columns;
        arrays.later_records = 0;
    } else {
        int32_t items = given->weights.sparse.rows;
        arrays.weights = weights_widened(context, &given->weights, items, pairs->columns - items);
    }
    arrays.lifts = terms.lifts;
    arrays.trend = terms.trend;
    fill(context, model, ids, &arrays, terms.users);
    weights_release(&arrays.weights);
    terms_release(&terms);
}

static bool are_settings(const settings *chosen)
{
    bool good = chosen->median > 0 && chosen->vectors >= 0 && chosen->vectors <= 1 && chosen->penalty > 0;
    for (int which = 0; which < WEIGHTED; which++)
        good &= chosen->units[which] > 0;
    return good;
}

static bool are_weights(const item_weights *weights, int32_t items)
{
    const csr *sparse = &weights->sparse;
    bool good =
        !sparse->offsets == !sparse->indices && !sparse->offsets == !sparse->values &&
        sparse->entries <= INT32_MAX &&
        (!sparse->offsets || (sparse->offsets[0] == 0 && sparse->offsets[items] == sparse->entries)) &&
        (weights->rank == 0 || (weights->inputs && weights->strengths));
    uint64_t signs = 0; /* of the offsets and of the rows' lengths */
    for (int32_t item = 0; sparse->offsets && item < items; item++)
        signs |= (uint64_t)sparse->offsets[item] |
                 ((uint64_t)sparse->offsets[item + 1] - (uint64_t)sparse->offsets[item]);
    return good && signs >> 63 == 0;
}

sparsum_status fit_model_find(const sparsum_model *model, fit_model *arrays, sparsum_error *error)
{
    *arrays = (fit_model){.events.pairs = model->history};
    if (strcmp(model->summary.kind, FIT_KIND) != 0)
        return fail_at(error, model->name, 0,
                       "this needs a model that `fit` made, and this one is of the kind %s",
                       phrase_quoted(text_of(model->summary.kind)).text);
    int32_t items = model->summary.columns;
    const named_array *sparse = model_find_array(model, "weights");
    const named_array *vectors = model_find_array(model, "vectors");
    item_weights *weights = &arrays->weights;
    weights->sparse = (csr){.rows = items, .columns = items, .entries = sparse ? sparse->shape.length : 0};
    weights->rank = vectors ? (int32_t)larger(smaller(vectors->shape.width, SPARSUM_MAX_RANK), 1) : 0;
    float *numbers = NULL;
    int64_t *state = NULL;
    array_place places[ARRAYS];
    list_common(model, &numbers, &state, &arrays->column_degrees, places);
    model_require_arrays(model, places, 3, error);
    list_arrays(model, arrays, places);
    for (int at = 0; at < ARRAYS; at++)
        if (at < VALUES || model_find_array(model, places[at].name))
            model_require_arrays(model, places + at, 1, error);
    if (error->status != SPARSUM_OK)
        return error->status;
    memcpy(&arrays->chosen, numbers, sizeof arrays->chosen);
    memcpy(&arrays->how.origin, state + ORIGIN, sizeof arrays->how.origin);
    if (items == 0 || !are_settings(&arrays->chosen) || !are_weights(weights, items) ||
        !isfinite(arrays->how.origin) || state[RULE] < SPARSUM_REPEATS_LAST ||
        state[RULE] > SPARSUM_REPEATS_MAX || (uint64_t)state[EFFORT] > SPARSUM_EFFORT_BEST ||
        (uint64_t)state[SPLIT] > (uint64_t)weights->rank || (uint64_t)state[FITTED_ITEMS] > (uint64_t)items ||
        (uint64_t)state[LATER_RECORDS] > INT32_MAX)
        return fail_at(error, model->name, 0,
                       "the model is damaged: its settings or weights are impossible; fit it again");
    arrays->how =
        (merging){(sparsum_repeats)state[RULE], state[DROPS], arrays->events.times, arrays->how.origin};
    arrays->effort = (sparsum_effort)state[EFFORT];
    arrays->keep_seen = state[KEEP_SEEN];
    weights->split = (int32_t)state[SPLIT];
    arrays->fitted_items = (int32_t)state[FITTED_ITEMS];
    arrays->later_records = state[LATER_RECORDS];
    return SPARSUM_OK;
}
