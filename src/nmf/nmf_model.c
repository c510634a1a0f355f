#include "nmf/nmf_model.h"

#include <stdlib.h>

#include "base/text.h"

enum { ARRAYS = 6 };

static void list_arrays(const sparsum_model *model, nmf_model *arrays, array_place places[ARRAYS])
{
    int32_t rank = arrays->rank;
    int32_t columns = model->summary.columns;
    places[0] = (array_place){"row_factors", {ELEMENT_F32, model->summary.rows, rank}, &arrays->factors[0]};
    places[1] = (array_place){"column_factors", {ELEMENT_F32, columns, rank}, &arrays->factors[1]};
    places[2] = (array_place){"totals", {ELEMENT_F32, rank, VECTOR}, &arrays->totals};
    places[3] = (array_place){"recurrence", {ELEMENT_F32, rank, VECTOR}, &arrays->recurrence};
    places[4] = (array_place){"settings", {ELEMENT_I32, NMF_SETTINGS, VECTOR}, &arrays->settings};
    places[5] = (array_place){"scale", {ELEMENT_F32, NMF_NUMBERS, VECTOR}, &arrays->numbers};
}

sparsum_status nmf_model_add(sparsum_model *model, nmf_model *arrays, sparsum_error *error)
{
    array_place places[ARRAYS];
    list_arrays(model, arrays, places);
    return model_add_arrays(model, places, ARRAYS, error);
}

sparsum_status nmf_model_find(const sparsum_model *model, nmf_model *arrays, sparsum_error *error)
{
    if (strcmp(model->summary.kind, NMF_KIND) != 0)
        return fail_at(error, model->name, 0,
                       "this needs a model from `sparsum nmf`, and this one is of the kind %s",
                       phrase_quoted(text_of(model->summary.kind)).text);
    const named_array *totals = model_find_array(model, "totals");
    *arrays =
        (nmf_model){.rank = (int32_t)larger(smaller(totals ? totals->shape.length : 0, SPARSUM_MAX_RANK), 1)};
    array_place places[ARRAYS];
    list_arrays(model, arrays, places);
    sparsum_status status = model_require_arrays(model, places, ARRAYS, error);
    const int32_t *settings = arrays->settings;
    if (status == SPARSUM_OK &&
        ((unsigned)settings[SETTING_LOSS] > SPARSUM_NMF_KL || llabs(settings[SETTING_EXPONENT]) > 256))
        return fail_at(error, model->name, 0,
                       "the model has settings that this version of sparsum doesn't know; upgrade it");
    return status;
}

sparsum_status nmf_find_vectors(const sparsum_model *model, sparsum_axis axis, model_vectors *found,
                                sparsum_error *error)
{
    nmf_model arrays = {0};
    sparsum_status status = nmf_model_find(model, &arrays, error);
    *found = (model_vectors){arrays.rank, arrays.factors[axis], NULL};
    return status;
}
