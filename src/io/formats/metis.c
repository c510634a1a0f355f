/* METIS graphs: a line of sizes, then a line for each vertex that lists its neighbours by number from 1. */
#include <stdio.h>

#include "io/formats/readers.h"
#include "io/text/numbers.h"
#include "table/ranks/hash_partition.h"

enum { PROGRESS_VERTICES = 1 << 14 };

typedef struct metis_header {
    int64_t vertices, edges;
    int64_t skipped; /* numbers at the start of a line: the vertex's size and weights */
    bool weighted;
} metis_header;

/* Of the ends so far. */
typedef struct end_tally {
    int64_t count, loops;
    uint64_t unmatched; /* an edge's two ends cancel */
    uint64_t unequal;   /* and here only if their weights agree */
} end_tally;

/* Passes comments. Below the header an empty line is a vertex without neighbours. */
static bool take_line(source *input, bool may_be_empty, sparsum_text *line)
{
    while (source_take_line(input, line)) {
        *line = text_trimmed(*line);
        if (line->length > 0 ? line->data[0] != '%' : may_be_empty)
            return true;
    }
    return false;
}

static sparsum_status read_header(source *input, metis_header *header)
{
    sparsum_text line;
    if (!take_line(input, false, &line))
        return source_fail(input, 0, "there is no data: the file is empty, or all comments");
    int64_t numbers[] = {-1, -1, 0, 1}; /* vertices, edges, the format's three digits, weights a vertex */
    for (int at = 0; at < COUNT_OF(numbers) && line.length > 0; at++)
        numbers[at] = text_to_count(take_word(&line));
    int64_t format = numbers[2];
    if (line.length > 0 || numbers[0] < 1 || numbers[1] < 0 || numbers[3] < 0 || format < 0 || format > 111 ||
        format % 10 > 1 || format / 10 % 10 > 1)
        return source_fail(
            input, input->line - 1,
            "a METIS file starts with its numbers of vertices and edges, and maybe a format such "
            "as 001; if this lists an edge a line, say " OPT_IS(format, "table"));
    if (numbers[0] > INT32_MAX)
        return source_fail(input, input->line - 1, "there can be at most 2,147,483,647 vertices");
    *header = (metis_header){numbers[0], numbers[1], format / 100 + format / 10 % 10 * larger(numbers[3], 1),
                             format % 10 == 1};
    return SPARSUM_OK;
}

static uint64_t odd_hash(float weight)
{
    return random_mix(float_bits(weight)) | 1;
}

static sparsum_status add_vertex(const source *input, const metis_header *header, int32_t vertex,
                                 sparsum_text line, records *all, end_tally *ends)
{
    int64_t number = input->line - 1;
    for (int64_t skipped = 0; skipped < header->skipped && line.length > 0; skipped++)
        take_word(&line);
    sparsum_status status = records_reserve(all, all->count + (int64_t)line.length / 2 + 1, header->weighted,
                                            false, input->context->error);
    while (status == SPARSUM_OK && line.length > 0) {
        sparsum_text word = take_word(&line);
        int64_t neighbor = text_to_count(word);
        if (neighbor < 1 || neighbor > header->vertices)
            return source_fail(input, number, "%s is no vertex; they are numbered from 1 to %s",
                               phrase_quoted(word).text, phrase_count(header->vertices).text);
        double weight;
        if (header->weighted && (!parse_plain_number(take_word(&line), &weight) ||
                                 !narrow_to_float(weight, &all->values[all->count])))
            return source_fail(
                input, number,
                "the header promises a weight after each neighbour, and %s has none that float32 holds",
                phrase_quoted(word).text);
        if (header->weighted && weight < 0) /* for a method's refusal */
            status = records_mark(all, (line_mark){ends->count, number}, input->context->error);
        uint64_t end = asymmetry(vertex, (int32_t)neighbor - 1);
        ends->unmatched += end;
        ends->unequal += header->weighted ? end * odd_hash(all->values[all->count]) : 0;
        all->numbers[SPARSUM_ROWS][all->count] = vertex;
        all->numbers[SPARSUM_COLUMNS][all->count++] = (int32_t)neighbor - 1;
        ends->count++;
        ends->loops += vertex == neighbor - 1;
    }
    return status;
}

static sparsum_status check_end(source *input, const metis_header *header, const end_tally *ends)
{
    sparsum_text line;
    if (take_line(input, false, &line))
        return source_fail(input, input->line - 1,
                           "the header gives %s vertices, and there are more lines; if this lists an edge a "
                           "line, say " OPT_IS(format, "table"), phrase_count(header->vertices).text);
    if (ends->count != 2 * header->edges && ends->count + ends->loops != 2 * header->edges)
        return source_fail(input, 0,
                           "the header gives %s edges, each to be listed at both ends, and the lines list %s "
                           "ends; the file may be cut short",
                           phrase_count(header->edges).text, phrase_count(ends->count).text);
    if (ends->unmatched)
        return source_fail(input, 0, "METIS lists each edge at both ends, and some here are at only one");
    if (ends->unequal)
        return source_fail(
            input, 0, "METIS gives an edge the same weight at both ends, and some here have two weights");
    return SPARSUM_OK;
}

static void read_metis(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    (void)options;
    metis_header header = {0};
    read_header(input, &header);
    for (int axis = 0; axis < 2; axis++)
        ids_new_range(1, (int32_t)header.vertices, &table->ids[axis], input->context->error);
    end_tally ends = {0};
    sparsum_text line;
    /* Editors drop empty lines at the end, and the count of edges shows whether more is missing. */
    for (int32_t vertex = 0; vertex < header.vertices && take_line(input, true, &line); vertex++) {
        add_vertex(input, &header, vertex, line, &table->records, &ends);
        if (vertex % PROGRESS_VERTICES == 0) {
            hash_partition_records(input->context, table);
            source_progress(input);
        }
    }
    check_end(input, &header, &ends);
    snprintf(table->layout, sizeof table->layout, "%s edge weights", header.weighted ? "with" : "without");
}

const file_format format_metis = {"METIS", read_metis, TAKES_NOTHING, IDS_ARE_ALIKE,
                                  .endings = {".graph", ".metis"}};
