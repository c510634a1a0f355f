/* The data frames of an h5ad file, `obs` and `var`, in each layout that AnnData has written: a compound
 * dataset up to its version 0.6, and a group since. */
#pragma once

#include "io/hdf5/hdf5_file.h"

/* The names of the rows; none if there is no such frame. */
text_list read_index(hdf5_file *file, const char *frame);

/* A text for each row, which is empty for a missing value; none if there is no such field. */
text_list read_annotation(hdf5_file *file, const char *frame, const char *field);

/* The members of a group or a frame, in quotes, but for those whose names start with an underscore; or
 * "none". */
phrase members_in_words(hdf5_file *file, const char *path);
