/* Cytoscape's simple interaction format: a vertex, a kind of link, and the vertices that it links to. A
 * vertex alone on its line has no edge. Fields are split at tabs if the file has any, and else at spaces. */
#include <stdio.h>

#include "base/memory.h"
#include "io/formats/readers.h"

static sparsum_status add_links(wide_line *line, sparsum_table *table)
{
    sparsum_text vertex = wide_line_text(line, 0);
    if (line->filled == 2 || vertex.length == 0 || vertex.length > SPARSUM_MAX_ID_BYTES)
        return wide_line_fail(
            line, "a SIF line has a vertex, a kind of link and further vertices, or one vertex alone; "
                  "for two ids a line, say " OPT_IS(format, "table"));
    int32_t row;
    ids_add(table->ids[SPARSUM_ROWS], vertex, &row, line->input->context->error);
    if (line->filled > 2)
        records_mark(&table->records, (line_mark){table->records.count, line->number},
                     line->input->context->error);
    return add_basket(line, 2, row, table);
}

static void read_sif(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    (void)options;
    source_take_all(input);
    if (ids_new(&table->ids[SPARSUM_ROWS], input->context->error) != SPARSUM_OK)
        return;
    table->ids[SPARSUM_COLUMNS] = ids_share(table->ids[SPARSUM_ROWS]);
    bool tabs = memchr(input->begin, '\t', (size_t)(input->limit - input->begin));
    wide_line line = {.input = input, .between = {{tabs ? '\t' : ' '}, 1}};
    while (wide_line_take(&line, false))
        add_links(&line, table);
    memory_free(line.fields);
    if (table->ids[SPARSUM_ROWS]->count == 0)
        source_fail(input, 0, "there is no data: the file is empty");
    snprintf(table->layout, sizeof table->layout, "split at %s; links of every kind",
             tabs ? "tabs" : "spaces");
}

static certainty recognize(const source *input, const sparsum_read_options *options)
{
    return source_name_ends(input, ".sif") && !picks_fields(options) ? BY_NAME : UNRECOGNIZED;
}

/* The format says that a link which is listed again is the same link. */
const file_format format_sif = {
    "SIF", read_sif, TAKES_NOTHING, IDS_ARE_ALIKE, SPARSUM_REPEATS_MAX, .recognize = recognize};
