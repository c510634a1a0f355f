#include "model/kinds.h"

#include <string.h>

#define LIST_KIND(name) &name##_kind,
const model_kind *const ALL_KINDS[KINDS] = {MODEL_KINDS(LIST_KIND)};

const model_kind *kind_of(const sparsum_model *model)
{
    for (int at = 0; at < KINDS; at++)
        if (strcmp(ALL_KINDS[at]->name, model->summary.kind) == 0)
            return ALL_KINDS[at];
    return NULL;
}
