/* The search for concepts, which can be paused: Close-by-One (Kuznetsov, 1993).
 *
 * A node of the search is a concept, its rows, and the columns that may still be added to it. Each child adds
 * one of those, and closes; it is dropped if that gains a column which may not be added. The rarest column
 * goes first, and each is barred from its later siblings, so every concept comes once. */
#pragma once

#include "concepts/cbo/concept_list.h"

typedef struct concept_search concept_search;

/* Free the search, which may be NULL, whether or not this succeeds. */
concept_search *concept_search_new(sparsum_context *context, const crosses *all, concept_query query);
void concept_search_free(concept_search *search);

/* The next concepts, in no set order; none at the end. They last until the next call. A search that only
 * counts ends in one call. */
const concept_list *concept_search_next(concept_search *search);

/* 0 after a failure. */
int64_t count_concepts(sparsum_context *context, const crosses *all, concept_query query);
