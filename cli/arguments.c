#include "arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "values.h"

enum { MOST_FLAGS = 64, FIRST_CODE = 256, OPERAND = 1, HELP_COLUMN = 24 };

/* An option as one command takes it. */
typedef struct flag {
    const option_entry *entry;
    const char *heading;
    void *base; /* the struct that has its field */
    bool negated;
    char name[32];
} flag;

typedef struct flag_list {
    flag at[MOST_FLAGS];
    int count;
} flag_list;

static const char RUNNING[] = "Running", READING[] = "Reading";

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

/* In the order of the help. */
static flag_list flags_of(const command *chosen, arguments *parsed)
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

void print_help(const command *chosen)
{
    printf("Usage: sparsum %s %s\n\n%s\n", chosen->name, chosen->usage, chosen->description);
    flag_list list = flags_of(chosen, &(arguments){0});
    const char *heading = "";
    for (const flag *each = list.at; each < list.at + list.count; each++) {
        const option_entry *entry = each->entry;
        const char *help = each->negated && entry->help_for_no ? entry->help_for_no : entry->help;
        if (!*help)
            continue;
        if (strcmp(heading, each->heading) != 0)
            printf("\n%s:\n", heading = each->heading);
        int used = entry->letter ? printf("  -%c, ", entry->letter) : printf("  ");
        used += printf("--%s %s", each->name, value_name(entry).text);
        if (used >= HELP_COLUMN - 1)
            printf("\n%*s%s\n", HELP_COLUMN, "", help);
        else
            printf("%*s%s\n", HELP_COLUMN - used, "", help);
    }
    printf("\nExample:\n%s\n", chosen->example);
}

/* The leading "-:" has operands returned in place, and a missing value told from an unknown option. */
static void make_getopt_tables(const flag_list *list, struct option *words, char *letters)
{
    letters = stpcpy(letters, "-:");
    for (int index = 0; index < list->count; index++) {
        const option_entry *entry = list->at[index].entry;
        bool valued = entry->type >= OPTION_WORD;
        *words++ = (struct option){list->at[index].name, valued ? required_argument : no_argument, NULL,
                                   FIRST_CODE + index};
        if (entry->letter)
            letters = stpcpy(letters, (char[]){entry->letter, valued ? ':' : '\0', '\0'});
    }
    *words = (struct option){0};
}

/* NULL for an abbreviation too: one that works today would break when an option is added. */
static const flag *flag_for(const flag_list *list, int code, const char *typed)
{
    for (const flag *each = list->at; each < list->at + list->count; each++)
        if (code < FIRST_CODE
                ? each->entry->letter == code
                : each - list->at == code - FIRST_CODE && strcspn(typed + 2, "=") == strlen(each->name))
            return each;
    return NULL;
}

static sparsum_status add_operand(const command *chosen, arguments *parsed, int *count, const char *operand,
                                  sparsum_error *error)
{
    bool ends_in_data = chosen->operands == 2 || strncmp(chosen->usage, "DATA", strlen("DATA")) == 0;
    if (*count == chosen->operands && ends_in_data && access(operand, F_OK) == 0) {
        parsed->more_files[parsed->more_file_count++] = operand;
        return SPARSUM_OK;
    }
    if (*count == chosen->operands)
        return usage_error(error, "\"%s\" is %sone argument too many; the usage is: sparsum %s %s", operand,
                           ends_in_data ? "no file, and so " : "", chosen->name, chosen->usage);
    parsed->operands[(*count)++] = operand;
    return SPARSUM_OK;
}

