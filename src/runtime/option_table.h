/* Options, each declared once. The defaults and ranges of the C structs, the command's parser and help,
 * Python's keywords and docstrings, and the options in a model's file all come from these tables. */
#pragma once

#include <float.h>

#include "sparsum.h"

typedef enum option_type {
    OPTION_FLAG,       /* bool; the command has --no-NAME for one that starts as true */
    OPTION_CHOICE,     /* sparsum_choice; the command has --NAME and --no-NAME */
    OPTION_WORD,       /* an enum */
    OPTION_INTEGER,    /* int32_t */
    OPTION_RANK,       /* the same, up to SPARSUM_MAX_RANK */
    OPTION_SUPPORT,    /* the same, of rows, which the command and Python also take as a share */
    OPTION_NUMBER,     /* double */
    OPTION_SHARE,      /* the same, also as 80% */
    OPTION_SEED,       /* uint64_t */
    OPTION_SIZE,       /* the same, also as 512M */
    OPTION_TEXT,       /* const char * */
    OPTION_SEPARATOR,  /* the same, also as "tab" */
    OPTION_FILE,       /* the same, and only once */
    OPTION_IDS,        /* sparsum_text *, with their number in the next field */
    OPTION_CONDITIONS, /* const char **, likewise */
} option_type;

/* A list of these ends with zeros. One that repeats an earlier value is another name for it. */
typedef struct option_word {
    const char *word;
    int value;
} option_word;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the tables give the first fields in this order
typedef struct option_entry {
    const char *name; /* the command spells it with dashes */
    size_t offset;
    option_type type;
    double lowest, highest;
    double initial; /* outside the range or the words, it leaves the choice to the method */
    const option_word *words;
    const char *help;        /* NULL for one that only C callers set */
    const char *help_for_no; /* of a choice */
    const char *value;       /* its name in the help, where the type doesn't give one */
    const char *keyword;     /* in Python, where that is not the name */
    const char *before;      /* for a command's own option: the library's that follows it in the help */
    char letter;
    bool several; /* of its words may be given, whose values are bits */
    bool or_auto; /* the command takes "auto" for an integer, as -1, and then sees to the choice */
    bool unsaved; /* a model doesn't record it */
} option_entry;

typedef struct option_table {
    const char *name; /* as in sparsum_NAME_options */
    size_t size;
    const option_entry *entries; /* up to one without a name */
} option_table;

/* The start of an entry, for a field of the struct that the file defines as OPTIONS_TYPE. */
#define OPTION(field) #field, offsetof(OPTIONS_TYPE, field)
#define OPTION_NAMED(name, field) name, offsetof(OPTIONS_TYPE, field)

/* Types with their usual ranges. */
#define INTEGER_FROM(least) OPTION_INTEGER, least, INT32_MAX
#define NUMBER_FROM(least) OPTION_NUMBER, least, FLT_MAX
#define WORDS(...)                                                                                           \
    OPTION_WORD, .words = (const option_word[])                                                              \
    {                                                                                                        \
        __VA_ARGS__,                                                                                         \
        {                                                                                                    \
            0                                                                                                \
        }                                                                                                    \
    }
#define AXIS_WORDS(rows, columns)                                                                            \
    WORDS({"rows", rows}, {"columns", columns}, {"users", rows}, {"items", columns})

/* Fills `size` bytes of a struct with the table's defaults. */
void options_init(const option_table *table, void *options, size_t size);

/* The word for a value, or NULL. */
const char *option_word_for(const option_entry *entry, int value);
