/* The `source` column of predictions and recommendations. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "table/ids/ids.h"

enum { SOURCE_MODEL, SOURCE_FALLBACK };

/* The ids that those two numbers name. Free them whether or not this succeeds. */
static inline sparsum_status sources_new(sparsum_ids **sources, sparsum_error *error)
{
    int32_t number;
    return UNTIL_FAILURE(ids_new(sources, error), ids_add(*sources, text_of("model"), &number, error),
                         ids_add(*sources, text_of("fallback"), &number, error));
}
