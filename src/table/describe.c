/* sparsum_table_describe: the shape, and the statistics of the values. */
#include <math.h>

#include "dist/placement.h"
#include "runtime/listing.h"
#include "table/view.h"

static void list_properties(const sparsum_context *context, const sparsum_table *table, const csr *view,
                            listing *list)
{
    const sparsum_table_summary *summary = &table->summary;
    listing_add_property(list, "format", summary->format);
    listing_add_count(list, "rows", summary->rows);
    listing_add_count(list, "columns", summary->columns);
    listing_add_count(list, "entries", summary->entries);
    listing_add_count(list, "repeats", summary->repeats);
    if (summary->skipped > 0)
        listing_add_count(list, "skipped", summary->skipped);
    listing_add_property(list, "values", summary->has_values ? "yes" : "no");
    listing_add_property(list, "times", summary->has_times ? "yes" : "no");
    if (view->entries == 0)
        return;
    listing_add_number(list, "density", (float)((double)view->entries / view->rows / view->columns));
    value_statistics values = csr_statistics(context, view);
    listing_add_number(list, "minimum", values.lowest);
    listing_add_number(list, "maximum", values.highest);
    listing_add_number(list, "mean", (float)values.mean);
    listing_add_number(list, "deviation", (float)sqrt(values.variance));
}

sparsum_status sparsum_table_describe(sparsum_context *context, sparsum_table *table, sparsum_result **result,
                                      sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    call own = call_begin(context, PHASE_COMPUTE, error);
    device_choose_cpu(context);
    const csr *view;
    listing list = {.context = context};
    if (table_view(context, table, SPARSUM_REPEATS_LAST, &view) == SPARSUM_OK)
        list_properties(context, table, view, &list);
    listing_finish(&list, NULL, 2, result);
    return call_end(own);
}
