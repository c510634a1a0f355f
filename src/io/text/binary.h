/* The binary files that a plug-in reads by their path. */
#pragma once

#include "io/text/source.h"

typedef enum binary_kind { NOT_BINARY, PARQUET_FILE, ARROW_FILE, HDF5_FILE } binary_kind;

/* By the start of a source that has just been opened. */
binary_kind binary_kind_of(const source *input);

/* Fails for a pipe or a compressed file. */
sparsum_status require_plain_file(const source *input, binary_kind kind);
