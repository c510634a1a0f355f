#include "nmf/values.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

enum { PLAIN_EXPONENT = 16 };

float nmf_scale(sparsum_context *context, csr *cells, int32_t *exponent)
{
    value_statistics found = {0};
    if (csr_all_entries(cells) > 0)
        csr_all_statistics(context, cells, &found);
    *exponent = found.highest > 0 && abs(ilogbf(found.highest)) > PLAIN_EXPONENT ? ilogbf(found.highest) : 0;
    /* The old values may be the table's own. */
    float *values = *exponent ? memory_new(cells->entries, sizeof *values, context->error) : NULL;
    if (values) {
        for (int64_t at = 0; at < cells->entries; at++)
            values[at] = nearest_float(ldexp(cells->values[at], -*exponent));
        memory_free(cells->values);
        cells->values = values;
    }
    return found.highest;
}
