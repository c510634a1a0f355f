/* GML graphs: graph [ node [ id 1 label "a" ] edge [ source 1 target 2 weight 0.5 ] ]. Other keys are passed.
 */
#include <stdio.h>

#include "base/memory.h"
#include "io/formats/gml_tokens.h"
#include "io/formats/readers.h"
#include "io/text/numbers.h"

enum { MOST_DEPTH = 64 };

typedef enum gml_key {
    KEY_GRAPH,
    KEY_NODE,
    KEY_EDGE,
    KEY_ID,
    KEY_LABEL,
    KEY_NAME,
    KEY_SOURCE,
    KEY_TARGET,
    KEY_WEIGHT,
    KEY_VALUE,
    KEY_DIRECTED,
    KEY_MULTIGRAPH,
    KEY_CREATOR,
    KEY_OTHER
} gml_key;

typedef struct gml_reader {
    sparsum_context *context;
    gml_tokens tokens;
    sparsum_table *table;
    gml_key path[MOST_DEPTH];
    int depth, graphs;
    bool directed, multigraph, weighted;

    sparsum_ids *nodes, *labels, *names; /* by the order of the nodes */
    sparsum_ids *ends;                   /* the ids that edges name, which may come before their nodes */

    /* The node or edge at hand. */
    int64_t line;
    int32_t nodes_before, numbers[2];
    gml_key weight_key; /* KEY_OTHER until it has one */
    float weight;
    exact_number digits;
    bool has_id, both_ways; /* an edge of a directed graph can say that it is not */
} gml_reader;

static gml_key key_of(sparsum_text text)
{
    static const char *const NAMES[] = {"graph",    "node",       "edge",   "id",     "label",
                                        "name",     "source",     "target", "weight", "value",
                                        "directed", "multigraph", "creator"};
    gml_key key = KEY_GRAPH;
    while (key < KEY_OTHER && !text_spells(text, NAMES[key]))
        key++;
    return key;
}

static bool is_inside(const gml_reader *reader, gml_key key)
{
    return reader->depth == 2 && reader->path[0] == KEY_GRAPH && reader->path[1] == key;
}

static sparsum_status refuse(const gml_reader *reader, int64_t line, const char *cause)
{
    return source_fail(reader->tokens.input, line, "%s", cause);
}

static sparsum_status add_id(const gml_reader *reader, sparsum_ids *ids, int32_t *number)
{
    if (reader->tokens.text.length > SPARSUM_MAX_ID_BYTES)
        return refuse(reader, reader->tokens.line, "an id or a label can have at most 4,096 bytes");
    return ids_add(ids, reader->tokens.text, number, reader->context->error);
}

static sparsum_status take_value(gml_reader *reader, gml_key key)
{
    const gml_tokens *tokens = &reader->tokens;
    int32_t number;
    if (reader->depth == 1 && key == KEY_DIRECTED)
        reader->directed = text_to_count(tokens->text) == 1;
    if (reader->depth == 1 && key == KEY_MULTIGRAPH)
        reader->multigraph = text_to_count(tokens->text) == 1;
    if (reader->depth == 1 && key == KEY_CREATOR)
        reader->tokens.by_lines = text_spells(tokens->text, "Gephi");
    if (is_inside(reader, KEY_EDGE) && key == KEY_DIRECTED)
        reader->both_ways = reader->directed && text_spells(tokens->text, "0");
    /* Gephi writes a node's or an edge's attributes last, and those can have any name, such as Id or Source.
     */
    if (is_inside(reader, KEY_NODE) && key == KEY_ID && !(tokens->by_lines && reader->has_id)) {
        reader->has_id = true;
        return add_id(reader, reader->nodes, &number);
    }
    /* Labels count for as long as every node has had its own. */
    sparsum_ids *labels = key == KEY_LABEL ? reader->labels : key == KEY_NAME ? reader->names : NULL;
    if (is_inside(reader, KEY_NODE) && labels && tokens->text.length > 0 &&
        labels->count == reader->nodes_before)
        return add_id(reader, labels, &number);
    if (is_inside(reader, KEY_EDGE) && (key == KEY_SOURCE || key == KEY_TARGET) &&
        reader->numbers[key == KEY_TARGET] < 0)
        return add_id(reader, reader->ends, &reader->numbers[key == KEY_TARGET]);
    bool weighs =
        key == KEY_WEIGHT || (key == KEY_VALUE && (tokens->kind == GML_WORD || is_number(tokens->text)));
    if (is_inside(reader, KEY_EDGE) && weighs && key <= reader->weight_key) {
        double weight;
        if (!parse_plain_number(tokens->text, &weight) || !narrow_to_float(weight, &reader->weight))
            return source_fail(tokens->input, tokens->line,
                               "the weight %s is not a number that float32 holds",
                               phrase_quoted(tokens->text).text);
        reader->digits = exact_number_in(tokens->text, POINT_ONLY, weight);
        reader->weight_key = key;
        reader->weighted = true;
    }
    return SPARSUM_OK;
}

static sparsum_status open_list(gml_reader *reader, gml_key key)
{
    if (reader->depth == MOST_DEPTH)
        return refuse(reader, reader->tokens.line, "GML can be nested at most 64 levels deep");
    reader->path[reader->depth++] = key;
    if (reader->depth == 1 && key == KEY_GRAPH && reader->graphs++ > 0)
        return refuse(reader, reader->tokens.line, "a second graph starts here; put each in its own file");
    if (reader->depth == 2) {
        reader->line = reader->tokens.line;
        reader->nodes_before = reader->nodes->count;
        reader->numbers[0] = reader->numbers[1] = -1;
        reader->weight_key = KEY_OTHER;
        reader->weight = 1;
        reader->digits.known = reader->has_id = reader->both_ways = false;
    }
    return SPARSUM_OK;
}

