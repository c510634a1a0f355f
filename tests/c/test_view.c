/* Views and blocks against a dense table that is filled record by record. */
#include <stdlib.h>

#include "check.h"
#include "samples.h"
#include "table/block.h"
#include "table/view.h"

enum { ROWS = 300, COLUMNS = 700, RECORDS = 200000 };

typedef struct dense_cell {
    int count;
    double sum, highest, latest, latest_time;
} dense_cell;

static int32_t rows[RECORDS];
static int32_t columns[RECORDS];
static float values[RECORDS];
static double times[RECORDS];
static dense_cell dense[ROWS][COLUMNS];

/* Rows run from empty to several times the columns; their first and last stay empty. */
static void make_records(bool grouped, bool timed)
{
    uint64_t state = 7;
    memset(dense, 0, sizeof dense);
    for (int at = 0; at < RECORDS; at++) {
        double along = (grouped ? (uint32_t)at : next_below(&state, RECORDS)) / (double)RECORDS;
        rows[at] = 1 + (int32_t)(pow(along, 0.3) * (ROWS - 2));
        columns[at] = (int32_t)next_below(&state, COLUMNS);
        values[at] = (float)next_below(&state, 100) - 50;
        times[at] = timed ? next_below(&state, 4) : 0;
        dense_cell *cell = &dense[rows[at]][columns[at]];
        if (cell->count == 0 || times[at] >= cell->latest_time) {
            cell->latest = values[at];
            cell->latest_time = times[at];
        }
        cell->highest = cell->count++ ? fmax(cell->highest, values[at]) : values[at];
        cell->sum += values[at];
    }
}

static sparsum_table *make_table(sparsum_context *context, bool timed)
{
    sparsum_entries entries = {sizeof entries,
                               ROWS,
                               COLUMNS,
                               RECORDS,
                               rows,
                               columns,
                               values,
                               timed ? times : NULL,
                               NULL,
                               NULL,
                               SPARSUM_REPEATS_AUTO,
                               SPARSUM_WEIGHTING_AUTO,
                               NULL,
                               {NULL, NULL},
                               false,
                               false};
    sparsum_table *table;
    CHECK_OK(sparsum_table_from_entries(context, &entries, &table, &last_error));
    return table;
}

static void check_view(const csr *view, sparsum_repeats rule)
{
    int64_t at = 0;
    for (int32_t row = 0; row < ROWS; row++) {
        CHECK(view->offsets[row] == at);
        for (int32_t column = 0; column < COLUMNS; column++) {
            dense_cell cell = dense[row][column];
            if (cell.count == 0)
                continue;
            double by_rule[] = {0, cell.latest, cell.sum, cell.sum / cell.count, cell.highest};
            CHECK(view->indices[at] == column);
            CHECK_NEAR(view->values[at], (float)by_rule[rule], 0);
            at++;
        }
    }
    CHECK(view->offsets[ROWS] == at && view->entries == at);
}

static void every_rule_from_one_table(void)
{
    for (int variant = 0; variant < 4; variant++) {
        make_records(variant & 1, variant & 2);
        sparsum_context *context = test_context(1 + variant);
        sparsum_table *table = make_table(context, variant & 2);
        const csr *view;
        for (sparsum_repeats rule = SPARSUM_REPEATS_LAST; rule <= SPARSUM_REPEATS_MAX; rule++) {
            CHECK_OK(table_view(context, table, rule, &view));
            check_view(view, rule);
            CHECK(table->summary.repeats == RECORDS - view->entries);
        }
        CHECK_FAILS(AS_CALL(context, table_view(context, table, SPARSUM_REPEATS_ERROR, &view)),
                    SPARSUM_BAD_DATA, "twice");
        sparsum_table_free(table);
        sparsum_context_free(context);
    }
}

static void use_once(bool grouped)
{
    make_records(grouped, true);
    sparsum_context *context = test_context(2);
    sparsum_table *table = make_table(context, true);
    table->single_use = true;
    const csr *view;
    for (int again = 0; again < 2; again++) {
        CHECK_OK(table_view(context, table, SPARSUM_REPEATS_LAST, &view));
        check_view(view, SPARSUM_REPEATS_LAST);
    }
    CHECK_FAILS(AS_CALL(context, table_view(context, table, SPARSUM_REPEATS_SUM, &view)),
                SPARSUM_BAD_ARGUMENT, "single use");
    sparsum_table_free(table);
    sparsum_context_free(context);
}

static void single_use_keeps_only_its_view(void)
{
    use_once(true);
    use_once(false);
}

/* A GPU leaves such a cell to the host. */
static void most_records_in_one_cell(void)
{
    make_records(false, false);
    for (int at = 0; at < RECORDS; at += 2) {
        dense_cell *old = &dense[rows[at]][columns[at]];
        old->count--;
        old->sum -= values[at];
        rows[at] = columns[at] = 0;
        dense[0][0].count++;
        dense[0][0].sum += values[at];
    }
    sparsum_context *context = test_context(2);
    sparsum_table *table = make_table(context, false);
    const csr *view;
    CHECK_OK(table_view(context, table, SPARSUM_REPEATS_SUM, &view));
    check_view(view, SPARSUM_REPEATS_SUM);
    sparsum_table_free(table);
    sparsum_context_free(context);
}

/* Returns the block's entries, after finding each in the dense table. */
static int64_t check_transposed(const block *transposed)
{
    for (int32_t column = 0; column < transposed->rows; column++)
        for (int32_t at = transposed->offsets[column]; at < transposed->offsets[column + 1]; at++) {
            CHECK(at == transposed->offsets[column] || transposed->indices[at - 1] < transposed->indices[at]);
            dense_cell cell = dense[transposed->first_column + transposed->indices[at]][column];
            CHECK(cell.count > 0 && cell.sum == transposed->values[at]);
        }
    return transposed->offsets[transposed->rows];
}

static void blocks_cover_the_view(void)
{
    make_records(false, false);
    sparsum_context *context = test_context(3);
    sparsum_table *table = make_table(context, false);
    const csr *view;
    CHECK_OK(table_view(context, table, SPARSUM_REPEATS_SUM, &view));
    for (int64_t most = 1; most <= 1000000; most *= 10) {
        block_iterator blocks = blocks_of(context, view, most / 100, most);
        int64_t entries = 0;
        int32_t next_row = 0;
        for (block next; blocks_next(&blocks, &next, &last_error) == SPARSUM_OK && next.rows > 0;
             next_row += next.rows) {
            CHECK(next.first_row == next_row &&
                  (next.rows == 1 || (next.entries <= most && next.rows <= most / 100)));
            arena memory = arena_in(context, ON_HOST);
            block transposed;
            CHECK_OK(block_transpose(&memory, &next, &transposed));
            entries += check_transposed(&transposed);
            arena_release(&memory);
        }
        CHECK(next_row == ROWS && entries == view->entries);
        blocks_release(&blocks);
    }
    sparsum_table_free(table);
    sparsum_context_free(context);
}

int main(void)
{
    RUN(every_rule_from_one_table);
    RUN(single_use_keeps_only_its_view);
    RUN(most_records_in_one_cell);
    RUN(blocks_cover_the_view);
    return 0;
}
