/* A 10x Genomics folder: a matrix of genes x cells, and a file of names for each. Cells become rows. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "io/readers.h"
#include "io/wide_line.h"

/* Under either name, maybe gzipped. */
static sparsum_status find_file(const char *folder, const char *name, const char *other, char path[PATH_MAX],
                                sparsum_error *error)
{
    for (int choice = 0; choice < 4; choice++) {
        snprintf(path, PATH_MAX, "%s/%s%s", folder, choice < 2 ? name : other, choice % 2 ? ".gz" : "");
        if (access(path, F_OK) == 0)
            return SPARSUM_OK;
    }
    return fail_at(error, folder, 0,
                   "this is a folder without %s; name a file inside it, or a 10x folder with matrix.mtx, "
                   "barcodes.tsv and features.tsv or genes.tsv, each maybe gzipped",
                   name);
}

static sparsum_status add_symbol(sparsum_table *table, sparsum_text symbol, sparsum_error *error)
{
    int64_t used = table->symbol_bytes;
    sparsum_status status = memory_reserve(&table->symbols, used + (int64_t)symbol.length + 1, 1, error);
    if (status == SPARSUM_OK) {
        *(char *)mempcpy(table->symbols + used, symbol.data, symbol.length) = '\0';
        table->symbol_bytes += (int64_t)symbol.length + 1;
    }
    return status;
}

static sparsum_status add_ids(wide_line *line, sparsum_ids *ids, sparsum_table *symbols, sparsum_error *error)
{
    sparsum_status status;
    bool any_symbol = false;
    while ((status = wide_line_take(line, false, error)) == SPARSUM_OK && line->width > 0) {
        sparsum_text id = wide_line_text(line, 0);
        int32_t number;
        if (id.length == 0 || id.length > SPARSUM_MAX_ID_BYTES || sparsum_ids_find(ids, id) >= 0)
            return fail_at(error, line->input->name, line->number,
                           "each line needs an id of its own, of up to 4,096 bytes, not %s",
                           phrase_quoted(id).text);
        if (line->filled == 1 && (memchr(id.data, ',', id.length) || memchr(id.data, ';', id.length)))
            return fail_at(error, line->input->name, line->number,
                           "fields are separated by tabs here, and this line is %s; save the file with tabs",
                           phrase_quoted(id).text);
        any_symbol |= line->filled > 1;
        status = ids_add(ids, id, &number, error);
        if (status == SPARSUM_OK && symbols)
            status = add_symbol(symbols, wide_line_text(line, 1), error);
        if (status != SPARSUM_OK)
            return status;
    }
    if (symbols && !any_symbol)
        symbols->symbol_bytes = 0;
    return status;
}

/* Replaces the numbers of one of the matrix's axes. */
static sparsum_status read_ids(sparsum_context *context, const char *path, sparsum_axis axis,
                               sparsum_table *table, sparsum_error *error)
{
    int32_t count = table->ids[axis]->count;
    ids_free(table->ids[axis]);
    table->ids[axis] = NULL;
    source input;
    wide_line line = {.input = &input, .between = {"\t", 1}};
    sparsum_status status = source_open(context, path, &input, error);
    if (status == SPARSUM_OK)
        status = ids_new(&table->ids[axis], error);
    if (status == SPARSUM_OK)
        status = add_ids(&line, table->ids[axis], axis == SPARSUM_ROWS ? table : NULL, error);
    memory_free(line.fields);
    source_close(&input);
    if (status == SPARSUM_OK && table->ids[axis]->count != count)
        return fail_at(error, path, 0,
                       "this lists %s, and the matrix has %s %s; it needs a line for each, and no header",
                       phrase_count(table->ids[axis]->count).text, phrase_count(count).text,
                       axis == SPARSUM_ROWS ? "rows, which are the genes" : "columns, which are the cells");
    return status;
}

sparsum_status read_10x(sparsum_context *context, const char *folder, const sparsum_read_options *options,
                        sparsum_table **table, sparsum_error *error)
{
    static const char *const NAMES[][2] = {
        {"matrix.mtx", "matrix.mtx"}, {"features.tsv", "genes.tsv"}, {"barcodes.tsv", "barcodes.tsv"}};
    char paths[3][PATH_MAX];
    sparsum_status status = SPARSUM_OK;
    for (int file = 0; file < 3 && status == SPARSUM_OK; file++)
        status = find_file(folder, NAMES[file][0], NAMES[file][1], paths[file], error);
    sparsum_read_options of_matrix = *options;
    of_matrix.format = "mtx";
    if (status == SPARSUM_OK)
        status = read_file(context, paths[0], &of_matrix, table, error);
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS && status == SPARSUM_OK; axis++)
        status = read_ids(context, paths[1 + axis], axis, *table, error);
    if (status == SPARSUM_OK) {
        table_swap_axes(*table);
        (*table)->summary.format = "10x";
        snprintf((*table)->layout, sizeof(*table)->layout, "cells are rows, and genes columns");
    }
    return status;
}
