#include "io/schema/layout.h"

#include <stdio.h>

#include "io/schema/preview.h"
#include "io/schema/sniffer.h"

static sparsum_status read_size_line(const dialect *text, table_layout *layout)
{
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = text_to_count(sample_field(&text->lines, 0, axis));
        if (size > INT32_MAX)
            return fail_at(text->fields.context->error, text->fields.file, text->lines.lines[0].number,
                           "the size %s is over the limit of 2^31 - 1 rows or columns",
                           phrase_count(size).text);
        layout->size[axis] = (int32_t)size;
    }
    return SPARSUM_OK;
}

static void describe(const dialect *text, const schema *roles, sparsum_table *table)
{
    int64_t top = text->lines.lines[0].number;
    char header[256] = "no header";
    if (text->header >= 0)
        snprintf(header, sizeof header, "header on line %s", phrase_count(text->fields.line).text);
    else if (text->sized)
        snprintf(header, sizeof header, "a size line");
    else if (text->may_have_header)
        snprintf(header, sizeof header, "no header (if line %s is one, say --header)",
                 phrase_count(top).text);
    else if (top > 1)
        snprintf(header, sizeof header, "no header (comments or empty lines up to line %s)",
                 phrase_count(top - 1).text);
    snprintf(table->layout, sizeof table->layout, "split at %s, %s; ",
             separator_in_words(&text->lines.between).text, header);
    schema_describe(&text->fields, roles, table->layout, sizeof table->layout);
}

static void fill_layout(const dialect *text, const sparsum_read_options *options, table_layout *layout)
{
    const int32_t *position = layout->roles.position;
    layout->between = text->lines.between;
    layout->sized = text->sized;
    layout->own_csv = text->own_csv;
    layout->ways_out = other_readings_of(&text->fields, &layout->roles);
    for (role which = 0; which < ROLES; which++)
        layout->fewest_fields = (int32_t)larger(layout->fewest_fields, position[which] + 1);
    for (int32_t at = 0; at < layout->filter.count; at++)
        layout->fewest_fields =
            (int32_t)larger(layout->fewest_fields, layout->filter.conditions[at].position + 1);
    /* Between spaces, free text that ends a line and is not read can have any number of words. */
    bool open_ended = options->columns && separator_is_spaces(&layout->between) &&
                      text->width > layout->fewest_fields && text->header < 0 &&
                      text->fields.at[text->fields.count - 1].type < HOLDS_NUMBERS;
    layout->most_fields = options->pairs_only || open_ended ? INT32_MAX : text->width;
    for (int axis = 0; axis < 2; axis++) {
        sparsum_text name = text->fields.at[position[axis]].name;
        snprintf(layout->id_names[axis], sizeof layout->id_names[axis], "%.*s", (int)name.length, name.data);
    }
}

sparsum_status layout_find(source *input, const sparsum_read_options *options, table_layout *layout,
                           sparsum_table *table)
{
    *layout = (table_layout){0};
    dialect text;
    sparsum_status status =
        UNTIL_FAILURE(sniff(input, sniffing_for(TEXT_OF_RECORDS, options), &text),
                      text.sized ? read_size_line(&text, layout) : SPARSUM_OK,
                      schema_resolve(&text.fields, options, &layout->roles),
                      filter_make(&text.fields, &layout->roles, options, &layout->filter));
    if (status == SPARSUM_OK) {
        fill_layout(&text, options, layout);
        describe(&text, &layout->roles, table);
        preview_fill(&text.fields, &layout->roles, &layout->filter, &text.lines, text.first, &table->preview);
        table->preview.is_text = true;
        table->kinds = text.bipartite ? IDS_DIFFER : layout->roles.kinds;
        table->values_are = layout->roles.values_are;
        table->summary.directed = text.directed;
    }
    dialect_release(&text);
    return status;
}
