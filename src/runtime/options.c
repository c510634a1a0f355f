#include "runtime/options.h"

#include <string.h>

#include "base/error.h"
#include "base/portable.h"

enum { LARGEST_OPTIONS = 4096 };

#define ANY_OPTION OPTION_MARKED("%s")

void sized_copy_out(void *theirs, size_t size, const void *ours, size_t known)
{
    if (!theirs || size < sizeof size)
        return;
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < known ? size : known);
    memcpy(theirs, &size, sizeof size);
}

sparsum_status sized_copy_in(void *ours, size_t known, const void *theirs, sparsum_error *error)
{
    if (!theirs)
        return SPARSUM_OK;
    size_t size;
    memcpy(&size, theirs, sizeof size);
    if (size < sizeof size || size > LARGEST_OPTIONS)
        return fail(error, SPARSUM_BAD_ARGUMENT, "options must first be filled by their ..._init function");
    for (size_t at = known; at < size; at++)
        if (((const char *)theirs)[at])
            return fail(error, SPARSUM_BAD_ARGUMENT, "an option is set that needs a sparsum later than %s",
                        SPARSUM_VERSION);
    memcpy(ours, theirs, size < known ? size : known);
    return SPARSUM_OK;
}

static double number_in(const option_entry *entry, const void *options)
{
    const void *field = (const char *)options + entry->offset;
    return entry->type == OPTION_FLAG      ? *(const bool *)field
           : entry->type <= OPTION_SUPPORT ? *(const int32_t *)field
           : entry->type <= OPTION_SHARE   ? *(const double *)field
                                           : 0;
}

void options_init(const option_table *table, void *options, size_t size)
{
    _Alignas(max_align_t) char defaults[LARGEST_OPTIONS] = {0};
    for (const option_entry *entry = table->entries; entry->name; entry++) {
        void *field = defaults + entry->offset;
        if (entry->type == OPTION_FLAG)
            *(bool *)field = entry->initial != 0;
        else if (entry->type <= OPTION_SUPPORT)
            *(int32_t *)field = (int32_t)entry->initial;
        else if (entry->type <= OPTION_SHARE)
            *(double *)field = entry->initial;
        else if (entry->type == OPTION_TEXT && entry->words)
            *(const char **)field = entry->words->word;
    }
    sized_copy_out(options, size, defaults, table->size);
}

const char *option_word_for(const option_entry *entry, int value)
{
    const option_word *each = entry->words;
    while (each->word && each->value != value)
        each++;
    return each->word;
}

static bool is_in_range(const option_entry *entry, double number)
{
    if (entry->type == OPTION_FLAG || entry->type > OPTION_SHARE || number == entry->initial)
        return true;
    int unknown = entry->several ? (int)number : 0;
    for (const option_word *each = entry->words; entry->several && each->word; each++)
        unknown &= ~each->value;
    if (entry->several)
        return unknown == 0;
    if (entry->type <= OPTION_WORD)
        return entry->words ? option_word_for(entry, (int)number) != NULL
                            : number == SPARSUM_YES || number == SPARSUM_NO;
    return (number >= entry->lowest || entry->initial < 0) && number <= entry->highest;
}

sparsum_status options_take(const option_table *table, const void *given, void *chosen, sparsum_error *error)
{
    options_init(table, chosen, table->size);
    sparsum_status status = sized_copy_in(chosen, table->size, given, error);
    for (const option_entry *entry = table->entries; entry->name && status == SPARSUM_OK; entry++) {
        const char *const *list = (const char *const *)((const char *)chosen + entry->offset);
        int32_t count = entry->type >= OPTION_IDS ? *(const int32_t *)(list + 1) : 0;
        if (count < 0 || (count > 0 && !*list && entry->type == OPTION_CONDITIONS))
            return fail(error, SPARSUM_BAD_ARGUMENT, ANY_OPTION " needs as many values as its count says",
                        entry->name);
        double number = number_in(entry, chosen);
        if (is_in_range(entry, number))
            continue;
        return entry->type <= OPTION_WORD
                   ? fail(error, SPARSUM_BAD_ARGUMENT, ANY_OPTION " has no choice numbered %g", entry->name,
                          number)
                   : fail(error, SPARSUM_BAD_ARGUMENT, ANY_OPTION " must be from %g to %s, not %.10g",
                          entry->name, entry->lowest,
                          entry->highest > INT32_MAX ? "the largest float32"
                                                     : phrase_count((int64_t)entry->highest).text,
                          number);
    }
    return status;
}

const char *option_text(const option_entry *entry, const void *options, char digits[DIGITS_ROOM])
{
    double number = number_in(entry, options);
    if (entry->type <= OPTION_WORD)
        return entry->words ? option_word_for(entry, (int)number) : number == 1 ? "yes" : "no";
    *(entry->type <= OPTION_SUPPORT ? digits_of_integer(digits, (int64_t)number)
                                    : digits_of_float(digits, nearest_float(number))) = '\0';
    return digits;
}
