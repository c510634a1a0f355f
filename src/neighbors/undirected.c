#include "neighbors/undirected.h"

#include "base/memory.h"
#include "table/view.h"

/* Fills `of_columns` with their numbers. */
static sparsum_ids *list_vertices(sparsum_context *context, const sparsum_table *table, int32_t *of_columns)
{
    sparsum_ids *vertices = NULL;
    ids_new(&vertices, context->error);
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++)
        for (int32_t at = 0, row; at < table->ids[axis]->count && context_ok(context); at++) {
            sparsum_id_buffer buffer;
            ids_add(vertices, sparsum_ids_get(table->ids[axis], at, &buffer),
                    axis == SPARSUM_ROWS ? &row : &of_columns[at], context->error);
        }
    if (vertices)
        ids_take_type(vertices, table->ids[SPARSUM_ROWS], table->ids[SPARSUM_COLUMNS]);
    return vertices;
}

sparsum_table *table_undirected(sparsum_context *context, sparsum_table *table)
{
    sparsum_error *error = context->error;
    sparsum_table *made = NULL;
    if (UNTIL_FAILURE(table_require_records(table, error),
                      table_new(table->name, SPARSUM_REPEATS_MAX, table->weighting, &made, error)) !=
        SPARSUM_OK)
        return NULL;
    csr from;
    table_vectors(context, table, SPARSUM_ROWS, &from);
    records *to = &made->records;
    int32_t *of_columns = memory_new(table->ids[SPARSUM_COLUMNS]->count, sizeof *of_columns, error);
    made->ids[SPARSUM_ROWS] = list_vertices(context, table, of_columns);
    made->summary.format = table->summary.format;
    if (context_ok(context) &&
        records_reserve(to, 2 * from.entries, table->summary.has_values, false, error) == SPARSUM_OK) {
        made->ids[SPARSUM_COLUMNS] = ids_share(made->ids[SPARSUM_ROWS]);
        to->count = 2 * from.entries;
        PARALLEL_FOR(context_threads(context, from.entries, 1 << 18), schedule(dynamic, 1024))
        for (int32_t row = 0; row < from.rows; row++)
            for (int64_t at = 2 * from.offsets[row]; at < 2 * from.offsets[row + 1]; at++) {
                to->numbers[at % 2][at] = row;
                to->numbers[1 - at % 2][at] = of_columns[from.indices[at / 2]];
                if (table->summary.has_values)
                    to->values[at] = from.values[at / 2];
            }
    }
    csr_release(&from);
    memory_free(of_columns);
    table_finish(error->status, &made);
    return made;
}
