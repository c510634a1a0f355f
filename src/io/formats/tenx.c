/* A 10x Genomics folder: a matrix of features x cells, and a file of names for each. Cells become rows. */
#include <stdio.h>

#include "base/memory.h"
#include "io/formats/readers.h"
#include "io/formats/tenx_files.h"
#include "io/schema/features.h"

typedef struct id_file {
    wide_line line;
    bool peaks;
    feature_choice choice; /* which keeps all cells */
} id_file;

/* A peak is called as in features.tsv: chr1:100-200. */
static sparsum_status add_id(id_file *file, int32_t *number)
{
    wide_line *line = &file->line;
    sparsum_text id = wide_line_text(line, 0);
    char peak[SPARSUM_MAX_ID_BYTES + 1];
    if (file->peaks) {
        if (line->filled < 3 || text_to_count(line->fields[1].text) < 0 ||
            text_to_count(line->fields[2].text) < 0)
            return wide_line_fail(line,
                                  "each line needs a chromosome, a start and an end, with tabs between them");
        int length = snprintf(peak, sizeof peak, "%.*s:%lld-%lld", (int)id.length, id.data,
                              (long long)text_to_count(line->fields[1].text),
                              (long long)text_to_count(line->fields[2].text));
        id = (sparsum_text){peak, (size_t)smaller(length, sizeof peak)};
    }
    if (!ids_can_name(file->choice.ids, id))
        return wide_line_fail(line, "each line needs an id of its own, of up to 4,096 bytes, not %s",
                              phrase_quoted(id).text);
    if (line->filled == 1 && (memchr(id.data, ',', id.length) || memchr(id.data, ';', id.length)))
        return wide_line_fail(
            line, "fields are separated by tabs here, and this line is %s; save the file with tabs",
            phrase_quoted(id).text);
    return ids_add(file->choice.ids, id, number, line->input->context->error);
}

static void add_ids(id_file *file, bool with_symbols)
{
    wide_line *line = &file->line;
    sparsum_error *error = line->input->context->error;
    bool any_symbol = false;
    while (wide_line_take(line, false)) {
        if (file->peaks && line->fields[0].text.data[0] == '#')
            continue;
        int32_t *number =
            features_meet(&file->choice, file->peaks ? text_of("Peaks") : wide_line_text(line, 2), error);
        if (number && add_id(file, number) == SPARSUM_OK && with_symbols)
            ids_add_symbol(file->choice.ids, wide_line_text(line, 1), error);
        any_symbol |= line->filled > 1 && !file->peaks;
    }
    if (file->choice.ids && !any_symbol)
        file->choice.ids->symbol_bytes = 0;
}

static bool has_genes(const source *input)
{
    return memmem(input->begin, (size_t)(input->limit - input->begin), "\tGene Expression",
                  sizeof GENE_EXPRESSION) != NULL;
}

/* Replaces the numbers of the matrix's rows. `type` is as for --features. */
static void read_ids(sparsum_context *context, const tenx_files *paths, bool features, const char *type,
                     sparsum_table *table)
{
    int32_t count = table->ids[SPARSUM_ROWS]->count;
    source input;
    id_file file = {.line = {.input = &input, .between = {"\t", 1}}, .peaks = features && paths->peaks};
    source_open(context, features ? paths->features : paths->barcodes, &input);
    if (source_take_all(&input) == SPARSUM_OK && features)
        file.choice.type = features_wanted(type, has_genes(&input));
    add_ids(&file, features);
    if (file.choice.count != count)
        source_fail(&input, 0,
                    "this lists %s, and the matrix has %s %s; it needs a line for each, and no header",
                    phrase_count(file.choice.count).text, phrase_count(count).text,
                    features ? "rows, which are the genes" : "columns, which are the cells");
    features_keep(&file.choice, input.name, table, context->error);
    memory_free(file.line.fields);
    source_close(&input);
}

static sparsum_status read_10x(sparsum_context *context, const char *folder,
                               const sparsum_read_options *options, sparsum_table **table)
{
    tenx_files paths;
    sparsum_read_options of_matrix = *options;
    of_matrix.format = "mtx";
    of_matrix.features = NULL;
    sparsum_status status = UNTIL_FAILURE(tenx_find_files(folder, &paths, context->error),
                                          read_path(context, paths.matrix, &of_matrix, table));
    if (status != SPARSUM_OK)
        return status;
    (*table)->summary.format = "10x";
    (*table)->kinds = IDS_DIFFER;
    (*table)->values_are = CALLED_AMOUNTS;
    snprintf((*table)->layout, sizeof(*table)->layout, "cells are rows, and %s columns",
             paths.peaks ? "peaks" : "genes");
    read_ids(context, &paths, true, options->features, *table);
    table_swap_axes(*table);
    if (context_ok(context))
        read_ids(context, &paths, false, NULL, *table);
    return context_status(context);
}

const file_format format_10x = {"10x", .takes = TAKES_FEATURES, .owns_folder = is_tenx_folder,
                                .read_folder = read_10x};
