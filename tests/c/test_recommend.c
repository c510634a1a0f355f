/* recommend and predict against sorting every score. The factors are multiples of a quarter, so every sum is
 * exact in float32 and ties abound: the lists must match item for item. */
#include <stdlib.h>

#include "check.h"
#include "factor/factor_model.h"
#include "model/model.h"
#include "samples.h"
#include "table/view.h"

typedef struct scored {
    double score;
    int32_t item;
} scored;

typedef struct fixture {
    sparsum_context *context;
    sample_table cells;
    sparsum_model *model;
    factor_model arrays;
} fixture;

/* `spread` is how many values a factor can take: with 1, all are zero. */
static fixture make_fixture(sample_shape shape, int32_t rank, uint32_t spread, uint64_t memory_limit)
{
    sparsum_context_options options = test_options();
    options.threads = 3;
    options.memory_limit = memory_limit;
    fixture made = {test_context_with(options),
                    sample_make(shape, (uint64_t)rank),
                    NULL,
                    {.factors = {.rank = rank, .mean = 3, .lowest = 1, .highest = 5}}};
    sparsum_table *table = sample_to_table(made.context, &made.cells);
    const csr *view;
    CHECK_OK(table_view(made.context, table, SPARSUM_REPEATS_LAST, &view));
    CHECK_OK(model_new("the model", FACTOR_KIND, &made.model, &last_error));
    model_set_data(made.model, table->ids, view);
    sparsum_table_free(table);
    CHECK_OK(factor_model_add(made.model, &made.arrays, false, &last_error));
    uint64_t state = 9;
    int32_t middle = (int32_t)spread / 2;
    for (int axis = 0; axis < 2; axis++) {
        const factor_side *side = &made.arrays.factors.sides[axis];
        for (int64_t at = 0; at < (int64_t)side->count * rank; at++)
            side->vectors[at] = (float)((int32_t)next_below(&state, spread) - middle) / 4;
        for (int32_t at = 0; at < side->count; at++)
            side->biases[at] = (float)((int32_t)next_below(&state, spread) - middle) / 4;
    }
    for (int64_t at = 0; at < made.cells.count; at++)
        made.arrays.column_degrees[made.cells.numbers[SPARSUM_COLUMNS][at]]++;
    return made;
}

static void free_fixture(fixture *made)
{
    sparsum_model_free(made->model);
    sample_free(&made->cells);
    sparsum_context_free(made->context);
}

static double exact_score(const factors *model, int64_t user, int64_t item)
{
    double score = (double)model->mean + model->sides[SPARSUM_ROWS].biases[user] +
                   model->sides[SPARSUM_COLUMNS].biases[item];
    for (int32_t factor = 0; factor < model->rank; factor++)
        score += (double)model->sides[SPARSUM_ROWS].vectors[user * model->rank + factor] *
                 model->sides[SPARSUM_COLUMNS].vectors[item * model->rank + factor];
    return score;
}

static int better_first(const void *first, const void *second)
{
    const scored *a = first;
    const scored *b = second;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score) : a->item - b->item;
}

/* Every item that the user could be given, the best first. `cell` is the user's first, and moves past the
 * last. */
static int32_t rank_items(const fixture *made, int32_t user, int64_t *cell, scored *items, bool *known)
{
    const sample_table *cells = &made->cells;
    int32_t count = 0;
    *known = *cell < cells->count && cells->numbers[SPARSUM_ROWS][*cell] == user;
    for (int32_t item = 0; item < cells->columns; item++) {
        if (*cell < cells->count && cells->numbers[SPARSUM_ROWS][*cell] == user &&
            cells->numbers[SPARSUM_COLUMNS][*cell] == item)
            ++*cell;
        else if (*known)
            items[count++] = (scored){exact_score(&made->arrays.factors, user, item), item};
        else if (made->arrays.column_degrees[item] > 0)
            items[count++] = (scored){made->arrays.column_degrees[item], item};
    }
    qsort(items, (size_t)count, sizeof *items, better_first);
    return count;
}

/* Walks a result's rows across its batches. */
typedef struct walker {
    sparsum_result *result;
    int64_t row, rows;
} walker;

static bool step(walker *at)
{
    if (++at->row >= at->rows) {
        CHECK_OK(sparsum_result_next(at->result, &at->rows, &last_error));
        at->row = 0;
    }
    return at->rows > 0;
}

