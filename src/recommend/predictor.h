/* A model's prediction for each record of a table, a batch at a time. */
#pragma once

#include "model/server.h"
#include "table/table.h"

typedef struct predictor {
    server use;
    const sparsum_table *pairs;
    int64_t first;    /* the batch's first record */
    pair_batch batch; /* in the model's numbers */
    int32_t *sources;
    int32_t *numbers[2]; /* in the model, of each of the ids; NULL where the records are fewer */
} predictor;

/* Close it whether or not this succeeds. */
sparsum_status predictor_open(sparsum_context *context, const sparsum_model *model,
                              const sparsum_table *pairs, predictor *job);

/* The batch is empty at the end. */
sparsum_status predictor_next(predictor *job);

static inline void predictor_close(predictor *job)
{
    server_close(&job->use);
}
