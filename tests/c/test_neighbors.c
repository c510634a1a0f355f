/* Neighbour lists against a brute force in float64, on tables that reach every path of the search. */
#include <stdio.h>
#include <stdlib.h>

#include "check.h"
#include "samples.h"

enum { CHECKED_QUERIES = 60 };

typedef enum value_kind {
    STARS,
    HALF_STARS,
    ONES,
    VOTES,
    SIGNED,
    COUNTS,
    FLOATS,
    SIGNED_FLOATS,
    ANY_SIZE
} value_kind;

static float draw_value(value_kind kind, int32_t row, uint64_t *state)
{
    float uniform = (float)(1 + next_below(state, 1 << 24)) / (1 << 24);
    float values[] = {[STARS] = (float)(1 + next_below(state, 5)),
                      [HALF_STARS] = (float)next_below(state, 11) / 2,
                      [ONES] = 1,
                      [VOTES] = (float)next_below(state, 7) - 3,
                      [SIGNED] = (float)next_below(state, 255) - 127,
                      [COUNTS] = floorf(1 / (uniform + 0.004F)),
                      [FLOATS] = uniform * uniform * 7,
                      [SIGNED_FLOATS] = uniform - 0.4F,
                      [ANY_SIZE] = ldexpf(uniform, row % 200 - 100)};
    return values[kind];
}

/* Row r has about longest / sqrt(1 + r) entries, and columns are popular by a power law. */
static sample_table skewed_table(int32_t rows, int32_t columns, int32_t longest, int skew, value_kind kind)
{
    uint64_t state = (uint64_t)rows * 31 + kind;
    int64_t room = (int64_t)(2 * longest * sqrt(rows)) + 3 * (int64_t)rows;
    sample_table table = {
        rows, columns, 0, {test_allocate(room, 4), test_allocate(room, 4)}, test_allocate(room, 4)};
    int32_t *last_row = test_allocate(columns, sizeof *last_row);
    for (int32_t place = 0; place < rows; place++) {
        int32_t row = (int32_t)((int64_t)place * 7919 % rows);
        for (int draws = (int)(longest / sqrt(1.0 + place)) + (int)next_below(&state, 3); draws > 0;
             draws--) {
            int32_t column = (int32_t)(columns * pow(next_below(&state, 1 << 30) / 0x1p30, skew));
            if (last_row[column] == row + 1)
                continue;
            last_row[column] = row + 1;
            table.numbers[0][table.count] = row;
            table.numbers[1][table.count] = column;
            table.values[table.count++] = draw_value(kind, row, &state);
        }
    }
    free(last_row);
    return table;
}

typedef struct found_lists {
    int64_t *first; /* by vector */
    int32_t *length;
    int32_t *neighbors;
    float *similarities;
    int64_t rows;
} found_lists;

static found_lists find(sparsum_context *context, const sample_table *sample,
                        const sparsum_neighbors_options *options)
{
    int32_t vectors = options->of == SPARSUM_ROWS ? sample->rows : sample->columns;
    int64_t room =
        (int64_t)(options->ids ? options->id_count : vectors) * (options->k < vectors ? options->k : vectors);
    found_lists found = {test_allocate(vectors, 8), test_allocate(vectors, 4), test_allocate(room, 4),
                         test_allocate(room, 4), 0};
    sparsum_table *table = sample_to_table(context, sample);
    sparsum_result *result;
    CHECK_OK(sparsum_neighbors(context, table, options, &result, &last_error));
    for (int64_t rows = 1; rows > 0;) {
        CHECK_OK(sparsum_result_next(result, &rows, &last_error));
        CHECK(found.rows + rows <= room);
        for (int64_t row = 0; row < rows; row++, found.rows++) {
            int32_t vector = ((const int32_t *)sparsum_result_column(result, 0)->values)[row];
            if (found.length[vector]++ == 0)
                found.first[vector] = found.rows;
            found.neighbors[found.rows] = ((const int32_t *)sparsum_result_column(result, 1)->values)[row];
            found.similarities[found.rows] = ((const float *)sparsum_result_column(result, 2)->values)[row];
        }
    }
    sparsum_result_free(result);
    sparsum_table_free(table);
    return found;
}

static void free_lists(found_lists *found)
{
    free(found->first);
    free(found->length);
    free(found->neighbors);
    free(found->similarities);
}

typedef struct oracle {
    const sample_table *sample;
    const sparsum_neighbors_options *options;
    const int32_t *vector_of, *dimension_of; /* by entry */
    int32_t vectors, dimensions;
    double *values;  /* by entry: as the metric counts them */
    double *squares; /* by vector */
} oracle;

