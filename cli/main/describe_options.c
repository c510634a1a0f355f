/* Writes the tables of options as JSON, from which the Python package takes its keywords. */
#include <jansson.h>

#include "command.h"

static void describe(json_t *tables, const option_table *table)
{
    static const char *const TYPES[OPTION_CONDITIONS + 1] = {
        "flag",  "choice", "word", "integer", "integer", "support", "number", "share",
        "whole", "whole",  "text", "text",    "text",    "list",    "list"};
    json_t *keywords = json_object();
    for (const option_entry *entry = table->entries; entry->name; entry++) {
        if (!entry->help)
            continue;
        json_t *words = json_object();
        for (const option_word *each = entry->words; entry->type == OPTION_WORD && each->word; each++)
            json_object_set_new(words, each->word, json_integer(each->value));
        json_object_set_new(keywords, entry->keyword ? entry->keyword : entry->name,
                            json_pack("{s:s, s:s, s:I, s:f, s:f, s:o, s:s}", "name", entry->name, "type",
                                      entry->several ? "words" : TYPES[entry->type], "offset",
                                      (json_int_t)entry->offset, "lowest", entry->lowest, "highest",
                                      entry->highest, "words", words, "help", entry->help));
    }
    json_object_set_new(tables, table->name, keywords);
}

int main(int argc, char **argv)
{
    json_t *tables = json_object();
    describe(tables, &context_options);
    describe(tables, &read_options);
    for (const command *const *each = COMMANDS; *each; each++)
        for (int at = 0; at < 2 && (*each)->tables[at]; at++)
            describe(tables, (*each)->tables[at]);
    int failed = argc != 2 || json_dump_file(tables, argv[1], JSON_INDENT(1)) != 0;
    json_decref(tables);
    return failed;
}
