/* A matrix of cells and features in an HDF5 file, as a table whose rows are the cells. */
#pragma once

#include "io/hdf5/hdf5_file.h"
#include "table/table.h"

typedef enum matrix_form { DENSE_BY_CELL, SPARSE_BY_CELL, SPARSE_BY_FEATURE } matrix_form;

typedef struct cell_matrix {
    hdf5_place place; /* a dataset, or a group of `data`, `indices` and `indptr` */
    matrix_form form;
    int64_t cell_count, feature_count; /* as it says */
    text_list cells, features;
    text_list symbols, types; /* of the features; or none */
} cell_matrix;

/* Releases its lists. `features` is as for --features. */
void read_cell_matrix(hdf5_file *file, cell_matrix *matrix, const char *features, sparsum_table *table);
