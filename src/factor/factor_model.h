/* The arrays of a model of the kind "factor". docs/formats.md lists them. */
#ifndef SPARSUM_FACTOR_FACTOR_MODEL_H
#define SPARSUM_FACTOR_FACTOR_MODEL_H

#include "kernels/factors.h"
#include "model/model.h"

#define FACTOR_KIND "factor"

typedef struct factor_model {
    factors factors;
    int32_t *column_degrees; /* the entries of each column: its popularity */
} factor_model;

/* Adds the arrays, zeroed, to a model that has its data. `arrays` comes with its rank, mean and range. */
sparsum_status factor_model_add(sparsum_model *model, factor_model *arrays, sparsum_error *error);

/* Finds and checks the arrays, which stay the model's. */
sparsum_status factor_model_find(const sparsum_model *model, factor_model *arrays, sparsum_error *error);

#endif
