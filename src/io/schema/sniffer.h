/* The dialect and the header of any delimited text: its comments, separator, title and names. */
#pragma once

#include "io/schema/dialect.h"

/* Moves the source to the first line of data. The dialect's texts last until the source is filled again.
 * Release it whether or not this succeeds. */
sparsum_status sniff(source *input, sniffing wanted, dialect *found);
void dialect_release(dialect *found);

static inline sniffing sniffing_for(text_shape shape, const sparsum_read_options *options)
{
    return (sniffing){shape, options->separator, options->header, options->dates, NULL};
}

/* Moves the source to a line of the sample, or past the last. */
void dialect_seek(const dialect *found, int32_t line, source *input);
