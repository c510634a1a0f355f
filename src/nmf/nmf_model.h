/* The arrays of a model of the kind "nmf". */
#pragma once

#include "model/kinds.h"

#define NMF_KIND "nmf"

enum { SETTING_LOSS, SETTING_EXPONENT, NMF_SETTINGS };
enum { NUMBER_L1, NUMBER_L2, NMF_NUMBERS };

typedef struct nmf_model {
    int32_t rank;
    float *factors[2]; /* by axis; each component of the columns' adds up to 1 */
    float *totals;     /* what each added up to in the fit, which the penalties were for */
    float *recurrence; /* negative without restarts */
    int32_t *settings; /* the fit was of the values divided by 2^exponent */
    float *numbers;    /* the penalties are on that scale */
} nmf_model;

/* Needs the model's data, and the rank. */
sparsum_status nmf_model_add(sparsum_model *model, nmf_model *arrays, sparsum_error *error);
sparsum_status nmf_model_find(const sparsum_model *model, nmf_model *arrays, sparsum_error *error);
sparsum_status nmf_find_vectors(const sparsum_model *model, sparsum_axis axis, model_vectors *found,
                                sparsum_error *error);
