#include "values.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool parse_whole(const char *text, uint64_t lowest, uint64_t highest, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0 && *value >= lowest && *value <= highest;
}

/* Exactly, from a number such as 12.5 and then a percent sign. */
static bool parse_percent(const char *text, support *share)
{
    const uint64_t most_denominator = 100000000000;
    bool point = false;
    bool digits = false;
    for (*share = (support){0, 100}; *text != '%' || text[1]; text++) {
        if (*text == '.' && !point) {
            point = true;
            continue;
        }
        if (!isdigit((unsigned char)*text) || share->numerator > share->denominator ||
            share->denominator == most_denominator)
            return false;
        digits = true;
        share->numerator = 10 * share->numerator + (uint64_t)(*text - '0');
        share->denominator *= point ? 10 : 1;
    }
    return digits && share->numerator <= share->denominator;
}

static bool parse_number(const char *text, const option_entry *entry, double *value)
{
    support percent;
    char *end;
    *value = strtod(text, &end);
    if (entry->type == OPTION_SHARE && parse_percent(text, &percent)) {
        *value = (double)percent.numerator / (double)percent.denominator;
        return true;
    }
    return end > text && !*end && *value >= entry->lowest && *value <= entry->highest;
}

static bool parse_size(const char *text, uint64_t *size)
{
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes *= (double)((uint64_t)1 << 10 * (unit - units + 1));
        end++;
    }
    bool ends = !*end || strcasecmp(end, "B") == 0 || (unit && strcasecmp(end, "iB") == 0);
    bool good = isdigit((unsigned char)*text) && ends && bytes >= 1 && bytes <= 0x1p62;
    *size = good ? (uint64_t)bytes : 0;
    return good;
}

static const char *separator_named(const char *text)
{
    static const char *const NAMED[][2] = {{"tab", "\t"},   {"\\t", "\t"},  {"space", " "},
                                           {"spaces", " "}, {"comma", ","}, {"semicolon", ";"}};
    for (size_t at = 0; at < sizeof NAMED / sizeof *NAMED; at++)
        if (strcmp(text, NAMED[at][0]) == 0)
            return NAMED[at][1];
    return text;
}

/* As "a|b|c", or in prose as "a, b (or its other name) or c". */
static phrase list_words(const option_entry *entry, bool prose)
{
    phrase list = {""};
    const option_word *end = entry->words;
    while (end->word && option_word_for(entry, end->value) == end->word)
        end++;
    char *at = list.text;
    for (const option_word *each = entry->words; each < end; each++) {
        at = stpcpy(stpcpy(at, each == entry->words ? ""
                               : !prose             ? "|"
                               : each + 1 < end     ? ", "
                                                    : " or "),
                    each->word);
        for (const option_word *other = end; prose && other->word; other++)
            at += other->value == each->value ? sprintf(at, " (or %s)", other->word) : 0;
    }
    return list;
}

static phrase parse_word(const option_entry *entry, const char *text, int *to)
{
    const option_word *each = entry->words;
    while (each->word && strcmp(each->word, text) != 0)
        each++;
    *to = each->value | (entry->several ? *to : 0);
    return each->word ? (phrase){""} : list_words(entry, true);
}

static phrase parse_integer(const option_entry *entry, const char *text, int32_t *to)
{
    uint64_t value;
    phrase expected = {""};
    if (entry->or_auto && strcmp(text, "auto") == 0) {
        *to = -1;
        return expected;
    }
    if (!parse_whole(text, (uint64_t)entry->lowest, (uint64_t)entry->highest, &value))
        snprintf(expected.text, sizeof expected.text, "a whole number from %g to %s%.32s", entry->lowest,
                 entry->type == OPTION_RANK ? "the limit of " : "",
                 entry->highest == INT32_MAX ? "2147483647" : phrase_count((int64_t)entry->highest).text);
    *to = (int32_t)value;
    return expected;
}

#define UNLESS(good, expected) ((good) ? (phrase){""} : (phrase){expected})

phrase parse_value(const option_entry *entry, const char *text, void *to, arguments *parsed)
{
    int32_t *count = (int32_t *)((const void **)to + 1); /* of a list */
    support *least = &parsed->min_support;
    switch (entry->type) {
    case OPTION_WORD:
        return parse_word(entry, text, to);
    case OPTION_INTEGER:
    case OPTION_RANK:
        return parse_integer(entry, text, to);
    case OPTION_SUPPORT:
        *least = (support){0, 0};
        *(int32_t *)to = 0; /* until the rows are known */
        return UNLESS(strchr(text, '%') ? parse_percent(text, least)
                                        : parse_whole(text, 0, INT32_MAX, &least->numerator),
                      "a number of rows such as 7, or a share up to 100% such as 14%");
    case OPTION_NUMBER:
        return UNLESS(parse_number(text, entry, to), "a number from 0 up, such as 0.05");
    case OPTION_SHARE:
        return UNLESS(parse_number(text, entry, to), "a number from 0 to 1, or a share such as 80%");
    case OPTION_SEED:
        return UNLESS(parse_whole(text, 0, UINT64_MAX, to), "a whole number from 0 to 2^64 - 1");
    case OPTION_SIZE:
        return UNLESS(parse_size(text, to), "a size such as 512M or 8G");
    case OPTION_IDS:
        (*(sparsum_text **)to = parsed->ids)[(*count)++] = (sparsum_text){text, strlen(text)};
        return UNLESS(*text, "an id that is not empty");
    case OPTION_CONDITIONS:
        (*(const char ***)to = parsed->conditions)[(*count)++] = text;
        return UNLESS(strchr(text, '='), "a field and its values, such as event=view,purchase");
    default:
        if (entry->type == OPTION_FILE && *(const char **)to)
            return (phrase){"one file in all"};
        *(const char **)to = entry->type == OPTION_SEPARATOR ? separator_named(text) : text;
        return UNLESS(*text, "a value that is not empty");
    }
}

phrase value_name(const option_entry *entry)
{
    static const char *const USUAL[] = {
        [OPTION_INTEGER] = "N", [OPTION_RANK] = "K",    [OPTION_SUPPORT] = "S",
        [OPTION_NUMBER] = "X",  [OPTION_SHARE] = "X",   [OPTION_SEED] = "N",
        [OPTION_SIZE] = "SIZE", [OPTION_TEXT] = "FILE", [OPTION_SEPARATOR] = "S",
        [OPTION_FILE] = "FILE", [OPTION_IDS] = "ID",    [OPTION_CONDITIONS] = "FIELD=VALUE[,VALUE]..."};
    phrase name = entry->type == OPTION_WORD ? list_words(entry, false) : (phrase){""};
    if (entry->type > OPTION_WORD)
        snprintf(name.text, sizeof name.text, "%s", entry->value ? entry->value : USUAL[entry->type]);
    return name;
}
