/* The file of --names, for ids and for sets of them. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sparsum_table *table = small_table(size % 2);
    const char *path = put_file("names", data, size);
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
