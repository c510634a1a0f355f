/* The sniffer's choice of a separator. */
#pragma once

#include "io/schema/dialect.h"

/* Samples the text, split at the separator that is wanted or else at the likeliest. */
void split_at_likeliest(const source *input, cursor text, const sniffing *wanted, sample *lines);
