/* The dense and sparse products, the Cholesky inverse, selection and the SVD, against plain loops in float64.
 */
#include <stdlib.h>

#include "base/random.h"
#include "check.h"
#include "dist/placement.h"
#include "kernels/algebra/cholesky.h"
#include "kernels/algebra/product.h"
#include "kernels/algebra/select.h"
#include "kernels/algebra/svd.h"
#include "samples.h"

static sparsum_context *context;
static arena host, device;
static uint64_t draws;

static void no_plan(sparsum_context *dry, const void *data)
{
    (void)dry, (void)data;
}

static float *random_numbers(int64_t count)
{
    float *numbers = arena_take(&host, count, sizeof *numbers);
    for (int64_t at = 0; at < count; at++)
        numbers[at] = random_uniform(1, draws++) - 0.5F;
    return numbers;
}

static void *put(const void *numbers, int64_t count)
{
    void *copy = arena_take(&device, count, 4);
    arena_put(&device, copy, numbers, 4 * (size_t)count);
    return copy;
}

static void *get(const void *numbers, int64_t count)
{
    void *copy = arena_take(&host, count, 4);
    CHECK_OK(AS_CALL(context, arena_fetch(&device, copy, numbers, 4 * (size_t)count)));
    return copy;
}

/* Bit 0 of the form transposes its storage; 2 and 4 keep a triangle. */
static dense_view in_form(const float *numbers, int32_t rows, int32_t columns, int form)
{
    int32_t stored[2] = {form & 1 ? columns : rows, form & 1 ? rows : columns};
    dense_view view = view_of(numbers, stored[0], stored[1]);
    view = form & 1 ? view_transposed(view) : view;
    return form & 2 ? view_lower(view) : form & 4 ? view_upper(view) : view;
}

static double number_in(const float *numbers, int64_t rows, int64_t columns, int form, int64_t row,
                        int64_t column)
{
    bool cut = (form & 2 && column > row) || (form & 4 && column < row);
    return cut ? 0 : numbers[form & 1 ? column * rows + row : row * columns + column];
}

static void check_product(int32_t rows, int32_t columns, int32_t depth, int left_form, int right_form,
                          bool adds)
{
    const float *left = random_numbers((int64_t)rows * depth);
    const float *right = random_numbers((int64_t)depth * columns);
    const float *old = random_numbers((int64_t)rows * columns);
    dense_product job = {view_of(put(old, (int64_t)rows * columns), rows, columns),
                         in_form(put(left, (int64_t)rows * depth), rows, depth, left_form),
                         in_form(put(right, (int64_t)depth * columns), depth, columns, right_form), -2, adds};
    product_dense(context, device.space, &job);
    const float *found = get(job.to.values, (int64_t)rows * columns);
    for (int64_t at = 0; at < (int64_t)rows * columns; at += 1 + (rows > 100) * 6) {
        double sum = adds ? old[at] : 0;
        for (int64_t step = 0; step < depth; step++)
            sum -= 2 * number_in(left, rows, depth, left_form, at / columns, step) *
                   number_in(right, depth, columns, right_form, step, at % columns);
        CHECK_NEAR(found[at], sum, 2e-5);
    }
}

static void dense_products_in_every_form(void)
{
    for (int form = 0; form < 36; form++)
        check_product(1 + form % 7, 3 + 2 * form, 1 + 5 * form, form % 6, form / 6, form % 5 < 2);
    for (int form = 0; form < 6; form++)
        check_product(270, 300, 290, form, (5 * form + 3) % 6, form % 2);
}

static void a_row_has_the_same_bits_among_any_others(void)
{
    enum { ROWS = 200, COLUMNS = 211, DEPTH = 141 };
    dense_view left = view_of(put(random_numbers(ROWS * DEPTH), ROWS * DEPTH), ROWS, DEPTH);
    dense_view right = in_form(put(random_numbers(DEPTH * COLUMNS), DEPTH * COLUMNS), DEPTH, COLUMNS, 1);
    float *to = arena_take(&device, ROWS * COLUMNS, sizeof *to);
    product_dense(context, device.space, &(dense_product){view_of(to, ROWS, COLUMNS), left, right, 1, false});
    const float *all = get(to, ROWS * COLUMNS);
    product_dense(
        context, device.space,
        &(dense_product){view_of(to, 1, COLUMNS), view_part(left, 77, 0, 1, DEPTH), right, 1, false});
    const float *one = get(to, COLUMNS);
    for (int column = 0; column < COLUMNS; column++)
        CHECK(one[column] == all[77 * COLUMNS + column]);
}

/* The first row is full, and the second empty. */
static block random_block(int32_t rows, int32_t columns, uint32_t one_in)
{
    int32_t *offsets = arena_take(&host, rows + 1LL, sizeof *offsets);
    int32_t *indices = arena_take(&host, (int64_t)rows * columns, sizeof *indices);
    int32_t count = 0;
    for (int32_t row = 0; row < rows; offsets[++row] = count)
        for (int32_t column = 0; column < columns; column++)
            if (row == 0 || (row > 1 && next_below(&draws, one_in) == 0))
                indices[count++] = column;
    return (block){0, rows, 0, columns, count, offsets, indices, random_numbers(count)};
}

