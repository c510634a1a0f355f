/* The search, judged concept by concept: the intents are the intersections of rows, and all the columns. */
#include <stdlib.h>

#include "base/portable.h"
#include "check.h"
#include "samples.h"

typedef struct shape {
    int32_t rows, columns;
    uint32_t crosses; /* in 1,000 cells */
    int32_t min_support;
} shape;

/* A set is a string of 1 and 0, so that falling order of strings is the order of the result. */
typedef struct intent {
    char *cells;
    int32_t support, size;
} intent;

typedef struct truth {
    shape form;
    char *table;
    intent *intents;
    int32_t count;
} truth;

static const char *row_of(const truth *known, int32_t row)
{
    return known->table + (int64_t)row * known->form.columns;
}

static bool row_has(const truth *known, int32_t row, const char *cells)
{
    for (int32_t column = 0; column < known->form.columns; column++)
        if (cells[column] > row_of(known, row)[column])
            return false;
    return true;
}

static int compare_intents(const void *first, const void *second)
{
    const intent *a = first;
    const intent *b = second;
    return a->support != b->support ? b->support - a->support : strcmp(b->cells, a->cells);
}

/* Adds the intersection of each intent so far with the row. */
static void meet_row(truth *known, int32_t row)
{
    intent *both = test_allocate(2LL * known->count, sizeof *both);
    for (int32_t at = 0; at < known->count; at++) {
        char *cells = both[known->count + at].cells = test_allocate(known->form.columns + 1, 1);
        both[at] = known->intents[at];
        for (int32_t column = 0; column < known->form.columns; column++)
            cells[column] = (char)(both[at].cells[column] & row_of(known, row)[column]);
    }
    qsort(both, 2 * (size_t)known->count, sizeof *both, compare_intents);
    int32_t count = 0;
    for (int32_t at = 0; at < 2 * known->count; at++) {
        if (count > 0 && compare_intents(&both[count - 1], &both[at]) == 0)
            free(both[at].cells);
        else
            both[count++] = both[at];
    }
    free(known->intents);
    known->intents = both;
    known->count = count;
}

/* Some rows and columns come twice, and every other table has a full column. */
static truth make_truth(shape form, uint64_t seed)
{
    truth known = {form, test_allocate((int64_t)form.rows * form.columns, 1),
                   test_allocate(1, sizeof(intent)), 1};
    bool full = seed % 2;
    for (int64_t at = 0; at < (int64_t)form.rows * form.columns; at++) {
        bool cross = next_below(&seed, 1000) < form.crosses || (full && at % form.columns == 3);
        known.table[at] = (char)(at / form.columns % 9 == 8     ? known.table[at - 2LL * form.columns]
                                 : at % form.columns % 11 == 10 ? known.table[at - 5]
                                                                : '0' + cross);
    }
    known.intents->cells = memset(test_allocate(form.columns + 1, 1), '1', (size_t)form.columns);
    for (int32_t row = 0; row < form.rows; row++)
        meet_row(&known, row);
    for (intent *own = known.intents; own < known.intents + known.count; own++) {
        for (int32_t row = 0; row < form.rows; row++)
            own->support += row_has(&known, row, own->cells);
        for (int32_t column = 0; column < form.columns; column++)
            own->size += own->cells[column] == '1';
    }
    qsort(known.intents, (size_t)known.count, sizeof(intent), compare_intents);
    return known;
}

/* Some of the empty cells are stored as 0. */
static sparsum_table *make_table(sparsum_context *context, const truth *known)
{
    int64_t cells = (int64_t)known->form.rows * known->form.columns;
    sample_table sample = {known->form.rows,
                           known->form.columns,
                           0,
                           {test_allocate(cells, 4), test_allocate(cells, 4)},
                           test_allocate(cells, 4)};
    for (int64_t at = 0; at < cells; at++) {
        sample.numbers[SPARSUM_ROWS][sample.count] = (int32_t)(at / sample.columns);
        sample.numbers[SPARSUM_COLUMNS][sample.count] = (int32_t)(at % sample.columns);
        sample.values[sample.count] = known->table[at] == '1' ? 2.5F : -(float)(at % 2);
        sample.count += known->table[at] == '1' || at % 13 == 0;
    }
    sparsum_table *table = sample_to_table(context, &sample);
    sample_free(&sample);
    return table;
}

static intent read_concept(const truth *known, const sparsum_result *result, int64_t row, int32_t *numbers)
{
    intent found = {test_allocate(known->form.columns + 1, 1),
                    ((const int32_t *)sparsum_result_column(result, 0)->values)[row],
                    sparsum_column_set(sparsum_result_column(result, 1), row, numbers)};
    for (int32_t column = 0; column < known->form.columns; column++)
        found.cells[column] = '0';
    for (int32_t at = 0; at < found.size; at++) {
        CHECK(at == 0 || numbers[at] > numbers[at - 1]);
        found.cells[numbers[at]] = '1';
    }
    if (sparsum_result_width(result) == 3) {
        CHECK(sparsum_column_set(sparsum_result_column(result, 2), row, numbers) == found.support);
        for (int32_t at = 0; at < found.support; at++)
            CHECK((at == 0 || numbers[at] > numbers[at - 1]) && row_has(known, numbers[at], found.cells));
    }
    return found;
}

