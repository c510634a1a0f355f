/* A result as a Parquet or Arrow IPC file. */
#pragma once

#include "io/write/output.h"
#include "runtime/result.h"

/* Pulls all its batches. */
void write_typed(sparsum_result *result, output *file, bool parquet);