static oracle make_oracle(const sample_table *sample, const sparsum_neighbors_options *options)
{
    bool of_rows = options->of == SPARSUM_ROWS;
    oracle made = {sample,
                   options,
                   sample->numbers[!of_rows],
                   sample->numbers[of_rows],
                   of_rows ? sample->rows : sample->columns,
                   of_rows ? sample->columns : sample->rows,
                   test_allocate(sample->count, 8),
                   NULL};
    made.squares = test_allocate(made.vectors, 8);
    double *sums = test_allocate(made.vectors, 8);
    double *counts = test_allocate(made.vectors, 8);
    for (int64_t at = 0; at < sample->count; at++) {
        sums[made.vector_of[at]] += sample->values[at];
        counts[made.vector_of[at]]++;
    }
    for (int64_t at = 0; at < sample->count; at++) {
        int32_t vector = made.vector_of[at];
        double value = sample->values[at] - (options->center ? sums[vector] / counts[vector] : 0);
        made.values[at] = options->metric == SPARSUM_JACCARD ? value != 0 : value;
        made.squares[vector] += made.values[at] * made.values[at];
    }
    free(sums);
    free(counts);
    return made;
}

/* 0 where a vector is no candidate. */
static double *all_similarities(const oracle *truth, int32_t query)
{
    const sparsum_neighbors_options *options = truth->options;
    int64_t *entry_in = test_allocate(truth->dimensions, 8);
    int32_t *overlaps = test_allocate(truth->vectors, 4);
    double *dots = test_allocate(truth->vectors, 8);
    for (int64_t at = 0; at < truth->sample->count; at++)
        if (truth->vector_of[at] == query)
            entry_in[truth->dimension_of[at]] = at + 1;
    for (int64_t at = 0; at < truth->sample->count; at++)
        if (entry_in[truth->dimension_of[at]]) {
            dots[truth->vector_of[at]] +=
                truth->values[at] * truth->values[entry_in[truth->dimension_of[at]] - 1];
            overlaps[truth->vector_of[at]]++;
        }
    for (int32_t other = 0; other < truth->vectors; other++) {
        double a = truth->squares[query];
        double b = truth->squares[other];
        if (other == query || dots[other] <= 0 || overlaps[other] < options->min_overlap)
            dots[other] = 0;
        else if (options->metric != SPARSUM_DOT)
            dots[other] /= options->shrink +
                           (options->metric == SPARSUM_COSINE ? sqrt(a) * sqrt(b) : a + b - dots[other]);
    }
    free(entry_in);
    free(overlaps);
    return dots;
}

/* With a tolerance of 0, this admits exactly one list: that of the float32 similarities, ties to the earlier.
 */
static void check_query(const oracle *truth, const found_lists *found, int32_t query, double tolerance)
{
    double *expected = all_similarities(truth, query);
    const int32_t *neighbors = found->neighbors + found->first[query];
    const float *similarities = found->similarities + found->first[query];
    int32_t length = found->length[query];
    bool full = length == truth->options->k;
    CHECK(length <= truth->options->k);
    for (int32_t place = 0; place < length; place++) {
        int32_t other = neighbors[place];
        double unit =
            truth->options->metric == SPARSUM_DOT ? sqrt(truth->squares[query] * truth->squares[other]) : 1;
        CHECK(other != query && similarities[place] > 0);
        CHECK_NEAR(similarities[place], (float)expected[other], tolerance * unit);
        CHECK(place == 0 || similarities[place - 1] > similarities[place] ||
              (similarities[place - 1] == similarities[place] && neighbors[place - 1] < other));
        expected[other] = 0;
    }
    float worst = full ? similarities[length - 1] : 0;
    for (int32_t other = 0; other < truth->vectors; other++) {
        double unit =
            truth->options->metric == SPARSUM_DOT ? sqrt(truth->squares[query] * truth->squares[other]) : 1;
        CHECK((float)expected[other] <= worst + tolerance * unit);
        CHECK(tolerance > 0 || !full || (float)expected[other] < worst || other > neighbors[length - 1]);
    }
    free(expected);
}

static const double FLOAT_TOLERANCE = 2e-6;

static void check_in(sparsum_context *context, const sample_table *sample, sparsum_neighbors_options options,
                     double tolerance)
{
    options.size = sizeof options;
    found_lists found = find(context, sample, &options);
    oracle truth = make_oracle(sample, &options);
    CHECK(found.rows > 0);
    for (int32_t index = 0; index < options.id_count; index++)
        check_query(&truth, &found, (int32_t)strtol(options.ids[index].data, NULL, 10), tolerance);
    /* The vectors of some entries, which are the long ones, and some others. */
    for (int64_t step = 0; step < CHECKED_QUERIES && !options.ids; step++)
        check_query(&truth, &found,
                    step % 2
                        ? truth.vector_of[sample->count * step / CHECKED_QUERIES * step / CHECKED_QUERIES]
                        : (int32_t)((truth.vectors - 1) * step / (CHECKED_QUERIES - 2)),
                    tolerance);
    free(truth.values);
    free(truth.squares);
    free_lists(&found);
}

