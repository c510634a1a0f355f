/* Delimited files that are one table. The first is sniffed, and the others must have its header. */
#pragma once

#include "io/schema/dialect.h"

/* Moves on to a file with more than a line, to sniff that. If this passes over any line, the source
 * `starts_again`: take the next part before any data. */
void find_telling_part(source *input);

/* Call it once the source is at the first line of data. */
void remember_top(source *input, const dialect *text);

/* Moves the source to the data of the next file. False after the last, or a failure. */
bool take_next_part(source *input);
