/* A 10x Genomics folder: a matrix of features x cells, and a file of names for each. Cells become rows. */
#include <stdio.h>

#include "base/memory.h"
#include "io/formats/readers.h"
#include "io/formats/tenx_files.h"

static const char GENES[] = "Gene Expression";

typedef struct id_file {
    wide_line line;
    bool peaks;
    sparsum_ids *ids;   /* of those that are kept */
    int32_t count;      /* of all */
    const char *type;   /* of the features to keep, or NULL for all */
    sparsum_ids *types; /* that the file has */
    int32_t *numbers;   /* each line's among the kept, or -1 */
} id_file;

static void add_symbol(sparsum_ids *ids, sparsum_text symbol, sparsum_error *error)
{
    int64_t used = ids->symbol_bytes;
    if (memory_reserve(&ids->symbols, used + (int64_t)symbol.length + 1, 1, error) == SPARSUM_OK) {
        *(char *)mempcpy(ids->symbols + used, symbol.data, symbol.length) = '\0';
        ids->symbol_bytes += (int64_t)symbol.length + 1;
    }
}

/* A peak is called as in features.tsv: chr1:100-200. */
static sparsum_status add_id(id_file *file)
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
    if (id.length == 0 || id.length > SPARSUM_MAX_ID_BYTES || sparsum_ids_find(file->ids, id) >= 0)
        return wide_line_fail(line, "each line needs an id of its own, of up to 4,096 bytes, not %s",
                              phrase_quoted(id).text);
    if (line->filled == 1 && (memchr(id.data, ',', id.length) || memchr(id.data, ';', id.length)))
        return wide_line_fail(
            line, "fields are separated by tabs here, and this line is %s; save the file with tabs",
            phrase_quoted(id).text);
    return ids_add(file->ids, id, &file->numbers[file->count], line->input->context->error);
}

static void add_ids(id_file *file, bool with_symbols)
{
    wide_line *line = &file->line;
    sparsum_error *error = line->input->context->error;
    bool any_symbol = false;
    while (wide_line_take(line, false)) {
        if (file->peaks && line->fields[0].text.data[0] == '#')
            continue;
        sparsum_text type = file->peaks ? text_of("Peaks") : wide_line_text(line, 2);
        bool kept = !file->type || text_spells(type, file->type);
        int32_t number;
        if (type.length > 0 && file->types->count < 8)
            ids_add(file->types, type, &number, error);
        if (memory_reserve(&file->numbers, file->count + 1LL, sizeof *file->numbers, error) != SPARSUM_OK)
            return;
        file->numbers[file->count] = -1;
        if (kept && add_id(file) == SPARSUM_OK && with_symbols)
            add_symbol(file->ids, wide_line_text(line, 1), error);
        any_symbol |= line->filled > 1 && !file->peaks;
        file->count++;
    }
    if (file->ids && !any_symbol)
        file->ids->symbol_bytes = 0;
}

static phrase list_types(const sparsum_ids *types)
{
    phrase list = {"none"};
    for (int32_t at = 0, used = 0; at < types->count && used < (int)sizeof list.text; at++)
        used += snprintf(list.text + used, sizeof list.text - (size_t)used, "%s%s", at ? ", " : "",
                         phrase_quoted(ids_text(types, at)).text);
    return list;
}

static bool has_genes(const source *input)
{
    return memmem(input->begin, (size_t)(input->limit - input->begin), "\tGene Expression", sizeof GENES) !=
           NULL;
}

static sparsum_status keep_chosen(const id_file *file, sparsum_table *table)
{
    sparsum_error *error = file->line.input->context->error;
    if (file->ids->count == file->count)
        return SPARSUM_OK;
    if (file->ids->count == 0)
        return source_fail(file->line.input, 0, "no feature has the type %s; its types are %s",
                           phrase_quoted(text_of(file->type)).text, list_types(file->types).text);
    if (table->records.mirrored_from)
        return fail_at(error, table->name, 1,
                       "features and cells are not symmetric; save the matrix as general");
    size_t used = strlen(table->layout);
    snprintf(table->layout + used, sizeof table->layout - used, "; only the type %s, of %s (--features)",
             phrase_quoted(text_of(file->type)).text, list_types(file->types).text);
    return records_renumber_rows(&table->records, file->numbers, error);
}

/* Replaces the numbers of one of the matrix's axes. `type` is as for --features. */
static void read_ids(sparsum_context *context, const tenx_files *paths, sparsum_axis axis, const char *type,
                     sparsum_table *table)
{
    bool features = axis == SPARSUM_ROWS;
    int32_t count = table->ids[axis]->count;
    source input;
    id_file file = {.line = {.input = &input, .between = {"\t", 1}}, .peaks = features && paths->peaks};
    source_open(context, features ? paths->features : paths->barcodes, &input);
    if (source_take_all(&input) == SPARSUM_OK && features)
        file.type = !type ? (has_genes(&input) ? GENES : NULL) : strcasecmp(type, "all") == 0 ? NULL : type;
    ids_new(&file.ids, context->error);
    ids_new(&file.types, context->error);
    add_ids(&file, features);
    if (file.count != count)
        source_fail(&input, 0,
                    "this lists %s, and the matrix has %s %s; it needs a line for each, and no header",
                    phrase_count(file.count).text, phrase_count(count).text,
                    features ? "rows, which are the genes" : "columns, which are the cells");
    if (context_ok(context))
        keep_chosen(&file, table);
    ids_free(table->ids[axis]);
    table->ids[axis] = file.ids;
    ids_free(file.types);
    memory_free(file.numbers);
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
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS && context_ok(context); axis++)
        read_ids(context, &paths, axis, options->features, *table);
    table_swap_axes(*table);
    return context_status(context);
}

const file_format format_10x = {.read_folder = read_10x};
