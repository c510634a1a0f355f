/* The arrays of a model of the kind "fit". docs/formats.md lists them. */
#pragma once

#include "fit/history.h"
#include "fit/settings.h"
#include "linear/weights.h"
#include "model/model.h"

#define FIT_KIND "fit"

/* All are borrowed. */
typedef struct fit_model {
    settings chosen;
    merging how;
    sparsum_effort effort;
    bool keep_seen;
    history events;
    item_weights weights;
    int32_t fitted_items;  /* the later ones have no weights yet */
    int64_t later_records; /* that came after the weights were fitted */
    float *lifts, *trend;
    int32_t *column_degrees;
} fit_model;

/* Gives a new model its data and arrays, from the settings and the events. The weights are fitted on the
 * context's device if it `refits`, and are otherwise those given. Of the events it keeps what the settings
 * and later updates need. */
void fit_model_make(sparsum_context *context, sparsum_model *model, sparsum_ids *const ids[2],
                    const fit_model *given, bool refits);

/* Finds and checks the arrays, but for the indices of the sparse weights, as that would take longer than
 * serving a user. product_sparse bears any. */
sparsum_status fit_model_find(const sparsum_model *model, fit_model *arrays, sparsum_error *error);