static void check_sparse_product(int32_t rows, int32_t depth, int32_t columns, bool lower)
{
    int64_t size = (int64_t)rows * columns;
    block left = random_block(rows, depth, 3);
    block right = random_block(depth, columns, 9);
    const float *old = random_numbers(size);
    double *sums = arena_take(&host, size, sizeof *sums);
    for (int64_t row = 0; row < rows; row++)
        for (int32_t step = left.offsets[row]; step < left.offsets[row + 1]; step++)
            for (int32_t at = right.offsets[left.indices[step]]; at < right.offsets[left.indices[step] + 1];
                 at++)
                sums[row * columns + right.indices[at]] += (double)left.values[step] * right.values[at];
    dense_view to = in_form(put(old, size), rows, columns, lower ? 2 : 0);
    left = block_mirror(&device, &left);
    right = block_mirror(&device, &right);
    product_sparse(context, device.space, to, &left, &right);
    const float *found = get(to.values, size);
    for (int64_t at = 0; at < size; at++)
        CHECK_NEAR(found[at], old[at] + (lower && at % columns > at / columns ? 0 : sums[at]), 1e-5);
}

static void sparse_products_of_long_and_wide_rows(void)
{
    check_sparse_product(50, 1300, 50, true);
    check_sparse_product(5, 20, 30000, false);
}

/* Equal terms round alike, so their errors add up. */
static void a_million_equal_terms_keep_their_sum(void)
{
    enum { TERMS = 1 << 20 };
    int32_t *numbers = arena_take(&host, TERMS + 1, sizeof *numbers);
    float *values = arena_take(&host, TERMS, sizeof *values);
    for (int32_t at = 0; at < TERMS; at++) {
        numbers[at + 1] = at + 1;
        values[at] = 0.7F;
    }
    block left = {0, 1, 0, TERMS, TERMS, (const int32_t[]){0, TERMS}, numbers, values};
    block right = {0, TERMS, 0, 1, TERMS, numbers, arena_take(&host, TERMS, sizeof *numbers), values};
    left = block_mirror(&device, &left);
    right = block_mirror(&device, &right);
    float *sum = arena_take_zeros(&device, 1, sizeof *sum);
    product_sparse(context, device.space, view_of(sum, 1, 1), &left, &right);
    CHECK_NEAR(*(float *)get(sum, 1) / TERMS, 0.49, 1e-5);
}

static void check_inverse(int64_t size)
{
    const float *root = random_numbers(size * 8);
    float *matrix = random_numbers(size * size); /* its upper triangle stays noise */
    for (int64_t row = 0; row < size; row++)
        for (int64_t column = 0; column <= row; column++) {
            matrix[row * size + column] = row == column ? 0.3F + (float)(row % 5) : 0;
            for (int64_t at = 0; at < 8; at++)
                matrix[row * size + column] += root[row * 8 + at] * root[column * 8 + at];
        }
    float *square = put(matrix, size * size);
    cholesky_invert(context, device.space, view_of(square, size, size));
    const float *factor = get(square, size * size);
    /* A Y Y' x must be x. */
    const float *given = random_numbers(size);
    double *steps = arena_take(&host, 3 * size, sizeof *steps);
    for (int64_t at = 0; at < size * size; at++)
        steps[at % size] += at % size >= at / size ? factor[at] * given[at / size] : 0;
    for (int64_t at = 0; at < size * size; at++)
        steps[size + at / size] += at % size >= at / size ? factor[at] * steps[at % size] : 0;
    for (int64_t at = 0; at < size * size; at++)
        steps[2 * size + at / size] +=
            matrix[larger(at / size, at % size) * size + smaller(at / size, at % size)] *
            steps[size + at % size];
    for (int64_t at = 0; at < size; at++)
        CHECK_NEAR(steps[2 * size + at], given[at], 1e-4);
}

static void cholesky_inverts(void)
{
    const int64_t sizes[] = {1, 2, 63, 64, 65, 200, 530};
    for (int at = 0; at < COUNT_OF(sizes); at++)
        check_inverse(sizes[at]);
}

