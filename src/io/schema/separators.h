/* The sniffer's choice of a separator. */
#ifndef SPARSUM_IO_SCHEMA_SEPARATORS_H
#define SPARSUM_IO_SCHEMA_SEPARATORS_H

#include "io/schema/dialect.h"

/* Samples the text, split at the separator that is wanted or else at the likeliest. */
sparsum_status split_at_likeliest(const char *file, cursor text, const sniffing *wanted, sample *lines,
                                  sparsum_error *error);

#endif
