/* The exact search for the most similar vectors of a matrix: prepared once, then asked again and again. */
#pragma once

#include "neighbors/request.h"

/* For the option tables of neighbors and knn. */
#define SIMILARITY_WORDS                                                                                     \
    {"cosine", SPARSUM_COSINE}, {"jaccard", SPARSUM_JACCARD},                                                \
    {                                                                                                        \
        "dot", SPARSUM_DOT                                                                                   \
    }
#define SIMILARITY_OPTIONS(shrink_initial, shrink_default)                                                   \
    {OPTION(center), OPTION_FLAG, .help = "subtract from each vector's entries their own mean"},             \
        {OPTION(shrink), NUMBER_FROM(0), shrink_initial,                                                     \
         .help = "add X to the denominator (default" shrink_default ")"},                                    \
    {                                                                                                        \
        OPTION(min_overlap), INTEGER_FROM(0), .help = "only pairs that share N entries or more"              \
    }

/* Refuses a combination that means nothing. */
sparsum_status similarity_check(const similarity *measure, sparsum_error *error);

/* Chooses the device. Close the search whether or not this succeeds. */
sparsum_status search_open(sparsum_context *context, const search_request *request, search **opened);

/* `queries` are vector numbers, or NULL for all in order, which also shows progress. Release
 * `lists->memory` whether or not this succeeds; the lists outlive the search. */
sparsum_status search_run(search *opened, const int32_t *queries, int32_t count, neighbor_lists *lists);
void search_close(search *opened);