static sparsum_status take_option(const command *chosen, const flag_list *list, arguments *parsed, int code,
                                  const char *typed, sparsum_error *error)
{
    const flag *found = flag_for(list, code, typed);
    int length = (int)strcspn(typed, "=");
    if (code == ':')
        return usage_error(error, "%s needs a value", typed);
    if (code == '?' && optopt >= FIRST_CODE)
        return usage_error(error, "%.*s takes no value", length, typed);
    if (!found)
        return usage_error(error, "%s has no option %.*s", chosen->name, length, typed);
    option_type type = found->entry->type;
    void *to = (char *)found->base + found->entry->offset;
    phrase expected = {""};
    if (type == OPTION_FLAG)
        *(bool *)to = !found->negated;
    else if (type == OPTION_CHOICE)
        *(sparsum_choice *)to = found->negated ? SPARSUM_NO : SPARSUM_YES;
    else
        expected = parse_value(found->entry, optarg, to, parsed);
    if (*expected.text)
        return usage_error(error, "%.*s takes %s, not \"%s\"", code < FIRST_CODE ? 2 : length, typed,
                           expected.text, optarg);
    if (found->heading == READING || strcmp(found->name, "seed") == 0) {
        parsed->reading_words[parsed->reading_word_count++] = typed;
        if (type >= OPTION_WORD && !typed[length])
            parsed->reading_words[parsed->reading_word_count++] = optarg;
    }
    uint64_t hash = (uint64_t)(found - list->at) + 1;
    for (const char *at = type >= OPTION_WORD && type != OPTION_TEXT ? optarg : ""; *at; at++)
        hash = hash * 0x100000001b3U + (unsigned char)*at;
    parsed->fingerprint += found->heading == RUNNING ? 0 : hash * hash;
    return SPARSUM_OK;
}

sparsum_status arguments_parse(const command *chosen, int argc, char **argv, arguments *parsed,
                               sparsum_error *error)
{
    *parsed = (arguments){.ids = calloc((size_t)argc, sizeof(sparsum_text)),
                          .conditions = calloc((size_t)argc, sizeof(const char *)),
                          .more_files = calloc((size_t)argc, sizeof(const char *)),
                          .reading_words = calloc((size_t)argc, sizeof(const char *))};
    bool allocated = parsed->ids && parsed->conditions && parsed->more_files && parsed->reading_words;
    options_init(&context_options, &parsed->context, sizeof parsed->context);
    options_init(&read_options, &parsed->reading, sizeof parsed->reading);
    for (int at = 0; at < 2 && chosen->tables[at]; at++) {
        allocated &= (parsed->options[at] = malloc(chosen->tables[at]->size)) != NULL;
        options_init(chosen->tables[at], parsed->options[at], chosen->tables[at]->size);
    }
    flag_list list = flags_of(chosen, parsed);
    struct option words[MOST_FLAGS + 1];
    char letters[2 * MOST_FLAGS + 3];
    make_getopt_tables(&list, words, letters);
    sparsum_status status = allocated ? SPARSUM_OK : memory_error(error);
    int count = 0;
    optind = 0; /* starts getopt afresh */
    while (status == SPARSUM_OK && !parsed->help) {
        const char *typed = argv[optind ? optind : 1];
        int code = getopt_long(argc, argv, letters, words, NULL);
        if (code == -1)
            break;
        status = code == OPERAND ? add_operand(chosen, parsed, &count, optarg, error)
                                 : take_option(chosen, &list, parsed, code, typed, error);
    }
    while (status == SPARSUM_OK && !parsed->help && optind < argc) /* after "--" */
        status = add_operand(chosen, parsed, &count, argv[optind++], error);
    if (status == SPARSUM_OK && !parsed->help && count < chosen->operands)
        return usage_error(error, "a file is missing; the usage is: sparsum %s %s", chosen->name,
                           chosen->usage);
    return status;
}

static void put_word(FILE *out, const char *word)
{
    bool plain =
        *word &&
        !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:%@")];
    fputs(ftell(out) == 0 ? (plain ? "" : "'") : plain ? " " : " '", out);
    for (; *word; word++)
        *word == '\'' ? fputs("'\\''", out) : fputc(*word, out);
    fputs(plain ? "" : "'", out);
}

char *arguments_source(const arguments *parsed)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    put_word(out, parsed->operands[0]);
    for (int32_t at = 0; at < parsed->more_file_count + parsed->reading_word_count; at++)
        put_word(out, at < parsed->more_file_count ? parsed->more_files[at]
                                                   : parsed->reading_words[at - parsed->more_file_count]);
    fclose(out);
    return text;
}

void arguments_release(arguments *parsed)
{
    free((void *)parsed->reading_words);
    free(parsed->ids);
    free((void *)parsed->more_files);
    free((void *)parsed->conditions);
    free(parsed->options[0]);
    free(parsed->options[1]);
}