/* With many ties, and some columns that are kept out. */
static void check_selection(int32_t columns, int32_t count, bool by_size)
{
    enum { ROWS = 4 };
    float *numbers = random_numbers((int64_t)ROWS * columns);
    float *scales = random_numbers(columns);
    float *shifts = random_numbers(columns);
    for (int64_t at = 0; at < (int64_t)ROWS * columns; at++)
        numbers[at] = at / columns == 3 ? numbers[at] : roundf(20 * numbers[at]);
    for (int32_t column = 0; column < columns; column++) {
        scales[column] = (float)(1 + column % 2);
        shifts[column] = column % 11 == 3 ? NAN : roundf(3 * shifts[column]);
    }
    block hidden = random_block(ROWS, columns, 5);
    selection job = {view_of(put(numbers, (int64_t)ROWS * columns), ROWS, columns),
                     put(scales, columns),
                     put(shifts, columns),
                     block_mirror(&device, &hidden),
                     by_size,
                     count,
                     arena_take(&device, (int64_t)ROWS * count, 4),
                     arena_take(&device, (int64_t)ROWS * count, 4)};
    select_largest(context, device.space, &job);
    const int32_t *found = get(job.columns, (int64_t)ROWS * count);
    const float *values = get(job.values, (int64_t)ROWS * count);
    float *keys = arena_take(&host, columns, sizeof *keys);
    for (int64_t row = 0; row < ROWS; row++, numbers += columns, found += count, values += count) {
        for (int32_t column = 0; column < columns; column++) {
            float own = numbers[column] = numbers[column] * scales[column] + shifts[column];
            keys[column] = !by_size ? own : own != 0 ? fabsf(own) : NAN;
        }
        for (int32_t at = hidden.offsets[row]; at < hidden.offsets[row + 1]; at++)
            keys[hidden.indices[at]] = NAN;
        int32_t place = 0;
        for (int32_t column = 0; column < columns; column++) {
            int32_t better = 0;
            for (int32_t other = 0; other < columns && better < count; other++)
                better += keys[other] > keys[column] || (keys[other] == keys[column] && other < column);
            if (better < count && !isnan(keys[column])) {
                CHECK(found[place] == column && values[place] == numbers[column]);
                place++;
            }
        }
        for (; place < count; place++)
            CHECK(found[place] == -1);
    }
}

static void selection_takes_the_largest_and_the_earliest(void)
{
    const int32_t shapes[][2] = {{1, 1}, {7, 7}, {100, 1}, {700, 10}, {700, 650}, {1500, 300}};
    for (int at = 0; at < 2 * COUNT_OF(shapes); at++)
        check_selection(shapes[at / 2][0], shapes[at / 2][1], at % 2);
}

/* Blocks of ones along the diagonal have the singular values sqrt(rows x columns). */
static void the_svd_finds_known_values(void)
{
    enum { BLOCKS = 12, RANK = 5, WIDTH = 16, WIDE = 3, ROWS = BLOCKS * (BLOCKS + 1) / 2 };
    csr cells = {ROWS,
                 BLOCKS * WIDE,
                 0,
                 arena_take(&host, ROWS + 1, 8),
                 arena_take(&host, ROWS * WIDE, 4),
                 arena_take(&host, ROWS * WIDE, 4),
                 .on_gpu = NULL};
    for (int32_t part = 0, row = 0; part < BLOCKS; part++)
        for (int32_t own = 0; own < BLOCKS - part; own++, cells.offsets[++row] = cells.entries)
            for (int32_t column = 0; column < WIDE; column++) {
                cells.values[cells.entries] = 1;
                cells.indices[cells.entries++] = part * WIDE + column;
            }
    for (int columns_only = 0; columns_only < 2; columns_only++) {
        workspace work = workspace_open(context, device.space, ROWS, WIDTH);
        sparse_table table = {0};
        share_rows(context, &cells, &table.share);
        sparse_open(&work, WIDTH, WIDTH, true, &table);
        singular_vectors found;
        svd_find(&work.memory, &table, &(svd_request){RANK, WIDTH, 3, 1e-3, columns_only, false, 0}, &found);
        const float *vectors = get(found.sides[SPARSUM_COLUMNS].values, BLOCKS * WIDE * WIDTH);
        CHECK(found.count == RANK);
        for (int component = 0; component < RANK; component++) {
            CHECK_NEAR(found.squares[component], WIDE * (BLOCKS - component), 1e-3);
            for (int column = 0; column < BLOCKS * WIDE; column++)
                CHECK_NEAR(fabsf(vectors[column * WIDTH + component]),
                           column / WIDE == component ? sqrt(BLOCKS - component) : 0, 2e-3);
        }
        sparse_release(&table);
        arena_release(&work.memory);
    }
}

int main(void)
{
    context = test_context(3);
    CHECK_OK(AS_CALL(context, device_choose(context, &(job_needs){"a test", "", 0, no_plan, NULL, false})));
    host = arena_in(context, ON_HOST);
    device = arena_in(context, context->space);
    RUN(dense_products_in_every_form);
    RUN(a_row_has_the_same_bits_among_any_others);
    RUN(sparse_products_of_long_and_wide_rows);
    RUN(a_million_equal_terms_keep_their_sum);
    RUN(cholesky_inverts);
    RUN(selection_takes_the_largest_and_the_earliest);
    RUN(the_svd_finds_known_values);
    arena_release(&device);
    arena_release(&host);
    sparsum_context_free(context);
    return 0;
}
