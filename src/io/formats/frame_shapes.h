/* A frame as a table, in the shape that the format asks for: records, categories or a dense table. */
#pragma once

#include "io/arrow/frame.h"
#include "table/table.h"

/* Those of the options for reading that the shape takes. */
unsigned frame_takes(const sparsum_read_options *options);

void read_frame(sparsum_context *context, frame *opened, const sparsum_read_options *options,
                sparsum_table *table);