static void check_table(const sample_table *sample, sparsum_neighbors_options options, double tolerance)
{
    sparsum_context *context = test_context(2);
    check_in(context, sample, options, tolerance);
    sparsum_context_free(context);
}

#define OPTIONS(...) ((sparsum_neighbors_options){__VA_ARGS__})

static void every_kind_of_value(void)
{
    for (value_kind kind = STARS; kind <= ANY_SIZE; kind++) {
        sample_table sample = skewed_table(1100, 2500, 1500, 3, kind);
        double tolerance = kind <= COUNTS ? 0 : FLOAT_TOLERANCE;
        check_table(&sample, OPTIONS(.of = SPARSUM_ROWS, .k = 20), tolerance);
        check_table(&sample, OPTIONS(.of = SPARSUM_COLUMNS, .k = 7), tolerance);
        sample_free(&sample);
    }
}

static void every_measure(void)
{
    for (int floats = 0; floats < 2; floats++) {
        sample_table sample = skewed_table(900, 1500, 700, 3, floats ? SIGNED_FLOATS : HALF_STARS);
        double tolerance = floats ? FLOAT_TOLERANCE : 0;
        check_table(&sample, OPTIONS(.k = 9, .shrink = 12.5), tolerance);
        check_table(&sample, OPTIONS(.k = 9, .metric = SPARSUM_DOT), tolerance);
        check_table(&sample, OPTIONS(.k = 9, .metric = SPARSUM_JACCARD), 0);
        check_table(&sample, OPTIONS(.k = 9, .metric = SPARSUM_JACCARD, .shrink = 3, .min_overlap = 2), 0);
        check_table(&sample, OPTIONS(.k = 9, .min_overlap = 5), tolerance);
        check_table(&sample, OPTIONS(.of = SPARSUM_COLUMNS, .k = 9, .min_overlap = 2), tolerance);
        check_table(&sample, OPTIONS(.k = 9, .center = true), FLOAT_TOLERANCE);
        check_table(&sample, OPTIONS(.of = SPARSUM_COLUMNS, .k = 9, .center = true, .shrink = 1),
                    FLOAT_TOLERANCE);
        sample_free(&sample);
    }
}

static void lists_of_any_length(void)
{
    const int32_t lengths[] = {1, 682, 683, 1299, 1300, INT32_MAX};
    for (int index = 0; index < 6; index++) {
        sample_table sample = skewed_table(1300, 400, 200, 3, index % 2 ? FLOATS : STARS);
        check_table(&sample, OPTIONS(.k = lengths[index]), index % 2 ? FLOAT_TOLERANCE : 0);
        sample_free(&sample);
    }
}

static void very_long_vectors(void)
{
    for (int floats = 0; floats < 2; floats++) {
        sample_table sample = skewed_table(12, 130000, 260000, 1, floats ? FLOATS : HALF_STARS);
        check_table(&sample, OPTIONS(.k = 20), floats ? FLOAT_TOLERANCE : 0);
        sample_free(&sample);
    }
}

/* More vectors than a tile holds; most have few products, and a few have many. */
static void very_many_vectors(void)
{
    for (int floats = 0; floats < 2; floats++) {
        sample_table sample = skewed_table(150001, 400000, 1200, 2, floats ? FLOATS : STARS);
        check_table(&sample, OPTIONS(.k = 5), floats ? FLOAT_TOLERANCE : 0);
        check_table(&sample, OPTIONS(.k = 5, .min_overlap = 2), floats ? FLOAT_TOLERANCE : 0);
        sample_free(&sample);
    }
}

static void dense_parts_in_several_tiles(void)
{
    for (int floats = 0; floats < 2; floats++) {
        sample_table sample = skewed_table(floats ? 13000 : 25001, 300, 500, 2, floats ? FLOATS : STARS);
        check_table(&sample, OPTIONS(.k = 10), floats ? FLOAT_TOLERANCE : 0);
        sample_free(&sample);
    }
}

static void dense_vectors(void)
{
    sample_table sample = skewed_table(700, 20, 4000, 1, SIGNED_FLOATS);
    check_table(&sample, OPTIONS(.k = 15), FLOAT_TOLERANCE);
    check_table(&sample, OPTIONS(.k = 15, .metric = SPARSUM_DOT, .center = true), FLOAT_TOLERANCE);
    sample_free(&sample);
}

