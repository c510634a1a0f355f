#include "io/schema/preview.h"

#include <stdio.h>

static int8_t role_at(const schema *roles, int32_t position)
{
    for (role which = 0; which < ROLES; which++)
        if (roles->position[which] == position)
            return (int8_t)which;
    return SPARSUM_ROLE_NONE;
}

static void put_cell(char cell[PREVIEW_BYTES], sparsum_text text)
{
    size_t length = text.length < PREVIEW_BYTES ? text.length : PREVIEW_BYTES - sizeof "...";
    while (length > 0 && length < text.length && (text.data[length] & 0xc0) == 0x80)
        length--;
    snprintf(cell, PREVIEW_BYTES, "%.*s%s", (int)length, length ? text.data : "",
             length < text.length ? "..." : "");
}

/* Rows under any other name could be people. */
static bool names_counted_thing(const meaning *meant)
{
    static const char *const WORDS[] = {"doc",    "document", "article", "text", "cell", "barcode",
                                        "sample", "spot",     "site",    "gene", "word", "term"};
    for (int at = 0; at < COUNT_OF(WORDS); at++)
        if (strcmp(meant->word, WORDS[at]) == 0)
            return true;
    return false;
}

bool names_users(const meaning *meant)
{
    return meant->kind == NAME_USER && !names_counted_thing(meant);
}

void preview_fill(const field_list *fields, const schema *roles, const record_filter *filter,
                  const sample *lines, int32_t first, table_preview *preview)
{
    preview->lines = (int32_t)smaller(PREVIEW_LINES, 1 + lines->count - first);
    bool has_baskets = false;
    for (int32_t at = 0, others = 0; at < fields->count; at++) {
        int8_t own = role_at(roles, at);
        const meaning *meant = &fields->at[at].meant;
        preview->has_titles |= own == SPARSUM_ROLE_NONE && (meant->kind == NAME_TITLE || meant->is_title);
        has_baskets |= own == SPARSUM_ROLE_NONE && meant->kind == NAME_BASKET;
        if (own == SPARSUM_ROLE_NONE && others++ >= PREVIEW_FIELDS - ROLES)
            continue;
        for (int32_t line = 0; line < preview->lines; line++)
            put_cell(preview->cells[line][preview->fields],
                     line == 0 ? fields->at[at].name : sample_field(lines, first + line - 1, at));
        preview->roles[preview->fields++] = own;
    }
    const int32_t *at = roles->position;
    for (int axis = 0; axis < 2; axis++) {
        const meaning *meant = &fields->at[at[axis]].meant;
        preview->are[axis] = !fields->named || fields->numbered ? ARE_UNNAMED
                             : meant->kind == NAME_BASKET       ? ARE_BASKETS
                             : names_counted_thing(meant)       ? ARE_OTHERS
                                                                : MAY_BE_PEOPLE;
        preview->are_users[axis] = preview->are[axis] == MAY_BE_PEOPLE && names_users(meant);
        for (int32_t test = 0; test < filter->count; test++)
            preview->picks[axis] |= filter->conditions[test].position == at[axis];
    }
    preview->seems_transposed = preview->are_users[SPARSUM_COLUMNS] && !preview->are_users[SPARSUM_ROWS] &&
                                fields->at[at[ROLE_COLUMN]].meant.rank > 0 && !roles->by_option;
    if (has_baskets)
        snprintf(preview->columns.text, sizeof preview->columns.text,
                 at[ROLE_VALUE] < 0 ? "--columns %d,%d" : "--columns %d,%d,%d", at[ROLE_ROW] + 1,
                 at[ROLE_COLUMN] + 1, at[ROLE_VALUE] + 1);
}
