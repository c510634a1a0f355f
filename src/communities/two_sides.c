#include "communities/two_sides.h"

#include "base/digits.h"
#include "base/text.h"
#include "dist/communicator.h"
#include "runtime/arena.h"

enum { FEWEST_IDS = 20, LOPSIDED = 4, FEWEST_LOOPS = 5, NEAR_CHANCE = 3, ONE_WAY = 20 };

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

/* How the number of a record's column compares with that of its row. */
enum { DOWN, LOOP, UP, WAYS };

/* For the rows and then the columns: the id as a number from 1 if both sides have it, or else 0. */
static int64_t *find_shared_numbers(arena *host, const sparsum_table *table, const int32_t *same_column)
{
    int64_t rows = table->summary.rows;
    int64_t *numbers = arena_take(host, rows + table->summary.columns, sizeof *numbers);
    for (int32_t row = 0; numbers && row < rows; row++) {
        sparsum_id_buffer buffer;
        if (same_column[row] >= 0)
            numbers[row] = numbers[rows + same_column[row]] =
                text_to_count(sparsum_ids_get(table->ids[SPARSUM_ROWS], row, &buffer)) + 1;
    }
    return numbers;
}

/* User 7 rates film 7 as often as any other that is as popular, and films on both sides of it. A graph has
 * far fewer loops than its degrees would give by chance, or far more; or its edges all run one way. */
static bool meet_by_chance(sparsum_context *context, const sparsum_table *table)
{
    const records *all = &table->records;
    int64_t rows = table->summary.rows;
    int64_t ids = rows + table->summary.columns;
    arena host = arena_in(context, ON_HOST);
    int32_t *same_column = arena_take(&host, rows, sizeof *same_column);
    if (!same_column)
        return false;
    ids_translate(table->ids[SPARSUM_ROWS], NULL, rows, table->ids[SPARSUM_COLUMNS], same_column,
                  context->threads);
    const int64_t *numbers = find_shared_numbers(&host, table, same_column);
    int64_t shared = 0;
    for (int64_t row = 0; numbers && row < rows; row++)
        shared += numbers[row] != 0;
    int64_t count = shared > FEWEST_LOOPS ? all->count : 0; /* with fewer, no count of loops would do */
    int64_t *degrees = arena_take(&host, ids, sizeof *degrees);
    int64_t ways[WAYS] = {0};
    for (int64_t at = 0; degrees && at < count; at++) {
        int64_t row = all->numbers[SPARSUM_ROWS][at];
        int64_t column = rows + all->numbers[SPARSUM_COLUMNS][at];
        degrees[row]++;
        degrees[column]++;
        if (numbers[row] && numbers[column])
            ways[numbers[column] < numbers[row] ? DOWN : numbers[column] > numbers[row] ? UP : LOOP]++;
    }
    if (table->partial) {
        comm_allreduce(context, ON_HOST, degrees, ids, SUM_INT64);
        comm_allreduce(context, ON_HOST, ways, WAYS, SUM_INT64);
    }
    double expected = 0;
    for (int64_t row = 0; numbers && degrees && row < rows; row++)
        if (numbers[row])
            expected += (double)degrees[row] * (double)degrees[rows + same_column[row]];
    expected /= (double)table->summary.records;
    arena_release(&host);
    double loops = (double)ways[LOOP];
    return context_ok(context) && ways[LOOP] >= FEWEST_LOOPS && ways[LOOP] < shared &&
           loops <= NEAR_CHANCE * expected && NEAR_CHANCE * loops >= expected &&
           ONE_WAY * smaller(ways[DOWN], ways[UP]) > larger(ways[DOWN], ways[UP]);
}

id_kinds kinds_by_shape(sparsum_context *context, const sparsum_table *table)
{
    int64_t fewer = smaller(table->summary.rows, table->summary.columns);
    int64_t more = larger(table->summary.rows, table->summary.columns);
    if (table->kinds != IDS_MAY_BE_ALIKE || fewer < FEWEST_IDS || 10 * more <= 11 * fewer)
        return table->kinds;
    bool apart = more > LOPSIDED * fewer || are_counted_off(table->ids[SPARSUM_ROWS]) ||
                 are_counted_off(table->ids[SPARSUM_COLUMNS]);
    if (!(apart || table->summary.has_values) || table_require_share(context, table) != SPARSUM_OK ||
        !meet_by_chance(context, table))
        return table->kinds;
    return apart ? IDS_DIFFER : IDS_MAY_DIFFER;
}
