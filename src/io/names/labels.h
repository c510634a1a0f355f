/* A file with a known label for each of some ids. */
#pragma once

#include "runtime/context.h"

/* As sparsum_read_labels. Returns the labels' texts by their numbers, for the caller to free. */
sparsum_ids *labels_read(sparsum_context *context, const char *path, const sparsum_ids *ids, int32_t *labels);
