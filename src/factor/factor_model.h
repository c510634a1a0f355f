/* The arrays of a model of the kind "factor". docs/formats.md lists them. */
#pragma once

#include "kernels/factors.h"

#define FACTOR_KIND "factor"

enum {
    OBJECTIVE_PER_ENTRY,    /* the penalty on a row's squares, for each of its entries */
    OBJECTIVE_BIAS_PENALTY, /* 0 without biases */
    OBJECTIVE_MEDIAN,       /* of the values, for the confidences; 0 unless implicit */
    OBJECTIVE_NUMBERS
};

/* What the rows were fitted for, so that new ones can be. All are NULL in a model that doesn't say. */
typedef struct factor_objective {
    float *numbers;
    float *penalties; /* on the square of each dimension */
    float *variances; /* of the columns' factors; NULL unless the fit was variational */
} factor_objective;

typedef struct factor_model {
    factors factors;
    int32_t *column_degrees; /* the entries of each column: its popularity */
    factor_objective objective;
} factor_model;

/* Adds the arrays, zeroed, to a model that has its data. `arrays` comes with its rank, mean and range. */
sparsum_status factor_model_add(sparsum_model *model, factor_model *arrays, bool variational,
                                sparsum_error *error);

/* Finds and checks the arrays, which stay the model's. */
sparsum_status factor_model_find(const sparsum_model *model, factor_model *arrays, sparsum_error *error);

/* The highest value that the model was fitted to less the lowest; or, if its file doesn't say, about that. */
double factor_model_range(const sparsum_model *model, const factor_model *arrays);

/* For a model that has nothing else to tell it by. */
void factor_model_keep_range(sparsum_model *model, double range, sparsum_error *error);

static inline bool factor_model_is_implicit(const factor_model *arrays)
{
    return arrays->objective.numbers && arrays->objective.numbers[OBJECTIVE_MEDIAN] > 0;
}
