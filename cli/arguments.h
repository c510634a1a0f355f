/* The command line. One table of options (arguments.c) both parses it and prints the help. */
#ifndef SPARSUM_CLI_ARGUMENTS_H
#define SPARSUM_CLI_ARGUMENTS_H

#include "sparsum.h"

/* The sets of options that a command can take. */
enum {
    FOR_FACTOR = 1 << 0,
    FOR_RECOMMEND = 1 << 1,
    FOR_EXPORT = 1 << 2,
    FOR_READING = 1 << 3,
    FOR_REPEATS = 1 << 4,
    FOR_RUNNING = 1 << 5,
    FOR_PRINTING = 1 << 6,
    FOR_NAMING = 1 << 7,
    FOR_NEIGHBORS = 1 << 8,
    FOR_KNN = 1 << 9,
    FOR_EVALUATE = 1 << 10,
    FOR_COMMUNITIES = 1 << 11,
    FOR_SUPPORT = 1 << 12,
    FOR_CONCEPTS = 1 << 13,
    FOR_RULES = 1 << 14,
    FOR_NMF = 1 << 15,
    FOR_SPLITTING = 1 << 16,
    FOR_PARTS = 1 << 17, /* the files of a split */
    FOR_COMPARE = 1 << 18,
    FOR_WEIGHTING = 1 << 19,
    FOR_MERGING = FOR_REPEATS | FOR_WEIGHTING
};

typedef struct text_list {
    sparsum_text *items;
    int32_t count;
} text_list;

/* A count, or with a denominator a share of the rows. */
typedef struct support {
    uint64_t numerator, denominator;
} support;

typedef struct arguments {
    const char *operands[2];
    sparsum_context_options context;
    sparsum_read_options reading;
    sparsum_factor_options factor;
    sparsum_recommend_options recommend;
    sparsum_export_options exporting;
    sparsum_neighbors_options neighbors;
    sparsum_knn_options knn;
    sparsum_nmf_options nmf;
    sparsum_components_options components;
    sparsum_communities_options communities;
    sparsum_concepts_options concepts;
    sparsum_rules_options rules;
    support min_support;
    sparsum_evaluate_options evaluating;
    sparsum_split_options split;
    sparsum_compare_options compare;
    text_list ids; /* of users, or of vectors */
    const char *output, *report, *names, *test, *history, *exclude, *only;
    const char *parts[2]; /* training and test */
    bool forget_users, count_only, quiet, help;
    uint64_t fingerprint; /* of the options that all ranks must share, in any order */
} arguments;

struct session;

typedef struct command {
    const char *name;
    const char *usage; /* what follows the name */
    int operands;      /* how many files it needs */
    unsigned option_sets;
    bool shares_work;    /* among the ranks of sparsum-mpi */
    const char *summary; /* one line */
    const char *description;
    const char *example;
    sparsum_status (*run)(struct session *session);
} command;

extern const command INFO_COMMAND, DEVICES_COMMAND, FACTOR_COMMAND, PREDICT_COMMAND, RECOMMEND_COMMAND,
    EXPORT_COMMAND, NEIGHBORS_COMMAND, KNN_COMMAND, EVALUATE_COMMAND, COMMUNITIES_COMMAND, CONCEPTS_COMMAND,
    LATTICE_COMMAND, RULES_COMMAND, IMPLICATIONS_COMMAND, NMF_COMMAND, TRANSFORM_COMMAND, SPLIT_COMMAND,
    COMPARE_COMMAND;

/* argv[0] is the command's name. Release the arguments whether or not this succeeds. */
sparsum_status arguments_parse(const command *chosen, int argc, char **argv, arguments *parsed,
                               sparsum_error *error);
void arguments_release(arguments *parsed);
void print_help(const command *chosen);

/* Fills the error, and returns SPARSUM_BAD_ARGUMENT. */
sparsum_status usage_error(sparsum_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Likewise, for SPARSUM_NO_MEMORY. */
sparsum_status memory_error(sparsum_error *error);

#endif
