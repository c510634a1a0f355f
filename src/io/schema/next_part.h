/* Delimited files that are one table. The first is sniffed, and the others must have its header. */
#pragma once

#include "io/schema/dialect.h"

/* Moves on from a first file that has no data, as Spark leaves some. */
void pass_empty_parts(source *input);

/* Call it once the source is at the first line of data. */
void remember_top(source *input, const dialect *text);

/* Moves the source to the data of the next file. False after the last, or a failure. */
bool take_next_part(source *input);
