/* The formats `parquet` and `arrow`: files that hold a frame. */
#include "io/formats/formats.h"
#include "io/formats/frame_shapes.h"
#include "io/text/binary.h"

static void read_files(source *input, const sparsum_read_options *options, bool parquet, sparsum_table *table)
{
    sparsum_context *context = input->context;
    const char *title = parquet ? "Parquet" : "Arrow";
    unsigned takes = frame_takes(options);
    if (UNTIL_FAILURE(require_plain_file(input, parquet ? PARQUET_FILE : ARROW_FILE),
                      refuse_other_options(takes, options, table->name,
                                           options->format ? options->format : title, context->error)) !=
        SPARSUM_OK)
        return;
    part_list only = {&table->name, .count = 1};
    frame opened;
    frame_open_files(context,
                     &(frame_files_request){table->name, input->parts ? input->parts : &only, parquet,
                                            takes == TAKES_ROLES ? INDEX_IF_NAMED : INDEX_WITHOUT_NAME,
                                            options->columns != NULL, options->dates},
                     &opened);
    read_frame(context, &opened, options, table);
    frame_close(&opened);
}

static void read_parquet(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    read_files(input, options, true, table);
}

static void read_arrow(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    read_files(input, options, false, table);
}

static certainty recognize_parquet(const source *input, const sparsum_read_options *options)
{
    (void)options;
    return binary_kind_of(input) == PARQUET_FILE ? BY_MAGIC : UNRECOGNIZED;
}

static certainty recognize_arrow(const source *input, const sparsum_read_options *options)
{
    (void)options;
    return binary_kind_of(input) == ARROW_FILE ? BY_MAGIC : UNRECOGNIZED;
}

const file_format format_parquet = {"Parquet",
                                    read_parquet,
                                    TAKES_ROLES | TAKES_BINS | TAKES_PARTS,
                                    .endings = {".parquet"},
                                    .recognize = recognize_parquet,
                                    .holds_frame = true};
const file_format format_arrow = {"Arrow",
                                  read_arrow,
                                  TAKES_ROLES | TAKES_BINS | TAKES_PARTS,
                                  .endings = {".arrow", ".feather"},
                                  .recognize = recognize_arrow,
                                  .holds_frame = true};
