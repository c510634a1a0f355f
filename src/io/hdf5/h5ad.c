/* AnnData's file: X, or one of its layers, with the names in `obs` and `var`. */
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/portable.h"
#include "io/hdf5/annotations.h"
#include "io/hdf5/cell_matrix.h"
#include "io/hdf5/layouts.h"

static bool has(hdf5_file *file, const char *path)
{
    return hdf5_describe(file, hdf5_at(path)).kind != HDF5_ABSENT;
}

bool is_h5ad(hdf5_file *file)
{
    return has(file, "obs") && has(file, "var");
}

/* Empty if there are none. */
static phrase list_layers(hdf5_file *file)
{
    phrase named = members_in_words(file, "layers");
    bool any = strcmp(named.text, "none") != 0;
    bool raw = has(file, "raw/X") || has(file, "raw.X");
    phrase all;
    snprintf(all.text, sizeof all.text, "%.180s%s%s", any ? named.text : "", any && raw ? ", " : "",
             raw ? "\"raw\"" : "");
    return all;
}

/* Returns the frame of its features. A layer that is called raw comes before the object's `raw`. */
static const char *find_matrix(hdf5_file *file, const char *layer, hdf5_place *place)
{
    *place = layer ? hdf5_child(hdf5_at("layers"), layer) : hdf5_at("X");
    if (!layer || has(file, place->path))
        return "var";
    if (strcmp(layer, "raw") != 0) {
        *place = strcmp(layer, "X") == 0 ? hdf5_at("X") : *place;
        return "var";
    }
    bool old = has(file, "raw.X");
    *place = hdf5_at(old ? "raw.X" : "raw/X");
    return old ? "raw.var" : "raw/var";
}

static void find_form(hdf5_file *file, hdf5_reply found, cell_matrix *matrix)
{
    if (found.kind != HDF5_GROUP && found.dimensions != 2)
        hdf5_fail(file, matrix->place, "is no matrix, as it has %d dimensions", found.dimensions);
    if (found.kind == HDF5_GROUP) {
        phrase form = hdf5_word(file, hdf5_attribute(matrix->place, "h5sparse_format"));
        bool old = *form.text;
        form = old ? form : hdf5_word(file, hdf5_attribute(matrix->place, "encoding-type"));
        if (strncmp(form.text, "csr", 3) != 0 && strncmp(form.text, "csc", 3) != 0)
            hdf5_fail(file, matrix->place, "is neither CSR nor CSC nor dense, but of the type \"%s\"",
                      form.text);
        matrix->form = form.text[2] == 'r' ? SPARSE_BY_CELL : SPARSE_BY_FEATURE;
        hdf5_numbers(file, hdf5_attribute(matrix->place, old ? "h5sparse_shape" : "shape"), WISH_INT64, 0, 2,
                     1, found.shape);
    }
    matrix->cell_count = found.shape[0];
    matrix->feature_count = found.shape[1];
}

static bool are_distinct(const hdf5_file *file, const text_list *names)
{
    sparsum_ids *seen = NULL;
    bool distinct = ids_new(&seen, file->context->error) == SPARSUM_OK;
    for (int32_t at = 0, number; distinct && at < names->count; at++)
        distinct = names->at[at].length - 1 < SPARSUM_MAX_ID_BYTES &&
                   ids_add(seen, names->at[at], &number, file->context->error) == SPARSUM_OK && number == at;
    ids_free(seen);
    return distinct;
}

/* scanpy reads a 10x folder with the symbols as names, and keeps the ids in a field; or the other way round.
 */
static void name_features(hdf5_file *file, const char *frame, cell_matrix *matrix)
{
    static const char *const SYMBOLS[] = {"gene_symbols", "gene_symbol", "feature_name", "gene_name"};
    text_list index = read_index(file, frame);
    text_list ids = read_annotation(file, frame, "gene_ids");
    if (ids.count == index.count && are_distinct(file, &ids)) {
        matrix->features = ids;
        matrix->symbols = index;
    } else {
        matrix->features = index;
        texts_release(&ids);
    }
    for (int at = 0; at < COUNT_OF(SYMBOLS) && matrix->symbols.count == 0; at++) {
        texts_release(&matrix->symbols);
        matrix->symbols = read_annotation(file, frame, SYMBOLS[at]);
    }
    matrix->types = read_annotation(file, frame, "feature_types");
}

/* By its first numbers. */
static bool holds_whole_numbers(hdf5_file *file, hdf5_place place)
{
    enum { SAMPLE = 1 << 12 };
    place = hdf5_describe(file, place).kind == HDF5_GROUP ? hdf5_child(place, "data") : place;
    hdf5_reply found = hdf5_describe(file, place);
    if (found.kind != HDF5_FLOAT || found.shape[1] == 0)
        return found.kind == HDF5_INTEGER;
    int64_t rows = smaller(found.shape[0], divide_up(SAMPLE, found.shape[1]));
    float *numbers = memory_new(rows * found.shape[1], sizeof *numbers, file->context->error);
    bool whole =
        numbers && hdf5_numbers(file, place, WISH_FLOAT32, 0, rows, found.shape[1], numbers) == SPARSUM_OK;
    for (int64_t at = 0; whole && at < rows * found.shape[1]; at++)
        whole = numbers[at] == floorf(numbers[at]);
    memory_free(numbers);
    return whole;
}

/* Whether X has been normalised, and a layer has kept the counts. */
static bool has_counts_elsewhere(hdf5_file *file)
{
    text_list layers = hdf5_members(file, hdf5_at("layers"));
    bool found = false;
    for (int64_t at = 0; at < layers.count && !found; at++)
        found = holds_whole_numbers(file, hdf5_child(hdf5_at("layers"), layers.at[at].data));
    texts_release(&layers);
    return found && !holds_whole_numbers(file, hdf5_at("X"));
}

void read_h5ad(hdf5_file *file, const sparsum_read_options *options, sparsum_table *table)
{
    cell_matrix matrix = {0};
    const char *features = find_matrix(file, options->layer, &matrix.place);
    phrase layers = list_layers(file);
    snprintf(table->other_values, sizeof table->other_values,
             *layers.text ? ". These values seem scaled; " OPT(layer) " picks the counts, and the file has %s"
                                : ". These values seem scaled, and the file has no other layer%s",
                                layers.text);
    snprintf(table->layout, sizeof table->layout,
             "cells are rows, and genes columns; the values of %.100s%s%s%s", matrix.place.path,
             *layers.text ? ", where the file has the layers " : "", layers.text,
             *layers.text ? " (--layer)" : "");
    hdf5_reply found = hdf5_describe(file, matrix.place);
    if (found.kind == HDF5_ABSENT)
        hdf5_fail(file, matrix.place,
                  "is not there; " OPT(layer) " picks among the file's layers, which are %s",
                                       *layers.text ? layers.text : "none");
    table->counts_are_elsewhere = !options->layer && has_counts_elsewhere(file);
    find_form(file, found, &matrix);
    matrix.cells = read_index(file, "obs");
    name_features(file, features, &matrix);
    read_cell_matrix(file, &matrix, options->features, table);
}
