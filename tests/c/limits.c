/* The library's limits from the environment, for the C tests and for build/tests/limited_sparsum. */
#include "runtime/limits.h"

#include <stdlib.h>

static int32_t from_environment(const char *name, int32_t otherwise)
{
    const char *value = getenv(name);
    return value ? (int32_t)strtol(value, NULL, 10) : otherwise;
}

limits runtime_limits(void)
{
    return (limits){from_environment("SPARSUM_BLOCK_ENTRIES", 1 << 30),
                    from_environment("SPARSUM_SHARED_BYTES", INT32_MAX),
                    from_environment("SPARSUM_CPU_RANKS", 0), from_environment("SPARSUM_LARGE_STEP", 1)};
}
