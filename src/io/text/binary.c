#include "io/text/binary.h"

#include <string.h>

#include "base/portable.h"

binary_kind binary_kind_of(const source *input)
{
    /* A gene can be called PAR1, but no control character follows it then. The fourth is a stream of Arrow.
     */
    static const struct {
        sparsum_text start;
        binary_kind kind;
    } MAGIC[] = {{{"PAR1\x15", 5}, PARQUET_FILE},
                 {{"PAR1\x16", 5}, PARQUET_FILE},
                 {{"ARROW1\0", 8}, ARROW_FILE},
                 {{"\xff\xff\xff\xff", 4}, ARROW_FILE},
                 {{"\x89HDF\r\n\x1a\n", 8}, HDF5_FILE}};
    for (int at = 0; at < COUNT_OF(MAGIC); at++)
        if (input->filled >= MAGIC[at].start.length &&
            memcmp(input->buffer, MAGIC[at].start.data, MAGIC[at].start.length) == 0)
            return MAGIC[at].kind;
    return NOT_BINARY;
}

sparsum_status require_plain_file(const source *input, binary_kind kind)
{
    const raw_file *raw = &input->file.raw;
    if (S_ISREG(raw->opened.st_mode) && !input->file.decompressor && !raw->is_standard)
        return SPARSUM_OK;
    return source_fail(input, 0,
                       "%s is read only from a file, not from standard input or a pipe, or through gzip or "
                       "zstd; name the file, unpacked",
                       kind == PARQUET_FILE ? "Parquet"
                       : kind == ARROW_FILE ? "Arrow"
                                            : "HDF5");
}
