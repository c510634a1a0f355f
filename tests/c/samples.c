#include "samples.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

uint32_t next_below(uint64_t *state, uint32_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*state >> 32) * limit >> 32);
}

static bool is_gap(sample_shape shape, int32_t number, int32_t count)
{
    return shape.gaps && number % 7 == 1 && number != count - 1;
}

static void add_cell(sample_table *sample, int32_t row, int32_t column, uint64_t *state)
{
    sample->numbers[SPARSUM_ROWS][sample->count] = row;
    sample->numbers[SPARSUM_COLUMNS][sample->count] = column;
    sample->values[sample->count++] = (float)(1 + (row % 3) * (column % 2) + (int32_t)next_below(state, 3));
}

sample_table sample_make(sample_shape shape, uint64_t seed)
{
    int64_t room = (int64_t)shape.rows * (2 * shape.row_entries + 1) + shape.columns;
    sample_table sample = {
        .rows = shape.rows,
        .columns = shape.columns,
        .numbers = {test_allocate(room, sizeof(int32_t)), test_allocate(room, sizeof(int32_t))},
        .values = test_allocate(room, sizeof(float))};
    for (int32_t row = 0; row < shape.rows; row++) {
        if (is_gap(shape, row, shape.rows))
            continue;
        /* One cell from each of `wanted` equal stretches of the columns. */
        int64_t wanted = 1 + next_below(&seed, 2 * (uint32_t)shape.row_entries - 1);
        if (wanted > shape.columns || (shape.full_row && row == shape.rows - 1))
            wanted = shape.columns;
        int32_t column = -1;
        for (int64_t stretch = 0; stretch < wanted; stretch++) {
            int64_t begin = shape.columns * stretch / wanted;
            column = (int32_t)(begin +
                               next_below(&seed, (uint32_t)(shape.columns * (stretch + 1) / wanted - begin)));
            if (!is_gap(shape, column, shape.columns))
                add_cell(&sample, row, column, &seed);
        }
        if (shape.full_column && column != shape.columns - 1)
            add_cell(&sample, row, shape.columns - 1, &seed);
    }
    return sample;
}

sparsum_table *sample_to_table(sparsum_context *context, const sample_table *sample)
{
    sparsum_entries entries;
    sparsum_entries_init(&entries, sizeof entries);
    entries.rows = sample->rows;
    entries.columns = sample->columns;
    entries.count = sample->count;
    entries.row_numbers = sample->numbers[SPARSUM_ROWS];
    entries.column_numbers = sample->numbers[SPARSUM_COLUMNS];
    entries.values = sample->values;
    sparsum_table *table;
    CHECK_OK(sparsum_table_from_entries(context, &entries, &table, &last_error));
    return table;
}

void sample_free(sample_table *sample)
{
    free(sample->numbers[SPARSUM_ROWS]);
    free(sample->numbers[SPARSUM_COLUMNS]);
    free(sample->values);
}

const char *sample_log(void)
{
    static char text[LOG_RECORDS * 40] = "user,item,rating,time\n";
    size_t used = strcspn(text, "\n") + 1;
    for (int at = 0; at < LOG_RECORDS; at++)
        used += (size_t)snprintf(text + used, sizeof text - used, "customer-%d,item-%d,%d,17%08d\n", at / 97,
                                 at % 101, 1 + at % 5, at);
    return test_file(text, used);
}
