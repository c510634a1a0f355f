#include "io/names/spelt_file.h"

#include "base/memory.h"
#include "io/arrow/frame.h"
#include "io/hdf5/annotations.h"
#include "io/hdf5/layouts.h"
#include "io/text/binary.h"

typedef struct spelt_text {
    sparsum_error *error;
    char *bytes;
    int64_t used;
} spelt_text;

static void put_cell(spelt_text *text, sparsum_text cell, bool last)
{
    if (memory_reserve(&text->bytes, text->used + 2 * (int64_t)cell.length + 4 + SOURCE_SLACK, 1,
                       text->error) != SPARSUM_OK)
        return;
    char *out = text->bytes + text->used;
    *out++ = '"';
    for (size_t at = 0; at < cell.length; *out++ = cell.data[at++])
        if (cell.data[at] == '"')
            *out++ = '"';
    *out++ = '"';
    *out++ = last ? '\n' : '\t';
    text->used = out - text->bytes;
}

static void spell_frame(const source *input, bool parquet, spelt_text *text)
{
    part_list only = {(char *[]){(char *)input->name}, .count = 1};
    frame opened;
    frame_open_files(input->context,
                     &(frame_files_request){input->name, &only, parquet, .index = INDEX_ALWAYS}, &opened);
    for (int32_t at = 0; at < opened.width && context_ok(input->context); at++)
        put_cell(text, frame_name(&opened, at), at + 1 == opened.width);
    cell_room room;
    while (frame_advance(&opened, NULL))
        for (frame_row row = {0}; frame_next_row(&opened, &row);)
            for (int32_t at = 0; at < opened.width; at++)
                put_cell(text, frame_text(row, at, &room), at + 1 == opened.width);
    frame_close(&opened);
}

static void spell_annotation(const source *input, const char *field, spelt_text *text)
{
    hdf5_file file = {input->context, .path = input->name};
    if (!is_h5ad(&file))
        source_fail(input, 0, "of HDF5 files, only h5ad can give labels");
    text_list cells = read_index(&file, "obs");
    text_list labels = field && *field ? read_annotation(&file, "obs", field) : (text_list){0};
    if (labels.count != cells.count || labels.count == 0)
        source_fail(input, 0, "%s%s; its obs has %s",
                    field ? "there is no field " : "this can give only labels, from a field that is named",
                    field ? phrase_quoted(text_of(field)).text : "", members_in_words(&file, "obs").text);
    for (int64_t at = -1; field && at < labels.count && context_ok(input->context); at++) {
        put_cell(text, at < 0 ? text_of("id") : cells.at[at], false);
        put_cell(text, at < 0 ? text_of(field) : labels.at[at], true);
    }
    texts_release(&cells);
    texts_release(&labels);
    hdf5_close(&file);
}

sparsum_status spell_binary_file(source *input, const char *field)
{
    binary_kind kind = context_ok(input->context) ? binary_kind_of(input) : NOT_BINARY;
    if (kind == NOT_BINARY || require_plain_file(input, kind) != SPARSUM_OK)
        return context_status(input->context);
    spelt_text text = {.error = input->context->error};
    if (kind == HDF5_FILE)
        spell_annotation(input, field, &text);
    else
        spell_frame(input, kind == PARQUET_FILE, &text);
    if (context_ok(input->context))
        source_replace(input, text.bytes, (size_t)text.used);
    else
        memory_free(text.bytes);
    return context_status(input->context);
}
