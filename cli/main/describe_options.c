/* Writes the tables of options as JSON, from which the Python package takes its keywords. */
#include <jansson.h>

#include "command.h"

static json_t *describe(const option_entry *entries)
{
    static const char *const TYPES[OPTION_CONDITIONS + 1] = {
        "flag",  "choice", "word", "integer", "integer", "support", "number", "share",
        "whole", "whole",  "text", "text",    "text",    "list",    "list"};
    json_t *list = json_array();
    for (const option_entry *entry = entries; entry && entry->name; entry++) {
        json_t *words = json_object();
        for (const option_word *each = entry->words; each && each->word && entry->type == OPTION_WORD; each++)
            json_object_set_new(words, each->word, json_integer(each->value));
        json_array_append_new(
            list, json_pack("{s:s, s:s, s:s, s:I, s:f, s:f, s:o, s:s?}", "name", entry->name, "keyword",
                            entry->keyword ? entry->keyword : entry->name, "type", TYPES[entry->type],
                            "offset", (json_int_t)entry->offset, "lowest", entry->lowest, "highest",
                            entry->highest, "words", words, "help", entry->help));
    }
    return list;
}

int main(int argc, char **argv)
{
    json_t *tables = json_pack("{s:o, s:o}", "context", describe(context_options.entries), "read",
                               describe(read_options.entries));
    for (const command *const *each = COMMANDS; *each; each++)
        for (const option_table *const *table = (*each)->tables; table < (*each)->tables + 2 && *table;
             table++)
            json_object_set_new(tables, (*table)->name, describe((*table)->entries));
    int failed = argc != 2 || json_dump_file(tables, argv[1], JSON_INDENT(1)) != 0;
    json_decref(tables);
    return failed;
}
