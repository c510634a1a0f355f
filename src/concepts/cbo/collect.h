/* Concepts in their printed order: by falling support, then by the intent's column numbers. */
#pragma once

#include "concepts/cbo/search.h"

/* The bytes that a result of unknown size may grow to on the host, taken before it starts to. */
double room_now(void);
void require_room(const sparsum_context *context, double room, int64_t count, const char *noun, int64_t bytes,
                  const char *advice);

/* The first `top` of them, or for 0 all. `advice` ends the refusal of more than memory holds. Release the
 * list whether or not this succeeds. */
concept_list collect_concepts(sparsum_context *context, const crosses *all, concept_query query, int32_t top,
                              const char *advice);

/* The highest support, from the query's up, that still leaves `wanted` concepts; else the query's. A lower
 * one will do if it leaves fewer than the query's `enough`, which must be at least `wanted`. */
int32_t support_for(sparsum_context *context, const crosses *all, concept_query query, int64_t wanted);

/* In sort.c. Keeps only the first `kept`. The intents must differ. */
void sort_concepts(sparsum_context *context, concept_list *list, int64_t kept);

/* The most that a list takes, together with its sorting. */
int64_t sort_bytes(const concept_list *list);
