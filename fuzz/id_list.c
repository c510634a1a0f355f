/* The files of --exclude and --only. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const sparsum_ids *ids = sparsum_table_ids(small_table(size % 2), SPARSUM_COLUMNS);
    bool listed[3];
    int64_t unknown[2];
    if (succeeded(
            sparsum_read_id_list(the_context(), put_file("ids", data, size), ids, listed, unknown, &error)))
        require(unknown[0] == 0 || (unknown[1] > 0 && unknown[1] <= 1032 * (int64_t)size),
                "the line of an unknown id");
    return 0;
}
