/* Options structs that can grow under a compiled caller. Each starts with `size_t size`. */
#ifndef SPARSUM_RUNTIME_OPTIONS_H
#define SPARSUM_RUNTIME_OPTIONS_H

#include "sparsum.h"

/* Fills the caller's `size` bytes from the library's defaults, which are `known` bytes long. */
void options_init(void *options, size_t size, const void *defaults, size_t known);

/* Lays the caller's options, which may be NULL, over `merged`, which holds the defaults. Refuses
 * options that were never initialised, or that set a field this version doesn't know. */
sparsum_status options_merge(void *merged, size_t known, const void *given, sparsum_error *error);

#endif
