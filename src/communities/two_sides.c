#include "communities/two_sides.h"

#include "base/digits.h"
#include "base/text.h"
#include "dist/communicator.h"
#include "runtime/arena.h"

enum { FEWEST_IDS = 20, LOPSIDED = 4, NEAR_CHANCE = 8 };

/* Whether the ids are all the numbers from 0 or 1 on. */
static bool are_counted_off(const sparsum_ids *ids)
{
    int32_t first = sparsum_ids_find(ids, text_of("0")) < 0;
    char digits[DIGITS_ROOM];
    for (int64_t number = first; number < (int64_t)first + ids->count; number++)
        if (sparsum_ids_find(ids, text_of_integer(digits, number)) < 0)
            return false;
    return true;
}

/* A graph has no loops, or far more than its degrees would give by chance. But user 7 rates film 7 as often
 * as any other that is as popular. */
static bool has_loops_by_chance(sparsum_context *context, const sparsum_table *table)
{
    const records *all = &table->records;
    int64_t rows = table->summary.rows;
    int64_t ids = rows + table->summary.columns;
    arena host = arena_in(context, ON_HOST);
    int32_t *same_column = arena_take(&host, rows, sizeof *same_column);
    int64_t *degrees = arena_take(&host, ids + 1, sizeof *degrees); /* and last the loops */
    if (degrees) {
        ids_translate(table->ids[SPARSUM_ROWS], NULL, rows, table->ids[SPARSUM_COLUMNS], same_column,
                      context->threads);
        for (int64_t at = 0; at < all->count; at++) {
            int32_t row = all->numbers[SPARSUM_ROWS][at];
            int32_t column = all->numbers[SPARSUM_COLUMNS][at];
            degrees[row]++;
            degrees[rows + column]++;
            degrees[ids] += same_column[row] == column;
        }
    }
    if (table->partial)
        comm_allreduce(context, ON_HOST, degrees, ids + 1, SUM_INT64);
    double expected = 0;
    double shared = 0;
    for (int64_t row = 0; context_ok(context) && row < rows; row++)
        if (same_column[row] >= 0) {
            expected += (double)degrees[row] * (double)degrees[rows + same_column[row]];
            shared++;
        }
    expected /= (double)table->summary.records;
    double loops = context_ok(context) ? (double)degrees[ids] : 0;
    arena_release(&host);
    return loops > 0 && loops < shared && loops <= NEAR_CHANCE * expected && NEAR_CHANCE * loops >= expected;
}

bool shape_has_two_sides(sparsum_context *context, const sparsum_table *table)
{
    int64_t fewer = smaller(table->summary.rows, table->summary.columns);
    int64_t more = larger(table->summary.rows, table->summary.columns);
    return table->kinds == IDS_MAY_BE_ALIKE && fewer >= FEWEST_IDS && 10 * more > 11 * fewer &&
           (more > LOPSIDED * fewer || are_counted_off(table->ids[SPARSUM_ROWS]) ||
            are_counted_off(table->ids[SPARSUM_COLUMNS])) &&
           table_require_share(context, table) == SPARSUM_OK && has_loops_by_chance(context, table);
}