static sparsum_status close_list(gml_reader *reader)
{
    records *all = &reader->table->records;
    bool edge = is_inside(reader, KEY_EDGE);
    if (reader->depth == 0)
        return refuse(reader, reader->tokens.line, "this ] closes nothing");
    if (is_inside(reader, KEY_NODE) && reader->nodes->count != reader->nodes_before + 1)
        return refuse(reader, reader->line, "this node needs one id, which no other node has");
    reader->depth--;
    if (!edge)
        return SPARSUM_OK;
    if (reader->numbers[0] < 0 || reader->numbers[1] < 0)
        return refuse(reader, reader->line, "this edge needs a source and a target");
    sparsum_status status = records_reserve(all, all->count + 2, true, false, reader->context->error);
    int ways = 1 + (reader->both_ways && reader->numbers[0] != reader->numbers[1]);
    for (int back = 0; back < ways && status == SPARSUM_OK; back++) {
        all->numbers[SPARSUM_ROWS][all->count] = reader->numbers[back];
        all->numbers[SPARSUM_COLUMNS][all->count] = reader->numbers[!back];
        all->values[all->count] = reader->weight;
        if (all->exact)
            all->exact[all->count][0] = reader->digits;
        status = records_mark(all, (line_mark){all->count++, reader->line}, reader->context->error);
    }
    return status;
}

static sparsum_status take_pair(gml_reader *reader)
{
    gml_tokens *tokens = &reader->tokens;
    if (tokens->kind != GML_WORD || is_number(tokens->text))
        return source_fail(
            tokens->input, tokens->line,
            "GML needs a key here, such as node or label, not %s; put text with spaces in quotes",
            phrase_quoted(tokens->text).text);
    gml_key key = key_of(tokens->text);
    if (gml_next_value(tokens) != SPARSUM_OK)
        return context_status(reader->context);
    if (tokens->kind == GML_END || tokens->kind == GML_CLOSE)
        return refuse(reader, tokens->line, "a key has no value; put text with spaces in quotes");
    return tokens->kind == GML_OPEN ? open_list(reader, key) : take_value(reader, key);
}

static sparsum_status number_ends(const gml_reader *reader)
{
    records *all = &reader->table->records;
    for (int64_t at = 0; at < 2 * all->count; at++) {
        int32_t *number = &all->numbers[at % 2][at / 2];
        sparsum_text id = ids_text(reader->ends, *number);
        *number = sparsum_ids_find(reader->nodes, id);
        if (*number < 0)
            return source_fail(reader->tokens.input, records_line(all, at / 2),
                               "this edge names the id %s, which no node has", phrase_quoted(id).text);
    }
    /* Parallel edges add up only within a direction. */
    for (int64_t at = 0; reader->multigraph && !reader->directed && at < all->count; at++) {
        int32_t from = all->numbers[SPARSUM_ROWS][at];
        int32_t to = all->numbers[SPARSUM_COLUMNS][at];
        all->numbers[SPARSUM_ROWS][at] = (int32_t)smaller(from, to);
        all->numbers[SPARSUM_COLUMNS][at] = (int32_t)larger(from, to);
    }
    return SPARSUM_OK;
}

static sparsum_status read_lists(gml_reader *reader)
{
    gml_tokens *tokens = &reader->tokens;
    sparsum_status status = context_status(reader->context);
    while (status == SPARSUM_OK && (status = gml_next(tokens)) == SPARSUM_OK && tokens->kind != GML_END)
        status = tokens->kind == GML_CLOSE ? close_list(reader) : take_pair(reader);
    if (status != SPARSUM_OK)
        return status;
    if (reader->depth > 0)
        return refuse(reader, tokens->line,
                      "the file ends before its brackets are closed; it may be cut short");
    if (reader->nodes->count == 0)
        return refuse(
            reader, 0,
            "there is no graph [ ... ] with nodes; if this is no GML, say " OPT_IS(format, "table"));
    return number_ends(reader);
}

static void read_gml(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    (void)options;
    gml_reader reader = {input->context, {.input = input}, .table = table};
    sparsum_ids **all_ids[] = {&reader.nodes, &reader.labels, &reader.names, &reader.ends};
    for (int index = 0; index < COUNT_OF(all_ids); index++)
        ids_new(all_ids[index], input->context->error);
    if (read_lists(&reader) == SPARSUM_OK) {
        bool labelled = reader.labels->count == reader.nodes->count;
        bool named = reader.names->count == reader.nodes->count;
        for (int axis = 0; axis < 2; axis++)
            table->ids[axis] = ids_share(labelled ? reader.labels : named ? reader.names : reader.nodes);
        if (!reader.weighted) {
            memory_free(table->records.values);
            table->records.values = NULL;
        }
        snprintf(table->layout, sizeof table->layout, "ids from each node's %s; %s edge weights%s",
                 labelled ? "label"
                 : named  ? "name"
                          : "id",
                 reader.weighted ? "with" : "without", reader.directed ? "; directed" : "");
        table->summary.directed = reader.directed;
    }
    for (int index = 0; index < COUNT_OF(all_ids); index++)
        ids_free(*all_ids[index]);
}

const file_format format_gml = {"GML", read_gml, TAKES_NOTHING, IDS_ARE_ALIKE, .endings = {".gml"}};
