#include "nmf/values.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

enum { PLAIN_EXPONENT = 16 };

sparsum_status nmf_scale(sparsum_context *context, csr *cells, float *highest, int32_t *exponent)
{
    value_statistics found = {0};
    sparsum_status status =
        csr_all_entries(cells) > 0 ? csr_all_statistics(context, cells, &found) : SPARSUM_OK;
    *highest = status == SPARSUM_OK ? found.highest : 0;
    *exponent = *highest > 0 && abs(ilogbf(*highest)) > PLAIN_EXPONENT ? ilogbf(*highest) : 0;
    if (*exponent == 0)
        return status;
    float *values =
        memory_new(cells->entries, sizeof *values, context->error); /* the old may be the table's own */
    if (!values)
        return SPARSUM_NO_MEMORY;
    for (int64_t at = 0; at < cells->entries; at++)
        values[at] = nearest_float(ldexp(cells->values[at], -*exponent));
    memory_free(cells->values);
    cells->values = values;
    return SPARSUM_OK;
}
