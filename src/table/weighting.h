/* Weighting a view's values. Rows are the documents, and columns the terms. */
#pragma once

#include "runtime/option_table.h"
#include "table/csr.h"

/* What a weighting takes from the table as a whole, so that later rows can be weighted alike. */
typedef struct weighting_statistics {
    sparsum_weighting weighting;
    double *idf; /* of each column, or NULL if it needs none; the caller frees them */
    double mean_length;
} weighting_statistics;

/* `learnt` comes with its weighting, and gets the statistics. Unless it is done `in_place`, the matrix gets
 * new values. `name` is for messages. */
sparsum_status weighting_apply(sparsum_context *context, const char *name, weighting_statistics *learnt,
                               bool in_place, csr *matrix);

static inline bool weighting_is_for_counts(sparsum_weighting weighting)
{
    return weighting == SPARSUM_WEIGHTING_LOG || weighting >= SPARSUM_WEIGHTING_BM25;
}

/* Writes the weighted values to `to`, which may be the matrix's own. */
sparsum_status weighting_use(sparsum_context *context, const char *name, const csr *matrix,
                             const weighting_statistics *learnt, float *to);

/* As the command spells it. */
extern const option_word WEIGHTING_WORDS[];
const char *weighting_name(sparsum_weighting weighting);