/* Without a shortcut, these would be 10^10 products. */
static void many_identical_vectors(void)
{
    sample_table sample = skewed_table(100000, 3, 8, 1, ONES);
    check_table(&sample, OPTIONS(.k = 4), 0);
    check_table(&sample,
                OPTIONS(.k = 4, .ids = (sparsum_text[]){{"99999", 5}, {"0", 1}, {"99998", 5}}, .id_count = 3),
                0);
    int32_t *rows = sample.numbers[0];
    sample = (sample_table){3, 100000, sample.count, {sample.numbers[1], rows}, sample.values};
    check_table(&sample, OPTIONS(.of = SPARSUM_COLUMNS, .k = 1, .metric = SPARSUM_JACCARD), 0);
    sample_free(&sample);
}

static void chosen_vectors(void)
{
    const sparsum_text ids[] = {{"1099", 4}, {"0", 1}, {"219", 3}, {"0", 1}, {"500", 3}};
    sample_table sample = skewed_table(1100, 2500, 1500, 3, STARS);
    check_table(&sample, OPTIONS(.k = 30, .ids = ids, .id_count = 5), 0);
    check_table(&sample, OPTIONS(.of = SPARSUM_COLUMNS, .k = 30, .center = true, .ids = ids, .id_count = 5),
                FLOAT_TOLERANCE);
    sample_free(&sample);
}

static void the_same_at_any_thread_count(void)
{
    sample_table sample = skewed_table(2000, 900, 900, 3, SIGNED_FLOATS);
    found_lists found[2];
    for (int run = 0; run < 2; run++) {
        sparsum_context *context = test_context(run ? 5 : 1);
        found[run] = find(context, &sample, &OPTIONS(.size = sizeof(sparsum_neighbors_options), .k = 10));
        sparsum_context_free(context);
    }
    CHECK(found[0].rows == found[1].rows && found[0].rows > 0);
    for (int64_t row = 0; row < found[0].rows; row++)
        CHECK(found[0].neighbors[row] == found[1].neighbors[row] &&
              found[0].similarities[row] == found[1].similarities[row]);
    free_lists(&found[0]);
    free_lists(&found[1]);
    sample_free(&sample);
}

static void within_a_memory_limit(void)
{
    sample_table sample = skewed_table(3000, 2500, 1500, 3, STARS);
    sparsum_context_options options = test_options();
    uint64_t least = strcmp(options.device, "cpu") == 0 ? 6 << 20 : 3 << 19; /* a GPU goes in parts */
    for (options.memory_limit = least; options.memory_limit < 40 << 20; options.memory_limit *= 2) {
        sparsum_context *context = test_context_with(options);
        check_in(context, &sample, OPTIONS(.k = 20), 0);
        CHECK(sparsum_context_usage(context)->peak_device_bytes <= options.memory_limit);
        sparsum_context_free(context);
    }
    options.memory_limit = 1 << 17;
    sparsum_context *context = test_context_with(options);
    sparsum_table *table = sample_to_table(context, &sample);
    sparsum_result *result;
    CHECK_FAILS(sparsum_neighbors(context, table, NULL, &result, &last_error), SPARSUM_NO_MEMORY,
                "--memory-limit");
    CHECK(!result);
    sparsum_table_free(table);
    sparsum_context_free(context);
    sample_free(&sample);
}

static void arrays_of_the_host_are_not_taken_for_a_gpus(void)
{
    sparsum_context_options options = test_options();
    sparsum_context *context = test_context_with(options);
    const float vectors[] = {1, 2, 3};
    int32_t neighbors[3];
    float scores[3];
    CHECK_FAILS(
        sparsum_neighbors_on_gpu(context, vectors, 3, 1, SPARSUM_COSINE, 1, neighbors, scores, &last_error),
        SPARSUM_BAD_ARGUMENT,
        strcmp(options.device, "cpu") == 0 ? "must name the one GPU" : "in the memory of cuda:");
    sparsum_context_free(context);
}

int main(void)
{
    RUN(every_kind_of_value);
    RUN(every_measure);
    RUN(lists_of_any_length);
    RUN(very_long_vectors);
    RUN(very_many_vectors);
    RUN(dense_parts_in_several_tiles);
    RUN(dense_vectors);
    RUN(many_identical_vectors);
    RUN(chosen_vectors);
    RUN(the_same_at_any_thread_count);
    RUN(within_a_memory_limit);
    RUN(arrays_of_the_host_are_not_taken_for_a_gpus);
    return 0;
}
