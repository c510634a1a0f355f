/* How many threads a context gets by default. */
#pragma once

#include "runtime/context.h"

/* All that the affinity mask, the cgroups' quota and OMP_NUM_THREADS allow. Ranks call it together, and those
 * that may use the same processors, or have one quota, divide them. */
sparsum_status processors_share(sparsum_context *context, int *threads);
