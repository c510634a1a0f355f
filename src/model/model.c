#include "model/model.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "dist/placement.h"
#include "runtime/listing.h"

sparsum_status model_new(const char *name, const char *kind, sparsum_model **model, sparsum_error *error)
{
    *model = memory_new(1, sizeof **model, error);
    if (!*model)
        return error->status;
    (*model)->name = memory_copy_string(name, error);
    (*model)->summary.kind = memory_copy_string(kind, error);
    return error->status;
}

void model_set_data(sparsum_model *model, sparsum_ids *const ids[2], const csr *history)
{
    for (int axis = 0; axis < 2; axis++)
        model->ids[axis] = ids_share(ids[axis]);
    model->history = *history;
    model->history.offsets = memory_share(history->offsets);
    model->history.indices = memory_share(history->indices);
    model->history.values = NULL;
    model->summary.rows = history->rows;
    model->summary.columns = history->columns;
    model->summary.entries = csr_all_entries(history);
}

sparsum_status model_add_property(sparsum_model *model, const char *name, const char *value,
                                  sparsum_error *error)
{
    if (memory_reserve(&model->properties, model->property_count + 1, sizeof(property), error) == SPARSUM_OK)
        model->properties[model->property_count++] =
            (property){memory_copy_string(name, error), memory_copy_string(value, error)};
    return error->status;
}

sparsum_status model_add_number(sparsum_model *model, const char *name, float value, sparsum_error *error)
{
    char digits[DIGITS_ROOM];
    *digits_of_float(digits, value) = '\0';
    return model_add_property(model, name, digits, error);
}

sparsum_status model_record_options(sparsum_model *model, const option_table *table, const void *options,
                                    const property *listed, sparsum_error *error)
{
    char digits[DIGITS_ROOM];
    for (; listed->name; listed++) {
        const option_entry *entry = table->entries;
        while (!listed->value && strcmp(entry->name, listed->name) != 0)
            entry++;
        model_add_property(model, listed->name,
                           listed->value ? listed->value : option_text(entry, options, digits), error);
    }
    for (const option_entry *entry = table->entries; entry->name && error->status == SPARSUM_OK; entry++)
        if (!entry->unsaved && !sparsum_model_property(model, entry->name))
            model_add_property(model, entry->name, option_text(entry, options, digits), error);
    return error->status;
}

sparsum_status model_finish(sparsum_status status, sparsum_model **model)
{
    if (status != SPARSUM_OK) {
        sparsum_model_free(*model);
        *model = NULL;
    }
    return status;
}

/* Takes over one share of `data`, also on failure. */
static sparsum_status adopt_array(sparsum_model *model, const char *name, array_shape shape, const void *data,
                                  sparsum_error *error)
{
    memory_reserve(&model->arrays, model->array_count + 1, sizeof(named_array), error);
    char *own_name = memory_copy_string(name, error);
    if (own_name)
        model->arrays[model->array_count++] = (named_array){own_name, shape, data, false};
    else
        memory_free(data);
    return error->status;
}

sparsum_status model_add_array(sparsum_model *model, const char *name, array_shape shape, void *data,
                               sparsum_error *error)
{
    void *zeros = memory_new(shape_bytes(shape) + ID_SLACK, 1, error);
    memcpy(data, &zeros, sizeof zeros);
    return adopt_array(model, name, shape, zeros, error);
}

sparsum_status model_share_array(sparsum_model *model, const named_array *array, sparsum_error *error)
{
    return adopt_array(model, array->name, array->shape, memory_share(array->data), error);
}

sparsum_status model_add_arrays(sparsum_model *model, const array_place *places, int count,
                                sparsum_error *error)
{
    for (const array_place *place = places; place < places + count; place++)
        model_add_array(model, place->name, place->shape, place->pointer, error);
    return error->status;
}

sparsum_status model_require_arrays(const sparsum_model *model, const array_place *places, int count,
                                    sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    for (const array_place *place = places; place < places + count && status == SPARSUM_OK; place++)
        status = model_require_array(model, place->name, place->shape, place->pointer, error);
    return status;
}

static const char SYMBOLS[] = "column_names";

sparsum_status model_keep_symbols(sparsum_model *model, sparsum_error *error)
{
    const sparsum_ids *ids = model->ids[SPARSUM_COLUMNS];
    named_array array = {SYMBOLS, {ELEMENT_U8, ids->symbol_bytes, VECTOR}, ids->symbols, false};
    return ids->symbol_bytes > 0 ? model_share_array(model, &array, error) : error->status;
}

void model_restore_symbols(sparsum_model *model)
{
    const named_array *array = model_find_array(model, SYMBOLS);
    model->ids[SPARSUM_COLUMNS]->symbols = array ? memory_share(array->data) : NULL;
    model->ids[SPARSUM_COLUMNS]->symbol_bytes = array ? shape_bytes(array->shape) : 0;
}

