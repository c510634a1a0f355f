/* A command, and what its command line says. Each file in commands/ defines the one of its name. */
#pragma once

#include "base/error.h"
#include "runtime/option_table.h"

/* A count, or with a denominator a share of the rows. */
typedef struct support {
    uint64_t numerator, denominator;
} support;

typedef struct arguments {
    const char *operands[2];
    const char **more_files; /* that continue the last operand's table */
    int32_t more_file_count;
    sparsum_context_options context;
    sparsum_read_options reading;
    void *options[2]; /* for each of the command's tables */
    support min_support;
    const char *output, *report, *names, *test, *history, *exclude, *only, *labels, *markers;
    const char *parts[2]; /* training and test */
    bool forget_users, keep_seen, count_only, quiet, help;
    const char *
        *reading_words; /* the options as they were typed that make the table what it is, and the seed */
    int32_t reading_word_count;
    sparsum_text *ids; /* room for the lists among the options */
    const char **conditions;
    uint64_t fingerprint; /* of the options that all ranks must share, in any order */
} arguments;

/* For a command's own options. */
#define OPTIONS_TYPE arguments
#define OWN_OPTIONS(...)                                                                                     \
    (const option_entry[])                                                                                   \
    {                                                                                                        \
        __VA_ARGS__,                                                                                         \
        {                                                                                                    \
            0                                                                                                \
        }                                                                                                    \
    }
#define MODEL_OUTPUT(next, need)                                                                             \
    {                                                                                                        \
        OPTION(output), OPTION_TEXT, .letter = 'o', .value = "MODEL", .before = (next),                      \
                                     .help = "where to save the model" need                                  \
    }

#define FORGET_USERS                                                                                         \
    {                                                                                                        \
        OPTION(forget_users), OPTION_FLAG,                                                                   \
            .help = "save nothing of any user; the model then serves by --history"                           \
    }

/* What a command does, and so takes the options for; these are bits. */
enum {
    READS = 1,
    MERGES = 2,
    WEIGHTS = 4,
    PRINTS = 8,
    NAMES = 16,
    DRAWS = 32,
    REWRITES = 64,         /* -o may name its first operand */
    STARTS_GPU = 128,      /* while it reads a large file */
    PRINTS_OR_SAVES = 256, /* by the ending of -o */
    MAPS = 512,
    WRITES_PAGE = 1024,
    READS_CELLS = READS | MERGES | WEIGHTS
};

struct session;

typedef struct command {
    const char *name;
    int place;         /* in the list of commands, whose headings are by hundreds (help.c) */
    const char *usage; /* what follows the name */
    int operands;      /* how many files it needs */
    const option_table *tables[2];
    const option_entry *own_options;
    unsigned does;
    bool shares_work;    /* among the ranks of sparsum-mpi */
    const char *summary; /* one line */
    const char *description;
    const char *example;
    sparsum_status (*run)(struct session *session);
} command;

/* Up to a NULL. The build lists them. */
extern const command *const COMMANDS[];
extern const option_table context_options, read_options;

#define usage_error(error, ...) fail(error, SPARSUM_BAD_ARGUMENT, __VA_ARGS__)
#define memory_error(error) fail(error, SPARSUM_NO_MEMORY, "out of memory")
