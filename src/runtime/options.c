#include "runtime/options.h"

#include <string.h>

#include "base/error.h"

enum { LARGEST_OPTIONS = 4096 };

void options_init(void *options, size_t size, const void *defaults, size_t known)
{
    if (!options || size < sizeof size)
        return;
    memset(options, 0, size);
    memcpy(options, defaults, size < known ? size : known);
    memcpy(options, &size, sizeof size);
}

sparsum_status options_merge(void *merged, size_t known, const void *given, sparsum_error *error)
{
    if (!given)
        return SPARSUM_OK;
    size_t size;
    memcpy(&size, given, sizeof size);
    if (size < sizeof size || size > LARGEST_OPTIONS)
        return fail(error, SPARSUM_BAD_ARGUMENT, "options must first be filled by their ..._init function");
    for (size_t at = known; at < size; at++)
        if (((const char *)given)[at])
            return fail(error, SPARSUM_BAD_ARGUMENT, "an option is set that needs a sparsum later than %s",
                        SPARSUM_VERSION);
    memcpy(merged, given, size < known ? size : known);
    return SPARSUM_OK;
}