static const char RATINGS[] = "ratings";

sparsum_status model_keep_ratings(sparsum_model *model, const float *values, sparsum_error *error)
{
    return adopt_array(model, RATINGS, (array_shape){ELEMENT_F32, model->summary.entries, VECTOR},
                       memory_share(values), error);
}

csr model_ratings(const sparsum_model *model)
{
    csr ratings = model->history;
    model_require_array(model, RATINGS, (array_shape){ELEMENT_F32, ratings.entries, VECTOR}, &ratings.values,
                        NULL);
    return ratings;
}

const named_array *model_find_array(const sparsum_model *model, const char *name)
{
    for (int32_t index = 0; index < model->array_count; index++)
        if (strcmp(model->arrays[index].name, name) == 0)
            return &model->arrays[index];
    return NULL;
}

sparsum_status model_require_array(const sparsum_model *model, const char *name, array_shape shape,
                                   void *data, sparsum_error *error)
{
    const named_array *array = model_find_array(model, name);
    if (!array || array->shape.type != shape.type || array->shape.length != shape.length ||
        array->shape.width != shape.width)
        return fail_at(error, model->name, 0, "the model is damaged: its array %s %s; fit it again", name,
                       array ? "has the wrong shape" : "is missing");
    memcpy(data, &array->data, sizeof array->data);
    return SPARSUM_OK;
}

const void *model_derived(const sparsum_model *model, derived_array which)
{
    return __atomic_load_n(&model->derived[which], __ATOMIC_ACQUIRE);
}

const void *model_keep_derived(const sparsum_model *model, derived_array which, void *made)
{
    void *kept = NULL;
    if (__atomic_compare_exchange_n((void **)&model->derived[which], &kept, made, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return made;
    memory_free(made);
    return kept;
}

bool array_is_finite(const sparsum_context *context, array_shape shape, const void *data)
{
    enum { THREAD_ELEMENTS = 1 << 18 };
    int64_t count = shape.type == ELEMENT_F32 ? shape_elements(shape) : 0;
    int finite = 1;
    PARALLEL_FOR(context_threads(context, count, THREAD_ELEMENTS), reduction(& : finite))
    for (int64_t at = 0; at < count; at++)
        finite &= fabsf(((const float *)data)[at]) <= FLT_MAX;
    return finite;
}

const sparsum_model_summary *sparsum_model_get_summary(const sparsum_model *model)
{
    return model ? &model->summary : NULL;
}

const sparsum_ids *sparsum_model_ids(const sparsum_model *model, sparsum_axis axis)
{
    return model && (unsigned)axis <= SPARSUM_COLUMNS ? model->ids[axis] : NULL;
}

const char *sparsum_model_property(const sparsum_model *model, const char *name)
{
    for (int32_t index = 0; model && name && index < model->property_count; index++)
        if (strcmp(model->properties[index].name, name) == 0)
            return model->properties[index].value;
    return NULL;
}

sparsum_status sparsum_model_describe(sparsum_context *context, const sparsum_model *model,
                                      sparsum_result **result, sparsum_error *error)
{
    if (!context || !model || !result)
        return fail_null(error);
    *result = NULL;
    device_choose_cpu(context);
    call own = call_begin(context, PHASE_IDLE, error);
    listing list = {.context = context};
    listing_add_property(&list, "kind", model->summary.kind);
    listing_add_count(&list, "rows", model->summary.rows);
    listing_add_count(&list, "columns", model->summary.columns);
    listing_add_count(&list, "entries", model->summary.entries);
    for (int32_t index = 0; index < model->property_count; index++)
        listing_add_property(&list, model->properties[index].name, model->properties[index].value);
    listing_finish(&list, NULL, 2, result);
    return call_end(own);
}

void sparsum_model_free(sparsum_model *model)
{
    if (!model)
        return;
    for (int32_t index = 0; index < model->property_count; index++) {
        memory_free(model->properties[index].name);
        memory_free(model->properties[index].value);
    }
    for (int32_t index = 0; index < model->array_count; index++) {
        memory_free(model->arrays[index].name);
        memory_free(model->arrays[index].data);
    }
    for (int which = 0; which < DERIVED_ARRAYS; which++)
        memory_free(model->derived[which]);
    if (model->head_start)
        model->end_head_start(model->head_start);
    memory_free(model->properties);
    memory_free(model->arrays);
    csr_release(&model->history);
    ids_free(model->ids[SPARSUM_ROWS]);
    ids_free(model->ids[SPARSUM_COLUMNS]);
    memory_free(model->summary.kind);
    memory_free(model->name);
    memory_free(model);
}
