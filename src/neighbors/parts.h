/* A search that is too large for its device. The vectors are cut into parts, and each pair of parts is
 * searched by itself. A true neighbour is among the best of any set that has it, so the merged lists are
 * exact. That takes about twice the products of one search. */
#pragma once

#include "neighbors/search.h"

/* Opens, runs and closes a search that `may_part`, in parts where it must. The ranks share the queries. */
sparsum_status search_once(sparsum_context *context, const search_request *request, const int32_t *queries,
                           int32_t count, neighbor_lists *lists);
