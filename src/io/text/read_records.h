/* Reading all records of a text, alone or on ranks.
 *
 * Ranks read a plain file in slices that are cut at line ends (table/ranks/slices.h). A cut may fall inside a
 * quoted field, which shows as a fault in the slice before it. So from a round with any fault on, every rank
 * reads all the rest, and finds out whether it is one. */
#pragma once

#include "io/text/chunks.h"

/* Appends all the rest of the source to the table's records, and its new ids to the table's. The ranks of a
 * table that is shared out call it together. */
sparsum_status read_records(source *input, const record_format *format, sparsum_table *table);
