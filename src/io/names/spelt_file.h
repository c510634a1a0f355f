/* Lists of names, labels and ids are read as text. A binary file of them is spelt as that first. */
#pragma once

#include "io/text/source.h"

/* If the source is Parquet or Arrow, it becomes the tab-separated text of all fields. If it is h5ad, that of
 * the cells and of the field of `obs`. */
sparsum_status spell_binary_file(source *input, const char *field);
