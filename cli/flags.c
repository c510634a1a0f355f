#include "flags.h"

#include <stdio.h>
#include <string.h>

const char RUNNING[] = "Running", READING[] = "Reading";

static const option_entry RUNNING_OPTIONS[] = {
    {OPTION(report), OPTION_TEXT, .help = "write times, memory and quality as JSON"},
    {OPTION(quiet), OPTION_FLAG, .help = "print no summary and no progress"},
    {OPTION(help), OPTION_FLAG, .letter = 'h', .help = ""},
    {0}};
static const option_entry OUTPUT_OPTION = {
    OPTION(output), OPTION_TEXT, .letter = 'o',
    .help = "tab-separated, or with commas for FILE.csv (default: standard output)"};
static const option_entry NAMES_OPTION = {OPTION(names), OPTION_TEXT,
                                          .help = "add each item's name, from lines of an id and a name"};

static void add_flag(flag_list *list, const option_entry *entry, void *base, const char *heading)
{
    bool starts_true = entry->type == OPTION_FLAG && entry->initial != 0;
    for (int negated = starts_true; entry->help && negated <= (starts_true || entry->type == OPTION_CHOICE);
         negated++) {
        flag *added = &list->at[list->count++];
        *added = (flag){entry, heading, base, negated, ""};
        snprintf(added->name, sizeof added->name, "%s%s", negated ? "no-" : "", entry->name);
        for (char *at = added->name; (at = strchr(at, '_'));)
            *at = '-';
    }
}

/* Those that stand before the library's option of this name; for "", those that come last. */
static void add_own(flag_list *list, const command *chosen, const char *next, arguments *parsed)
{
    for (const option_entry *entry = chosen->own_options; entry && entry->name; entry++)
        if (strcmp(entry->before ? entry->before : "", next) == 0)
            add_flag(list, entry, parsed, "Options");
}

flag_list flags_of(const command *chosen, arguments *parsed)
{
    flag_list list = {.count = 0};
    for (int at = 0; at < 2 && chosen->tables[at]; at++)
        for (const option_entry *entry = chosen->tables[at]->entries; entry->name; entry++) {
            add_own(&list, chosen, entry->name, parsed);
            add_flag(&list, entry, parsed->options[at], "Options");
        }
    add_own(&list, chosen, "", parsed);
    const option_entry *exact_ids = context_options.entries;
    while (exact_ids->offset != offsetof(sparsum_context_options, exact_ids))
        exact_ids++;
    for (const option_entry *entry = read_options.entries; entry->name; entry++) {
        unsigned needs = entry->offset == offsetof(sparsum_read_options, repeats)     ? MERGES
                         : entry->offset == offsetof(sparsum_read_options, weighting) ? WEIGHTS
                                                                                      : READS;
        if (needs == MERGES && chosen->does & (READS | NAMES))
            add_flag(&list, exact_ids, &parsed->context, READING);
        if (chosen->does & needs)
            add_flag(&list, entry, &parsed->reading, READING);
    }
    for (const option_entry *entry = context_options.entries; entry->name; entry++)
        if (entry != exact_ids)
            add_flag(&list, entry, &parsed->context, RUNNING);
    for (const option_entry *entry = RUNNING_OPTIONS; entry->name; entry++)
        add_flag(&list, entry, parsed, RUNNING);
    if (chosen->does & PRINTS)
        add_flag(&list, &OUTPUT_OPTION, parsed, "Printing");
    if (chosen->does & NAMES)
        add_flag(&list, &NAMES_OPTION, parsed, "Printing");
    return list;
}

const char *flag_help(const flag *own)
{
    return own->negated && own->entry->help_for_no ? own->entry->help_for_no : own->entry->help;
}
