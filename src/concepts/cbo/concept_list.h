/* Concepts, and which of them are asked for. */
#pragma once

#include "concepts/cbo/crosses.h"

typedef struct concept_list {
    set_list intents;
    int32_t *supports;
} concept_list;

sparsum_status concepts_reserve(concept_list *list, int64_t more, int64_t members, sparsum_error *error);
void concepts_append(concept_list *list, const concept_list *more, sparsum_error *error);
void concepts_release(concept_list *list);

typedef struct concept_query {
    int32_t min_support, min_size;
    bool listing;   /* or only counting */
    bool on_cpu;    /* whatever the context asks for */
    int64_t enough; /* if not 0, a count may end once it has this many */
} concept_query;
