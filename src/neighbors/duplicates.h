/* Identical vectors. Ties go to the earlier vector, so of many copies only the first k + 1 can be in any
 * list, and the later ones have the same list as the last of those. Leaving them out turns a million
 * identical users from 10^12 products into none. */
#pragma once

#include "neighbors/facts.h"
#include "neighbors/request.h"

enum { LEAST_DUPLICATE_WORK = 1024 }; /* a vector with fewer products is searched as fast as it is compared */

/* Where that saves much of the work, returns for each vector the one whose list it gets, and gives the matrix
 * without the entries of the copies, both in `memory`. Otherwise returns NULL. */
int32_t *duplicates_remove(arena *memory, const search_request *request, const vector_facts *facts,
                           csr *rest);
