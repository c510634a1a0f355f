#include "io/names/catalogue.h"

#include "base/memory.h"
#include "io/names/spelt_file.h"
#include "io/text/apostrophes.h"
#include "table/ids/ids.h"

enum { MOST_ID_FIELDS = 32 };

sparsum_text catalogue_id(catalogue *file, int32_t at)
{
    sparsum_text id = wide_line_text(&file->line, at);
    return file->text.own_csv ? without_apostrophe(id) : id;
}

int32_t catalogue_item(catalogue *file, int32_t at)
{
    return sparsum_ids_find(file->items, catalogue_id(file, at));
}

/* 4 for "item" or "sku", 3 for such as "movieId", 2 for "id" or such as "category_id", 1 for such as "film".
 */
static int sureness_of_items(const meaning *meant)
{
    bool item = meant->kind == NAME_ITEM && !meant->is_title;
    if (item && (meant->usual || meant->rank == RANK_CODE))
        return 4;
    return meant->is_id || meant->kind == NAME_KEY ? 2 + item : item;
}

typedef struct id_counts {
    int64_t lines[MOST_ID_FIELDS];
    int32_t distinct[MOST_ID_FIELDS];
} id_counts;

/* A line that cannot be split ends the count; whoever reads on meets it again. */
static id_counts count_items(catalogue *file, int32_t fields)
{
    sparsum_error *error = file->input.context->error;
    id_counts counts = {0};
    uint32_t *seen = memory_new(file->items->count, sizeof *seen, error);
    while (wide_line_take(&file->line, false))
        for (int32_t at = 0; at < fields && file->line.filled > 1; at++) {
            int32_t item = catalogue_item(file, at);
            if (item < 0)
                continue;
            counts.lines[at]++;
            counts.distinct[at] += !(seen[item] >> at & 1);
            seen[item] |= 1U << at;
        }
    if (error->status == SPARSUM_BAD_DATA)
        error_clear(error);
    memory_free(seen);
    file->lines = file->input.line - 1;
    dialect_seek(&file->text, file->text.first, &file->input);
    return counts;
}

/* The field whose name says most, among those that have known items; then the one that has most of them.
 * Beside "id", one such as "thing_id" counts twice unless it repeats, as a "category_id" does. */
static void find_id_field(catalogue *file)
{
    const field_list *fields = &file->text.fields;
    int32_t count = separator_is_spaces(&file->line.between)
                        ? 1
                        : (int32_t)smaller(larger(fields->count, 2), MOST_ID_FIELDS);
    id_counts counts = count_items(file, count);
    int64_t best = -1;
    int most_sure = 0;
    for (int32_t at = 0; at < count; at++) {
        meaning meant = at < fields->count ? fields->at[at].meant : (meaning){0};
        int sureness = sureness_of_items(&meant);
        bool counts_lines = meant.kind == NAME_LINE_NUMBERS;
        int64_t found = (int64_t)counts.distinct[at]
                        << (meant.is_id && counts.distinct[at] == counts.lines[at]);
        int64_t score = counts_lines ? 0 : 1 + found + (found || sureness > 2 ? (int64_t)sureness << 40 : 0);
        file->id_is_sure = sureness > most_sure || (sureness < most_sure && file->id_is_sure);
        most_sure = (int)larger(most_sure, sureness);
        file->id_at = score > best ? at : file->id_at;
        best = larger(best, score);
    }
    file->matches = counts.lines[file->id_at];
}

sparsum_status catalogue_open(sparsum_context *context, const char *path, const char *field,
                              const sparsum_ids *items, catalogue *file)
{
    *file = (catalogue){.line.input = &file->input, .items = items};
    source_open(context, path, &file->input);
    spell_binary_file(&file->input, field);
    source_take_all(&file->input);
    file->start = (cursor){file->input.begin, file->input.limit, .lines = 1};
    if (sniff(&file->input, (sniffing){.shape = TEXT_OF_ITEMS, .items = items}, &file->text) == SPARSUM_OK) {
        file->line.between = file->text.lines.between;
        file->width = file->text.header >= 0 ? file->text.width : sample_usual_width(&file->text.lines, NULL);
        find_id_field(file);
    }
    return context_status(context);
}

void catalogue_close(catalogue *file)
{
    dialect_release(&file->text);
    memory_free(file->line.fields);
    source_close(&file->input);
}

enum { DESCRIPTION = 2 };

/* Beside "artist_id", "artist_name" comes first; then "title"; then "product_name"; then "description"; and
 * last such as "maker_name". */
static int sureness_of_names(const meaning *meant, const meaning *ids)
{
    if (meant->kind == NAME_TITLE)
        return strcmp(meant->word, "description") == 0 ? DESCRIPTION : 4;
    if (strcmp(meant->word, ids->word) == 0 && !meant->is_id && (meant->is_title || ids->is_id))
        return meant->is_title ? 5 : 3;
    if (!meant->is_title || role_of(meant->kind) == ROLE_ROW)
        return 0;
    return meant->kind == NAME_ITEM && meant->rank > 0 ? 3 : meant->kind != NAME_DETAIL;
}

int32_t catalogue_name_field(const catalogue *file, bool *sure)
{
    const field_list *fields = &file->text.fields;
    *sure = false;
    if (separator_is_spaces(&file->line.between) || fields->count <= 2)
        return fields->count == 2 && fields->at[!file->id_at].meant.kind == NAME_USER ? -1 : !file->id_at;
    int32_t best = -1;
    int32_t text = -1;
    int32_t texts = 0;
    int32_t others = 0;
    int32_t other = -1;
    int most = 0;
    for (int32_t at = 0; at < fields->count; at++) {
        const schema_field *field = &fields->at[at];
        if (at == file->id_at || field->meant.kind == NAME_LINE_NUMBERS)
            continue;
        int sureness = sureness_of_names(&field->meant, &fields->at[file->id_at].meant);
        best = sureness > most ? at : best;
        most = (int)larger(most, sureness);
        bool is_text = (field->type == HOLDS_WORDS || field->type == HOLDS_FIGURES) && !field->meant.is_id &&
                       (field->meant.kind == NAME_UNKNOWN || field->meant.kind == NAME_ITEM ||
                        strcmp(field->meant.word, "label") == 0);
        if (is_text && (texts++ == 0 || (text < file->id_at && at > file->id_at)))
            text = at;
        other = others++ ? -1 : at;
    }
    *sure = best >= 0;
    /* Without a name that says so, it is the only text, or the first after the id unless a header allows
     * others. */
    bool follows = text == file->id_at + 1 || (!fields->named && text > file->id_at);
    return best >= 0 && !(most == DESCRIPTION && follows) ? best : texts == 1 || follows ? text : other;
}