static int32_t integer_at(const walker *at, int32_t index)
{
    const sparsum_column *column = sparsum_result_column(at->result, index);
    return ((const int32_t *)column->values)[at->row * column->stride];
}

static float float_at(const walker *at, int32_t index)
{
    const sparsum_column *column = sparsum_result_column(at->result, index);
    return ((const float *)column->values)[at->row * column->stride];
}

static bool is_from_model(const walker *at, int32_t index)
{
    return integer_at(at, index) ==
           sparsum_ids_find(sparsum_result_column(at->result, index)->ids, (sparsum_text){"model", 5});
}

static void compare_lists(const fixture *made, int32_t count)
{
    sparsum_recommend_options options;
    sparsum_recommend_options_init(&options, sizeof options);
    options.count = count;
    options.rank_by = SPARSUM_RANK_BY_RATING;
    walker at = {0};
    CHECK_OK(sparsum_recommend(made->context, made->model, &options, &at.result, &last_error));
    scored *items = test_allocate(made->cells.columns, sizeof *items);
    int64_t cell = 0;
    for (int32_t user = 0; user < made->cells.rows; user++) {
        bool known;
        int32_t available = rank_items(made, user, &cell, items, &known);
        for (int32_t place = 0; place < available && place < count; place++) {
            CHECK(step(&at));
            CHECK(integer_at(&at, 0) == user && integer_at(&at, 1) == place + 1);
            CHECK_NEAR(float_at(&at, 3), items[place].score, 0);
            CHECK(integer_at(&at, 2) == items[place].item);
            CHECK(is_from_model(&at, 4) == (known && made->arrays.column_degrees[items[place].item] > 0));
        }
    }
    CHECK(!step(&at));
    CHECK(strncmp(sparsum_context_usage(made->context)->device, test_options().device, 3) == 0);
    sparsum_result_free(at.result);
    free(items);
}

static void compare(sample_shape shape, int32_t rank, uint32_t spread, int32_t count)
{
    fixture made = make_fixture(shape, rank, spread, 0);
    compare_lists(&made, count);
    free_fixture(&made);
}

static void ranks_around_every_step(void)
{
    static const int32_t ranks[] = {1, 7, 8, 9, 16, 17, 33, 64, 1024};
    for (int index = 0; index < COUNT_OF(ranks); index++)
        compare((sample_shape){.rows = 131, .columns = 259, .row_entries = 30, .gaps = true}, ranks[index], 9,
                10);
}

static void short_and_long_lists(void)
{
    static const int32_t counts[] = {1, 2, 32, 33, 100, 2499, 2500, INT32_MAX};
    for (int index = 0; index < COUNT_OF(counts); index++)
        compare((sample_shape){.rows = 19, .columns = 2500, .row_entries = 200, .full_row = true}, 5, 41,
                counts[index]);
}

static void sizes_around_a_panel(void)
{
    static const int32_t sizes[] = {1, 2, 63, 64, 65, 127, 128, 129, 256};
    for (int index = 0; index < COUNT_OF(sizes); index++)
        compare((sample_shape){.rows = sizes[COUNT_OF(sizes) - 1 - index],
                               .columns = sizes[index],
                               .row_entries = 3},
                4, 9, 10);
}

static void all_scores_equal(void)
{
    compare((sample_shape){.rows = 40, .columns = 700, .row_entries = 300}, 3, 1, 10);
}

static void many_items(void)
{
    compare((sample_shape){.rows = 4, .columns = 70001, .row_entries = 30000}, 3, 101, 10);
}

/* From 2,048 items on, a GPU takes most scores in float16 only. */
static void every_rank_of_the_tensor_cores(void)
{
    static const int32_t ranks[] = {1, 16, 17, 40, 64, 65, 128, 129, 256, 257};
    for (int index = 0; index < COUNT_OF(ranks); index++)
        compare(
            (sample_shape){.rows = ranks[index] <= 64 ? 270 : 70, .columns = 2100 + index, .row_entries = 50},
            ranks[index], 41, index % 2 ? 10 : 70);
}