static void check_options(sparsum_context *context, sparsum_table *table, const truth *known,
                          sparsum_concepts_options options)
{
    intent *found = test_allocate(known->count, sizeof *found);
    int32_t *numbers = test_allocate(known->form.rows + known->form.columns, sizeof *numbers);
    int32_t count = 0;
    sparsum_result *result;
    CHECK_OK(sparsum_concepts(context, table, &options, &result, &last_error));
    for (int64_t rows = 1; rows > 0;) {
        CHECK_OK(sparsum_result_next(result, &rows, &last_error));
        CHECK(count + rows <= known->count);
        for (int64_t row = 0; row < rows; row++)
            found[count++] = read_concept(known, result, row, numbers);
    }
    sparsum_result_free(result);
    if (options.unsorted)
        qsort(found, (size_t)count, sizeof *found, compare_intents);
    int32_t expected = 0;
    for (const intent *own = known->intents; own < known->intents + known->count; own++) {
        if (own->support < options.min_support || own->size < options.min_size ||
            (options.top && expected == options.top))
            continue;
        CHECK(expected < count && compare_intents(own, &found[expected]) == 0);
        free(found[expected++].cells);
    }
    int64_t counted;
    CHECK_OK(sparsum_count_concepts(context, table, &options, &counted, &last_error));
    CHECK(count == expected && counted == expected);
    free(found);
    free(numbers);
}

static void check_shape(shape form, uint64_t seed)
{
    truth known = make_truth(form, seed);
    sparsum_context *context = test_context(1 + (int32_t)(seed % 3));
    sparsum_table *table = make_table(context, &known);
    size_t size = sizeof(sparsum_concepts_options);
    int32_t typical = known.intents[known.count / 2].size;
    const sparsum_concepts_options all[] = {
        {.size = size},
        {.size = size, .min_support = form.min_support, .unsorted = true, .extents = true},
        {.size = size, .min_support = 1, .min_size = typical, .unsorted = true},
        {.size = size, .top = known.count / 7 + 1, .min_size = 2, .extents = true}};
    for (size_t index = 0; index < sizeof all / sizeof *all; index++)
        check_options(context, table, &known, all[index]);
    sparsum_table_free(table);
    sparsum_context_free(context);
    for (int32_t at = 0; at < known.count; at++)
        free(known.intents[at].cells);
    free(known.intents);
    free(known.table);
}

static void widths_around_each_word(void)
{
    uint64_t seed = 0;
    for (int32_t width = 32; width <= 256; width *= 2)
        for (int32_t columns = width - 1; columns <= width + 1; columns++) {
            check_shape((shape){10, columns, 850, 4}, seed++);
            check_shape((shape){28, columns, (uint32_t)(1800 / bits_for(width) / (1 + width / 128)), 2},
                        seed++);
        }
}

static void tall_wide_and_tiny(void)
{
    const shape forms[] = {{300, 11, 700, 30}, {100, 13, 900, 60}, {80, 600, 12, 2}, {24, 600, 100, 3},
                           {9, 9000, 150, 2},  {1, 1, 1000, 1},    {3, 5, 0, 1},     {4, 40, 1000, 5}};
    for (uint64_t seed = 0; seed < 2 * sizeof forms / sizeof *forms; seed++)
        check_shape(forms[seed / 2], seed);
}

/* Row r has every column but r, so each subset is a concept. That is enough for threads and warps to share.
 */
static void every_subset_comes_once(void)
{
    enum { SIZE = 21 };
    truth known = {.form = {SIZE, SIZE, 0, 0}, .table = test_allocate((int64_t)SIZE * SIZE, 1)};
    for (int32_t at = 0; at < SIZE * SIZE; at++)
        known.table[at] = at % (SIZE + 1) ? '1' : '0';
    sparsum_context *context = test_context(3);
    sparsum_table *table = make_table(context, &known);
    sparsum_concepts_options options = {.size = sizeof options, .unsorted = true};
    sparsum_result *result;
    CHECK_OK(sparsum_concepts(context, table, &options, &result, &last_error));
    bool *seen = test_allocate(1 << SIZE, sizeof *seen);
    int64_t count = 0;
    for (int64_t rows = 1; rows > 0; count += rows) {
        CHECK_OK(sparsum_result_next(result, &rows, &last_error));
        for (int64_t row = 0; row < rows; row++) {
            int32_t numbers[SIZE];
            int32_t size = sparsum_column_set(sparsum_result_column(result, 1), row, numbers);
            int32_t subset = 0;
            for (int32_t at = 0; at < size; at++)
                subset |= 1 << numbers[at];
            CHECK(!seen[subset] &&
                  ((const int32_t *)sparsum_result_column(result, 0)->values)[row] == SIZE - size);
            seen[subset] = true;
        }
    }
    CHECK(count == 1 << SIZE);
    sparsum_result_free(result);
    sparsum_table_free(table);
    sparsum_context_free(context);
    free(seen);
    free(known.table);
}

int main(void)
{
    sparsum_context_free(test_context(1)); /* skips at once without the device */
    RUN(widths_around_each_word);
    RUN(tall_wide_and_tiny);
    RUN(every_subset_comes_once);
    return 0;
}
