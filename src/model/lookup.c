/* The calls that look a caller's ids up in a model. */
#include "model/model.h"
#include "model/new_rows.h"
#include "table/ids/near_miss.h"
#include "table/table.h"

sparsum_status sparsum_model_find_ids(sparsum_context *context, const sparsum_model *model, sparsum_axis axis,
                                      const sparsum_text *ids, int32_t count, int32_t *numbers,
                                      sparsum_error *error)
{
    if (!context || !model || (count > 0 && (!ids || !numbers)))
        return fail_null(error);
    if (count < 0 || (unsigned)axis > SPARSUM_COLUMNS)
        return fail(error_clear(error), SPARSUM_BAD_ARGUMENT, "count must be at least 0, and `axis` an axis");
    for (int32_t index = 0; index < count; index++)
        numbers[index] = sparsum_ids_find(model->ids[axis], ids[index]);
    call own = call_begin(context, PHASE_IDLE, error);
    near_miss_check(context, ids, count, model->ids[axis], axis);
    return call_end(own);
}

int32_t sparsum_model_count_unknown(const sparsum_model *model, const sparsum_table *table, sparsum_axis axis)
{
    if (!model || !table || (unsigned)axis > SPARSUM_COLUMNS)
        return 0;
    int32_t unknown = 0;
    for (int32_t number = 0; number < table->ids[axis]->count; number++)
        unknown += ids_match(table->ids[axis], number, model->ids[axis]) < 0;
    return unknown < table->ids[axis]->count
               ? unknown
               : unknown - model_match_symbols(model, table->ids[axis], axis, NULL, &(sparsum_error){0});
}
