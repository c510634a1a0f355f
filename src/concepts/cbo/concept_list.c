#include "concepts/cbo/concept_list.h"

#include <string.h>

#include "base/memory.h"

sparsum_status concepts_reserve(concept_list *list, int64_t more, int64_t members, sparsum_error *error)
{
    sets_reserve(&list->intents, more, members, error);
    return memory_reserve(&list->supports, list->intents.count + more, sizeof *list->supports, error);
}

void concepts_append(concept_list *list, const concept_list *more, sparsum_error *error)
{
    int64_t count = more->intents.count;
    if (concepts_reserve(list, count, sets_members(&more->intents), error) == SPARSUM_OK && count > 0) {
        memcpy(list->supports + list->intents.count, more->supports, (size_t)count * sizeof *list->supports);
        sets_copy(&list->intents, &more->intents);
    }
}

void concepts_release(concept_list *list)
{
    sets_release(&list->intents);
    memory_free(list->supports);
    list->supports = NULL;
}
