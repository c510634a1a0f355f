/* Cell Ranger's matrix of features x cells, in CSC. Its version 3 has the group `matrix`, and version 2 one
 * for each genome. */
#include <stdio.h>

#include "base/text.h"
#include "io/hdf5/annotations.h"
#include "io/hdf5/cell_matrix.h"
#include "io/hdf5/layouts.h"

static bool has_matrix(hdf5_file *file, hdf5_place group)
{
    return hdf5_describe(file, group).kind == HDF5_GROUP &&
           hdf5_describe(file, hdf5_child(group, "indptr")).kind != HDF5_ABSENT;
}

/* Of several genomes, --features picks one. */
static hdf5_place find_group(hdf5_file *file, const char **features)
{
    text_list groups = hdf5_members(file, hdf5_at("/"));
    hdf5_place found = {0};
    int count = 0;
    for (int64_t at = 0; at < groups.count; at++) {
        if (!has_matrix(file, hdf5_at(groups.at[at].data)))
            continue;
        found = hdf5_at(groups.at[at].data);
        count++;
        if (*features && text_spells(groups.at[at], *features)) {
            *features = NULL;
            count = 1;
            break;
        }
    }
    texts_release(&groups);
    if (count != 1)
        error_set(file->context->error, SPARSUM_BAD_DATA, file->path, 0,
                  count       ? "this has a matrix for each of %s; pick one with " OPT(features)
                              : "this HDF5 file is neither h5ad nor Cell Ranger's matrix, as it holds %s; "
                                "save it as h5ad",
                              members_in_words(file, "/").text);
    return found;
}

void read_cell_ranger(hdf5_file *file, const sparsum_read_options *options, sparsum_table *table)
{
    const char *features = options->features;
    cell_matrix matrix = {find_group(file, &features), .form = SPARSE_BY_CELL};
    int64_t shape[2] = {0, 0};
    hdf5_numbers(file, hdf5_child(matrix.place, "shape"), WISH_INT64, 0, 2, 1, shape);
    matrix.feature_count = shape[0];
    matrix.cell_count = shape[1];
    bool third = hdf5_describe(file, hdf5_child(matrix.place, "features")).kind == HDF5_GROUP;
    matrix.cells = hdf5_texts(file, hdf5_child(matrix.place, "barcodes"));
    matrix.features = hdf5_texts(file, hdf5_child(matrix.place, third ? "features/id" : "genes"));
    matrix.symbols = hdf5_texts(file, hdf5_child(matrix.place, third ? "features/name" : "gene_names"));
    matrix.types = hdf5_texts(file, hdf5_child(matrix.place, "features/feature_type"));
    snprintf(table->layout, sizeof table->layout, "cells are rows, and genes columns");
    read_cell_matrix(file, &matrix, features, table);
}
