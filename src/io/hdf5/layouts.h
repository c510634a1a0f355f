/* Where single-cell programs put things in an HDF5 file. */
#pragma once

#include "io/hdf5/hdf5_file.h"
#include "table/table.h"

bool is_h5ad(hdf5_file *file);
void read_h5ad(hdf5_file *file, const sparsum_read_options *options, sparsum_table *table);

/* Versions 2 and 3. */
void read_cell_ranger(hdf5_file *file, const sparsum_read_options *options, sparsum_table *table);
