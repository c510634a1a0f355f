/* Concepts in their printed order: by falling support, then by the intent's column numbers. */
#ifndef SPARSUM_CONCEPTS_COLLECT_H
#define SPARSUM_CONCEPTS_COLLECT_H

#include "concepts/search.h"

/* What a result of unknown size may grow to on the host, taken before it starts to. */
typedef struct memory_room {
    double bytes;
} memory_room;

memory_room room_now(void);
sparsum_status require_room(const sparsum_context *context, memory_room room, int64_t count, const char *noun,
                            int64_t bytes, const char *advice);

/* The first `top` of them, or for 0 all. `advice` ends the refusal of more than memory holds. Release the
 * list whether or not this succeeds. */
sparsum_status collect_concepts(sparsum_context *context, const crosses *all, concept_query query,
                                int32_t top, const char *advice, concept_list *sorted);

/* The highest support, from the query's up, that still leaves `wanted` concepts; else the query's. */
sparsum_status support_for(sparsum_context *context, const crosses *all, concept_query query, int64_t wanted,
                           int32_t *support);

/* In sort.c. Keeps only the first `kept`. The intents must differ. */
sparsum_status sort_concepts(sparsum_context *context, concept_list *list, int64_t kept);

/* The most that a list takes, together with its sorting. */
int64_t sort_bytes(const concept_list *list);

#endif
