/* The exact search for the most similar vectors of a matrix: prepared once, then asked any number of times.
 */
#ifndef SPARSUM_NEIGHBORS_SEARCH_H
#define SPARSUM_NEIGHBORS_SEARCH_H

#include "neighbors/request.h"

/* Refuses a combination that means nothing. */
sparsum_status similarity_check(const similarity *measure, sparsum_error *error);

/* Chooses the device. Close the search whether or not this succeeds. */
sparsum_status search_open(sparsum_context *context, const search_request *request, search **opened,
                           sparsum_error *error);

/* `queries` are vector numbers, or NULL for all in order, which also shows progress. Release
 * `lists->memory` whether or not this succeeds; the lists outlive the search. */
sparsum_status search_run(search *opened, const int32_t *queries, int32_t count, neighbor_lists *lists,
                          sparsum_error *error);
void search_close(search *opened);

/* Those three in one, for which the ranks share out the queries, and which goes in parts where it must. */
sparsum_status search_once(sparsum_context *context, const search_request *request, const int32_t *queries,
                           int32_t count, neighbor_lists *lists, sparsum_error *error);

#endif
