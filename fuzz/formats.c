/* The reader of FORMAT. An input may end in the byte 1 and three bytes of options. Form feeds divide that of
 * a 10x folder into its files. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

#ifndef FORMAT /* the build names it */
#define FORMAT "table"
#endif

enum { LONG_BYTES = 300 << 10, MOST_DESCRIBED = 1 << 16 };

static unsigned take(unsigned *choices, unsigned count)
{
    unsigned taken = *choices % count;
    *choices /= count;
    return taken;
}

static sparsum_read_options options_from(unsigned *choices)
{
    static const char *const SEPARATORS[] = {NULL, ",", " ", "<>"};
    static const char *const COLUMNS[] = {NULL, "2,1,,3", "user,item,3,4"};
    sparsum_read_options options;
    sparsum_read_options_init(&options, sizeof options);
    options.format = take(choices, 2) ? NULL : FORMAT;
    options.separator = SEPARATORS[take(choices, 4)];
    options.columns = COLUMNS[take(choices, 3)];
    options.header = take(choices, 3);
    options.repeats = take(choices, 6);
    options.decimal = take(choices, 3);
    options.dates = take(choices, 3);
    options.transpose = take(choices, 2);
    options.pairs_only = take(choices, 2);
    static const char *const CONDITIONS[] = {"1=a,1", "3=5"};
    options.where = CONDITIONS;
    options.where_count = (int32_t)take(choices, 3);
    options.skip_missing = take(choices, 2);
    options.exact_numbers = take(choices, 2);
    options.dat_is_baskets = take(choices, 2);
    options.bins = strcmp(FORMAT, "categories") == 0 && options.format ? 2 * (int32_t)take(choices, 2) : 0;
    return options;
}

static const char *put_10x(const uint8_t *data, size_t size)
{
    static const char *const NAMES[] = {"matrix.mtx", "features.tsv", "barcodes.tsv"};
    for (int file = 0; file < 3; file++) {
        const uint8_t *end = memchr(data, '\f', size);
        size_t count = end ? (size_t)(end - data) : size;
        put_file(NAMES[file], data, count);
        data += count + (end != NULL);
        size -= count + (end != NULL);
    }
    return the_folder();
}

/* Repeats the second half, so that it crosses the reader's chunks and windows. */
static const char *put_lengthened(const uint8_t *data, size_t size)
{
    static uint8_t bytes[LONG_BYTES];
    for (size_t at = 0; at < LONG_BYTES; at++)
        bytes[at] = at < size ? data[at] : bytes[at - (size + 1) / 2];
    return put_file("input", bytes, LONG_BYTES);
}

static void check_records(const sparsum_table *table)
{
    const sparsum_table_summary *summary = sparsum_table_get_summary(table);
    sparsum_result *result;
    if (!succeeded(sparsum_table_records(the_context(), table, &result, &error)))
        return;
    int64_t total = 0;
    for (int64_t rows = 1; rows > 0 && succeeded(sparsum_result_next(result, &rows, &error)); total += rows)
        for (int64_t row = 0; row < rows; row++) {
            for (int axis = 0; axis < 2; axis++) {
                const sparsum_column *column = sparsum_result_column(result, axis);
                int32_t number = ((const int32_t *)column->values)[row * column->stride];
                sparsum_id_buffer buffer;
                sparsum_text id = sparsum_ids_get(column->ids, number, &buffer);
                require(id.length > 0 && id.length <= SPARSUM_MAX_ID_BYTES, "an id of a lawful length");
                require(sparsum_ids_find(column->ids, id) == number, "distinct ids");
            }
            const sparsum_column *values = summary->has_values ? sparsum_result_column(result, 2) : NULL;
            require(!values || values->type == SPARSUM_TEXT ||
                        isfinite(((const float *)values->values)[row * values->stride]),
                    "finite values");
        }
    require(total == summary->records, "as many records as the summary says");
    sparsum_result_free(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool has_options = size > 4 && data[size - 4] == 1;
    unsigned choices = has_options ? (data[size - 3] * 256U + data[size - 2]) * 256U + data[size - 1] : 0;
    size -= has_options ? 4 : 0;
    bool lengthened = choices % 251 == 1;
    sparsum_read_options options = options_from(&choices);
    const char *path = strcmp(FORMAT, "10x") == 0 ? put_10x(data, size)
                       : lengthened               ? put_lengthened(data, size)
                                                  : put_file("input", data, size);
    sparsum_table *table;
    if (!succeeded(sparsum_table_read(the_context(), path, &options, &table, &error)))
        return 0;
    check_records(table);
    const sparsum_table_summary *summary = sparsum_table_get_summary(table);
    sparsum_result *result;
    if (!lengthened)
        write_out(sparsum_table_records(the_context(), table, &result, &error), &result, 1 + size % 4);
    if (summary->rows < MOST_DESCRIBED && summary->columns < MOST_DESCRIBED)
        write_out(sparsum_table_describe(the_context(), table, &result, &error), &result, SPARSUM_STYLE_TSV);
    sparsum_table_free(table);
    return 0;
}
