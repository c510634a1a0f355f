/* A frame that has a record in each row. */
#pragma once

#include "io/arrow/frame.h"
#include "table/table.h"

void read_frame_records(sparsum_context *context, const frame *opened, const sparsum_read_options *options,
                        sparsum_table *table);
