#include "nmf/values.h"

float nmf_scale(sparsum_context *context, csr *cells, int32_t *exponent)
{
    value_statistics found = {0};
    if (csr_all_entries(cells) > 0)
        csr_all_statistics(context, cells, &found);
    *exponent = csr_scale(context, cells, found.highest);
    return found.highest;
}
