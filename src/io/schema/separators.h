/* The sniffer's choice of a separator. */
#ifndef SPARSUM_IO_SCHEMA_SEPARATORS_H
#define SPARSUM_IO_SCHEMA_SEPARATORS_H

#include "io/schema/dialect.h"

/* Samples the text, split at the separator that is wanted or else at the likeliest. */
void split_at_likeliest(const source *input, cursor text, const sniffing *wanted, sample *lines);

#endif
