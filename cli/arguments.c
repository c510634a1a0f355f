#include "arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/spelling.h"
#include "base/text.h"
#include "flags.h"
#include "values.h"

enum { FIRST_CODE = 256, OPERAND = 1 };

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

static sparsum_status refuse_option(const command *chosen, const flag_list *list, sparsum_text typed,
                                    sparsum_error *error)
{
    size_t dashes = strspn(typed.data, "-");
    spelling guess = {.typed = {typed.data + dashes, typed.length - dashes}};
    for (const flag *each = list->at; each < list->at + list->count; each++)
        spelling_consider(&guess, text_of(each->name));
    return usage_error(error, "%s has no option %.*s%s%s%s", chosen->name, (int)typed.length, typed.data,
                       guess.nearest.length ? "; did you mean --" : "",
                       guess.nearest.length ? guess.nearest.data : "", guess.nearest.length ? "?" : "");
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
        return refuse_option(chosen, list, (sparsum_text){typed, (size_t)length}, error);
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
