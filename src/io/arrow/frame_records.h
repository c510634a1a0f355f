/* A frame that has a record in each row, or for a field of lists one in each item. */
#pragma once

#include "io/arrow/frame.h"
#include "table/table.h"

void read_frame_records(sparsum_context *context, frame *opened, const sparsum_read_options *options,
                        sparsum_table *table);
