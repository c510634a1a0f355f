/* The formats `h5ad` and `10x-h5`, which only their contents tell apart. */
#include "io/formats/formats.h"
#include "io/hdf5/layouts.h"
#include "io/text/binary.h"

static void read_hdf5(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    sparsum_context *context = input->context;
    if (require_plain_file(input, HDF5_FILE) != SPARSUM_OK)
        return;
    hdf5_file file = {context, .path = input->name};
    bool annotated = is_h5ad(&file);
    table->summary.format = annotated ? "h5ad" : "10x-h5";
    if (options->format && !asks_for(options, table->summary.format))
        source_fail(input, 0, "this is %s h5ad file; leave out " OPT(format), annotated ? "an" : "no");
    if (annotated)
        read_h5ad(&file, options, table);
    else if (refuse_other_options(TAKES_FEATURES, options, input->name, "Cell Ranger's HDF5",
                                  context->error) == SPARSUM_OK)
        read_cell_ranger(&file, options, table);
    hdf5_close(&file);
}

static certainty recognize(const source *input, const sparsum_read_options *options)
{
    (void)options;
    return binary_kind_of(input) == HDF5_FILE ? BY_MAGIC : UNRECOGNIZED;
}

const file_format format_h5ad = {"HDF5",
                                 read_hdf5,
                                 TAKES_FEATURES | TAKES_LAYER,
                                 IDS_DIFFER,
                                 SPARSUM_REPEATS_SUM,
                                 {".h5ad", ".h5"},
                                 .recognize = recognize};
const file_format format_10x_h5 = {"HDF5",     read_hdf5,           TAKES_FEATURES,
                                   IDS_DIFFER, SPARSUM_REPEATS_SUM, .recognize = recognize};
