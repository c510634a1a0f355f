/* Cytoscape's simple interaction format: a vertex, a kind of link, and the vertices that it links to. A
 * vertex alone on its line has no edge. Fields are split at tabs if the file has any, and else at spaces. */
#include <stdio.h>

#include "base/memory.h"
#include "io/formats/readers.h"

static sparsum_status add_links(wide_line *line, sparsum_table *table, sparsum_error *error)
{
    sparsum_text vertex = wide_line_text(line, 0);
    if (line->filled == 2 || vertex.length == 0 || vertex.length > SPARSUM_MAX_ID_BYTES)
        return fail_at(error, line->input->name, line->number,
                       "a SIF line has a vertex, a kind of link and further vertices, or one vertex alone; "
                       "for two ids a line, say " OPT_IS(format, "table"));
    int32_t row;
    sparsum_status status = ids_add(table->ids[SPARSUM_ROWS], vertex, &row, error);
    if (status == SPARSUM_OK && line->filled > 2)
        status = records_mark(&table->records, (line_mark){table->records.count, line->number}, error);
    return status == SPARSUM_OK ? add_basket(line, 2, row, table, error) : status;
}

static sparsum_status read_sif(source *input, const sparsum_read_options *options, sparsum_table *table,
                               sparsum_error *error)
{
    (void)options;
    sparsum_status status =
        UNTIL_FAILURE(source_take_all(input, error), ids_new(&table->ids[SPARSUM_ROWS], error));
    if (status != SPARSUM_OK)
        return status;
    table->ids[SPARSUM_COLUMNS] = ids_share(table->ids[SPARSUM_ROWS]);
    bool tabs = memchr(input->begin, '\t', (size_t)(input->limit - input->begin));
    wide_line line = {.input = input, .between = {{tabs ? '\t' : ' '}, 1}};
    while (status == SPARSUM_OK && (status = wide_line_take(&line, false, error)) == SPARSUM_OK &&
           line.width > 0)
        status = add_links(&line, table, error);
    memory_free(line.fields);
    if (status == SPARSUM_OK && table->ids[SPARSUM_ROWS]->count == 0)
        return fail_at(error, input->name, 0, "there is no data: the file is empty");
    /* The format says that a link which is listed again is the same link. */
    table->repeats = table->repeats == SPARSUM_REPEATS_AUTO ? SPARSUM_REPEATS_MAX : table->repeats;
    table->summary.format = "sif";
    snprintf(table->layout, sizeof table->layout, "split at %s; links of every kind",
             tabs ? "tabs" : "spaces");
    return status;
}

static certainty recognize(const source *input, const sparsum_read_options *options)
{
    return source_name_ends(input, ".sif") && !picks_fields(options) ? BY_NAME : UNRECOGNIZED;
}

const file_format format_sif = {"SIF", read_sif, FIXED, IDS_ARE_ALIKE, .recognize = recognize};
