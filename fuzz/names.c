/* The file of --names, for ids and for sets of them; and that of --labels. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sparsum_table *table = small_table(size % 2);
    const char *path = put_file("names", data, size);
    int32_t labels[64];
    const sparsum_ids *ids = sparsum_table_ids(table, SPARSUM_COLUMNS);
    require(sparsum_ids_count(ids) <= 64, "few ids");
    if (succeeded(sparsum_read_labels(the_context(), path, ids, labels, &error)))
        for (int32_t at = 0; at < sparsum_ids_count(ids); at++)
            require(labels[at] >= -1 && labels[at] < sparsum_ids_count(ids), "a label below the count");
    sparsum_result *result;
    require(succeeded(size / 2 % 2 ? sparsum_concepts(the_context(), table, NULL, &result, &error)
                                   : sparsum_table_records(the_context(), table, &result, &error)),
            "a result");
    if (succeeded(sparsum_result_add_names(result, path, &error)))
        write_out(SPARSUM_OK, &result, 1 + size / 4 % 4);
    else
        sparsum_result_free(result);
    return 0;
}
