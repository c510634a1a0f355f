#include "recommend/basket.h"

#include "base/text.h"
#include "model/server.h"
#include "table/ids/near_miss.h"
#include "table/table.h"

static void add_items(sparsum_context *context, const sparsum_text *items, int32_t count, float liked,
                      sparsum_table *table)
{
    sparsum_error *error = context->error;
    records *all = &table->records;
    int32_t number;
    table->summary.format = "arrays";
    if (UNTIL_FAILURE(ids_new(&table->ids[SPARSUM_ROWS], error), ids_new(&table->ids[SPARSUM_COLUMNS], error),
                      ids_add(table->ids[SPARSUM_ROWS], text_of("basket"), &number, error),
                      records_reserve(all, count + 1LL, true, false, error)) != SPARSUM_OK)
        return;
    for (int32_t at = 0;
         at < count && ids_add(table->ids[SPARSUM_COLUMNS], items[at], &number, error) == SPARSUM_OK; at++)
        if (number == all->count) {
            all->numbers[SPARSUM_COLUMNS][number] = number;
            all->values[all->count++] = liked;
        }
}

sparsum_status basket_table(sparsum_context *context, const sparsum_model *model, const sparsum_text *items,
                            int32_t count, sparsum_table **table)
{
    server use;
    if (server_open(context, model, &use) == SPARSUM_OK && isnan(use.liked))
        error_set(context->error, SPARSUM_BAD_DATA, model->name, 0,
                  "the model doesn't know its highest rating, which the items of a basket get; give their "
                  "ratings with " OPT(history));
    server_close(&use);
    near_miss_check(context, items, count, model->ids[SPARSUM_COLUMNS], SPARSUM_COLUMNS);
    if (table_new("the basket", SPARSUM_REPEATS_AUTO, SPARSUM_WEIGHTING_AUTO, table, context->error) ==
        SPARSUM_OK)
        add_items(context, items, count, use.liked, *table);
    return table_finish(context_status(context), table);
}