/* Float16 keeps 11 bits, so it cannot tell these items apart, or puts them in the wrong order. */
static void scores_that_float16_confuses(void)
{
    fixture made = make_fixture((sample_shape){.rows = 90, .columns = 5000, .row_entries = 20}, 6, 41, 0);
    const factor_side *sides = made.arrays.factors.sides;
    uint64_t state = 3;
    for (int32_t at = 0; at < 6 * sides[SPARSUM_ROWS].count; at++)
        sides[SPARSUM_ROWS].vectors[at] = (float)next_below(&state, 7) - 3;
    for (int32_t at = 0; at < 6 * sides[SPARSUM_COLUMNS].count; at++)
        sides[SPARSUM_COLUMNS].vectors[at] = 32768 + (float)next_below(&state, 150);
    compare_lists(&made, 10);
    free_fixture(&made);
}

/* A few such users are served one by one, and many by the float32 kernel. */
static void too_many_ties_for_the_tensor_cores(void)
{
    compare((sample_shape){.rows = 5, .columns = 9000, .row_entries = 3}, 3, 1, 10);
    compare((sample_shape){.rows = 4500, .columns = 2048, .row_entries = 3}, 1, 1, 2);
}

/* The last user has seen everything, and so has a block with no rows. */
static void tiny_blocks(void)
{
    CHECK(setenv("SPARSUM_BLOCK_ENTRIES", "25", 1) == 0);
    compare((sample_shape){.rows = 50, .columns = 140, .row_entries = 9, .full_row = true}, 6, 9, 7);
    CHECK(unsetenv("SPARSUM_BLOCK_ENTRIES") == 0);
}

static void within_a_memory_limit(void)
{
    const uint64_t limit = 400000;
    fixture made =
        make_fixture((sample_shape){.rows = 3000, .columns = 300, .row_entries = 40}, 16, 9, limit);
    compare_lists(&made, 10);
    CHECK(sparsum_context_usage(made.context)->peak_device_bytes <= limit);
    free_fixture(&made);
}

static void predictions_are_clipped_scores(void)
{
    fixture made = make_fixture((sample_shape){.rows = 60, .columns = 50, .row_entries = 20}, 11, 9, 0);
    /* More pairs than one batch holds; some users and items are past the model's. */
    sample_table pairs = {.rows = 64, .columns = 53, .count = PAIR_BATCH + 1000};
    uint64_t state = 3;
    for (int axis = 0; axis < 2; axis++) {
        pairs.numbers[axis] = test_allocate(pairs.count, sizeof(int32_t));
        for (int64_t at = 0; at < pairs.count; at++)
            pairs.numbers[axis][at] =
                (int32_t)next_below(&state, (uint32_t)(axis ? pairs.columns : pairs.rows));
    }
    sparsum_table *table = sample_to_table(made.context, &pairs);
    walker at = {0};
    CHECK_OK(sparsum_predict(made.context, made.model, table, &at.result, &last_error));
    const factors *model = &made.arrays.factors;
    for (int64_t pair = 0; pair < pairs.count; pair++) {
        int32_t user = pairs.numbers[SPARSUM_ROWS][pair];
        int32_t item = pairs.numbers[SPARSUM_COLUMNS][pair];
        double fallback = 3 + (user < 60 ? model->sides[SPARSUM_ROWS].biases[user] : 0) +
                          (item < 50 ? model->sides[SPARSUM_COLUMNS].biases[item] : 0);
        bool known = user < 60 && item < 50;
        CHECK(step(&at) && integer_at(&at, 0) == user && integer_at(&at, 1) == item &&
              is_from_model(&at, 3) == known);
        CHECK_NEAR(float_at(&at, 2), fmin(5, fmax(1, known ? exact_score(model, user, item) : fallback)), 0);
    }
    CHECK(!step(&at));
    sparsum_result_free(at.result);
    sparsum_table_free(table);
    sample_free(&pairs);
    free_fixture(&made);
}

int main(void)
{
    RUN(ranks_around_every_step);
    RUN(short_and_long_lists);
    RUN(sizes_around_a_panel);
    RUN(all_scores_equal);
    RUN(many_items);
    RUN(every_rank_of_the_tensor_cores);
    RUN(scores_that_float16_confuses);
    RUN(too_many_ties_for_the_tensor_cores);
    RUN(tiny_blocks);
    RUN(within_a_memory_limit);
    RUN(predictions_are_clipped_scores);
    return 0;
}
