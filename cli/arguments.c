#include "arguments.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "values.h"

typedef struct option_entry {
    unsigned set;
    char letter;       /* or 0 */
    const char *name;  /* without its dashes */
    const char *value; /* its name in the help; NULL if it takes none */
    value_parser *parse;
    size_t offset;
    const char *help;
} option_entry;

#define AT(field) offsetof(arguments, field)

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): `options` names a member
#define SIMILARITY_OPTIONS(set, options, shrink_default)                                                     \
    {set, 0, "metric", "cosine|jaccard|dot", parse_metric, AT(options.metric), "(default cosine)"},          \
    {set, 0, "center", NULL, set_true, AT(options.center),                                                   \
     "subtract from each vector's entries their own mean"},                                                  \
    {set, 0, "shrink", "X", parse_penalty, AT(options.shrink),                                               \
     "add X to the denominator (default" shrink_default ")"},                                                \
    {set, 0, "min-overlap", "N", parse_count, AT(options.min_overlap),                                       \
     "only pairs that share N entries or more"}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

static const char KEEP_OUTLIERS[] = "take a rating far outside the others, such as 999 among stars";

static const option_entry OPTIONS[] = {
    {FOR_FACTOR, 'o', "output", "MODEL", parse_text, AT(output), "where to save the model (required)"},
    {FOR_FACTOR, 0, "implicit", NULL, set_true, AT(factor.implicit),
     "the data are clicks, plays or purchases; also the best for top-N lists"},
    {FOR_FACTOR, 0, "solver", "als|ccd", parse_solver, AT(factor.solver),
     "alternating least squares (default), or CCD++"},
    {FOR_FACTOR, 0, "rank", "K", parse_rank, AT(factor.rank),
     "the number of factors, up to 1,024 (default 40; 64 if implicit)"},
    {FOR_FACTOR, 0, "lambda", "X", parse_penalty, AT(factor.lambda),
     "the penalty on factors (default: from the data)"},
    {FOR_FACTOR, 0, "iterations", "N", parse_positive, AT(factor.iterations),
     "run exactly N (default 30; 20 with --lambda or ccd; 15 if implicit)"},
    {FOR_FACTOR, 0, "inner", "N", parse_positive, AT(factor.inner),
     "steps for each row (default 5); with ccd, for each rank (default 1)"},
    {FOR_FACTOR, 0, "no-bias", NULL, set_false, AT(factor.bias),
     "leave out the mean, the biases and clipping"},
    {FOR_FACTOR, 0, "keep-outliers", NULL, set_true, AT(factor.keep_outliers), KEEP_OUTLIERS},
    {FOR_FACTOR, 0, "test", "DATA", parse_text, AT(test),
     "report the RMSE on these cells after each iteration"},
    {FOR_FACTOR, 0, "forget-users", NULL, set_true, AT(forget_users),
     "save nothing of any user; the model then serves by --history"},
    {FOR_NMF, 0, "rank", "K", parse_rank, AT(nmf.rank), "the number of components, up to 1,024 (required)"},
    {FOR_NMF, 'o', "output", "MODEL", parse_text, AT(output), "where to save the model"},
    {FOR_NMF, 0, "loss", "frobenius|kl", parse_loss, AT(nmf.loss),
     "squared error (default), or KL, which suits counts"},
    {FOR_NMF, 0, "solver", "hals|pgd", parse_nmf_solver, AT(nmf.solver), "for squared error (default hals)"},
    {FOR_NMF, 0, "iterations", "N", parse_positive, AT(nmf.iterations), "at most N (default 500)"},
    {FOR_NMF, 0, "inner", "N", parse_positive, AT(nmf.inner),
     "steps for each side (default 3; 10 for pgd; 1 for kl)"},
    {FOR_NMF, 0, "tolerance", "X", parse_penalty, AT(nmf.tolerance),
     "0 runs all iterations (default 1e-5; 1e-4 for pgd and kl)"},
    {FOR_NMF, 0, "restarts", "N", parse_positive, AT(nmf.restarts),
     "keep the best of N starts, and say how each component recurs"},
    {FOR_NMF, 0, "init", "svd|random", parse_init, AT(nmf.init), "the first start (default svd)"},
    {FOR_NMF, 0, "l1", "X", parse_penalty, AT(nmf.l1), "the penalty on the factors' sums (default 0)"},
    {FOR_NMF, 0, "l2", "X", parse_penalty, AT(nmf.l2), "the penalty on half their squares (default 0)"},
    {FOR_NMF, 0, "top", "N", parse_positive, AT(components.top),
     "columns to print for each component (default 10)"},
    {FOR_NEIGHBORS, 0, "of", "rows|columns", parse_axis, AT(neighbors.of),
     "what to compare; users and items work too (default columns)"},
    {FOR_NEIGHBORS, 'k', "neighbors", "N", parse_positive, AT(neighbors.k),
     "neighbours for each (default 10)"},
    {FOR_NEIGHBORS, 0, "id", "ID", append_text, AT(ids),
     "only this one's; may be repeated (default: everyone's)"},
    SIMILARITY_OPTIONS(FOR_NEIGHBORS, neighbors, " 0"),
    {FOR_KNN, 'o', "output", "MODEL", parse_text, AT(output), "where to save the model (required)"},
    {FOR_KNN, 0, "of", "rows|columns", parse_of_rows, AT(knn.of_rows),
     "compare users or items (default columns; rows with --classic)"},
    {FOR_KNN, 'k', "neighbors", "N", parse_positive, AT(knn.k),
     "neighbours for each (default 100; 5% with --classic)"},
    {FOR_KNN, 0, "implicit", NULL, set_true, AT(knn.implicit),
     "the data are clicks or purchases, not ratings"},
    {FOR_KNN, 0, "classic", NULL, set_true, AT(knn.classic), "the textbook formula, around each user's mean"},
    {FOR_KNN, 0, "keep-outliers", NULL, set_true, AT(knn.keep_outliers), KEEP_OUTLIERS},
    SIMILARITY_OPTIONS(FOR_KNN, knn, ": from the data for ratings, else 0"),
    {FOR_COMMUNITIES, 0, "effort", "fast|default|best", parse_effort, AT(communities.effort),
     "how long to search"},
    {FOR_COMMUNITIES, 0, "method", "leiden|louvain", parse_method, AT(communities.method),
     "(default leiden; louvain with --effort fast)"},
    {FOR_COMMUNITIES, 0, "resolution", "X", parse_penalty, AT(communities.resolution),
     "higher gives smaller communities (default 1)"},
    {FOR_COMMUNITIES, 0, "objective", "modularity|cpm", parse_objective, AT(communities.objective),
     "cpm is the constant Potts model (default modularity)"},
    {FOR_COMMUNITIES, 0, "directed", NULL, set_true, AT(communities.directed),
     "edges go from the row to the column"},
    {FOR_COMMUNITIES, 0, "bipartite", NULL, set_true, AT(communities.bipartite),
     "rows and columns are different things (default: as the file says)"},
    {FOR_COMMUNITIES, 0, "undirected", NULL, set_true, AT(communities.undirected),
     "even if the file says that it is directed"},
    {FOR_COMMUNITIES, 0, "unipartite", NULL, set_true, AT(communities.unipartite),
     "a row and a column with the same id are one vertex, whatever the file says"},
    {FOR_COMMUNITIES, 0, "drop-loops", NULL, set_true, AT(communities.drop_loops),
     "leave out edges from a vertex to itself"},
    {FOR_COMMUNITIES, 0, "levels", NULL, set_true, AT(communities.levels),
     "add nested parts of the communities, the finest first"},
    {FOR_COMMUNITIES, 0, "tolerance", "X", parse_penalty, AT(communities.tolerance),
     "leave a level once a sweep gains less (default: by the effort)"},
    {FOR_COMMUNITIES, 0, "iterations", "N", parse_positive, AT(communities.iterations),
     "run N cycles through the levels (default: by the effort)"},
    {FOR_SUPPORT, 0, "min-support", "S", parse_support, AT(min_support),
     "the fewest rows: a count such as 7, or a share such as 14% (default 0)"},
    {FOR_CONCEPTS, 0, "min-size", "N", parse_count, AT(concepts.min_size), "the fewest columns (default 0)"},
    {FOR_CONCEPTS, 0, "top", "N", parse_positive, AT(concepts.top), "only the N with the most support"},
    {FOR_CONCEPTS, 0, "count", NULL, set_true, AT(count_only), "print only how many there are"},
    {FOR_CONCEPTS, 0, "extents", NULL, set_true, AT(concepts.extents), "add each concept's rows"},
    {FOR_CONCEPTS, 0, "unsorted", NULL, set_true, AT(concepts.unsorted),
     "print them as they are found, which needs no memory for them"},
    {FOR_RULES, 0, "min-confidence", "X", parse_share, AT(rules.min_confidence),
     "such as 0.8 or 80% (default 0)"},
    {FOR_PARTS, 0, "train", "FILE", parse_text, AT(parts[0]),
     "where to write the training records (required)"},
    {FOR_PARTS, 0, "test", "FILE", parse_text, AT(parts[1]), "where to write the test's (required)"},
    {FOR_SPLITTING, 0, "by", "random|time", parse_split_by, AT(split.by),
     "(default time, where there are times)"},
    {FOR_SPLITTING, 0, "fraction", "X", parse_share, AT(split.fraction),
     "the test's share of the records (default 0.2)"},
    {FOR_COMPARE, 0, "keep-outliers", NULL, set_true, AT(compare.keep_outliers), KEEP_OUTLIERS},
    {FOR_COMPARE, 0, "implicit", NULL, set_true, AT(compare.implicit),
     "the values are plays or purchases, not ratings"},
    {FOR_EVALUATE, 'n', "count", "N", parse_positive, AT(evaluating.count),
     "the length of the lists that are judged (default 10)"},
    {FOR_EVALUATE, 0, "keep-seen", NULL, set_true, AT(evaluating.keep_seen),
     "score pairs that were in the fit too, and let lists hold seen items"},
    {FOR_RECOMMEND, 'n', "count", "N", parse_positive, AT(recommend.count),
     "items for each user (default 10)"},
    {FOR_RECOMMEND, 0, "user", "ID", append_text, AT(ids), "only this user; may be repeated (default: all)"},
    {FOR_RECOMMEND, 0, "history", "DATA", parse_one_file, AT(history),
     "serve the users of this table, who are new to the model"},
    {FOR_RECOMMEND, 0, "exclude", "FILE", parse_one_file, AT(exclude),
     "never list these items: an id a line"},
    {FOR_RECOMMEND, 0, "only", "FILE", parse_one_file, AT(only), "list only these"},
    {FOR_RECOMMEND, 0, "keep-seen", NULL, set_true, AT(recommend.keep_seen), "list what a user has had, too"},
    {FOR_RECOMMEND, 0, "rank-by", "similarity|rating", parse_rank_by, AT(recommend.rank_by),
     "by a knn model's similarities alone, or by the predicted rating alone"},
    {FOR_EXPORT, 0, "of", "rows|columns", parse_axis, AT(exporting.of),
     "whose factors; users and items work too (default columns)"},
    {FOR_EXPORT, 0, "biases", NULL, set_true, AT(exporting.biases), "add a column with each one's bias"},
    {FOR_READING, 0, "format", "table|mtx|dense|10x|gml|metis|sif|cxt|baskets|categories", parse_text,
     AT(reading.format), "say dense, baskets or categories for a row a line: of numbers, items or answers"},
    {FOR_READING, 0, "columns", "ROW,COLUMN[,VALUE[,TIME]]", parse_text, AT(reading.columns),
     "the fields to read: header names, or positions from 1"},
    {FOR_READING, 0, "separator", "S", parse_separator, AT(reading.separator),
     "such as ';', '::', tab or space (default: told from the file)"},
    {FOR_READING, 0, "header", NULL, set_yes, AT(reading.header), "the table has a header"},
    {FOR_READING, 0, "no-header", NULL, set_no, AT(reading.header), "its first line is data"},
    {FOR_READING, 0, "decimal", "point|comma", parse_decimal, AT(reading.decimal),
     "the decimal mark; the other may then mark thousands (default: told from the file)"},
    {FOR_READING, 0, "dates", "dmy|mdy|ymd", parse_dates, AT(reading.dates),
     "the order in a date such as 03/09/24 (default: told from the file)"},
    {FOR_READING, 0, "where", "FIELD=VALUE[,VALUE]...", append_condition, AT(reading),
     "read only the lines with such a value there; may be repeated"},
    {FOR_READING, 0, "skip-missing", NULL, set_true, AT(reading.skip_missing),
     "pass over lines that lack an id, the value or the time"},
    {FOR_READING, 0, "features", "TYPE", parse_text, AT(reading.features),
     "of a 10x folder, such as 'Antibody Capture', or all (default: gene expression)"},
    {FOR_READING, 0, "transpose", NULL, set_true, AT(reading.transpose), "swap rows and columns"},
    {FOR_READING | FOR_NAMING, 0, "exact-ids", NULL, set_true, AT(context.exact_ids),
     "take ids as they are: 63 where a model knows 0063, NA among numbers, or axes that look swapped"},
    {FOR_REPEATS, 0, "repeats", "last|sum|mean|max|error", parse_repeats, AT(reading.repeats),
     "for a pair that comes twice (default: the latest rating stays; counts and edges add up)"},
    {FOR_WEIGHTING, 0, "weighting", "none|binary|log|tfidf|bm25", parse_weighting, AT(reading.weighting),
     "rescale the values, with rows as the documents (default none)"},
    {FOR_RUNNING, 0, "device", "auto|cpu|cuda[:N,...]", parse_text, AT(context.device),
     "auto takes a GPU when the job gains from it; several share the work (default auto)"},
    {FOR_RUNNING, 0, "threads", "N", parse_threads, AT(context.threads),
     "(default: all that the process may use)"},
    {FOR_RUNNING, 0, "seed", "N", parse_seed, AT(context.seed), "(default 0)"},
    {FOR_RUNNING, 0, "memory-limit", "SIZE", parse_size, AT(context.memory_limit),
     "the most that the method takes on its device, such as 512M or 8G"},
    {FOR_RUNNING, 0, "report", "FILE", parse_text, AT(report), "write times, memory and quality as JSON"},
    {FOR_RUNNING, 0, "quiet", NULL, set_true, AT(quiet), "print no summary and no progress"},
    {FOR_PRINTING, 'o', "output", "FILE", parse_text, AT(output),
     "tab-separated, or with commas for FILE.csv (default: standard output)"},
    {FOR_NAMING, 0, "names", "FILE", parse_text, AT(names),
     "add each item's name, from lines of an id and a name"},
    {FOR_RUNNING, 'h', "help", NULL, set_true, AT(help), NULL}};

enum { OPTION_COUNT = sizeof OPTIONS / sizeof OPTIONS[0], FIRST_CODE = 256, OPERAND = 1, HELP_COLUMN = 24 };

sparsum_status usage_error(sparsum_error *error, const char *format, ...)
{
    *error = (sparsum_error){.status = SPARSUM_BAD_ARGUMENT};
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    return SPARSUM_BAD_ARGUMENT;
}

sparsum_status memory_error(sparsum_error *error)
{
    *error = (sparsum_error){SPARSUM_NO_MEMORY, 0, "out of memory"};
    return SPARSUM_NO_MEMORY;
}

static const char *heading_of(unsigned set)
{
    if (set & (FOR_READING | FOR_MERGING))
        return "Reading";
    return set & FOR_RUNNING ? "Running" : set & (FOR_PRINTING | FOR_NAMING) ? "Printing" : "Options";
}

void print_help(const command *chosen)
{
    printf("Usage: sparsum %s %s\n\n%s\n", chosen->name, chosen->usage, chosen->description);
    const char *heading = "";
    for (const option_entry *entry = OPTIONS; entry < OPTIONS + OPTION_COUNT; entry++) {
        if (!(entry->set & chosen->option_sets) || !entry->help)
            continue;
        if (strcmp(heading, heading_of(entry->set)) != 0)
            printf("\n%s:\n", heading = heading_of(entry->set));
        int used = entry->letter ? printf("  -%c, ", entry->letter) : printf("  ");
        used += printf("--%s %s", entry->name, entry->value ? entry->value : "");
        if (used >= HELP_COLUMN - 1)
            printf("\n%*s%s\n", HELP_COLUMN, "", entry->help);
        else
            printf("%*s%s\n", HELP_COLUMN - used, "", entry->help);
    }
    printf("\nExample:\n%s\n", chosen->example);
}

/* The leading "-:" has operands returned in place, and a missing value told from an unknown option. */
static void make_getopt_tables(const command *chosen, struct option *words, char *letters)
{
    letters = stpcpy(letters, "-:");
    for (int index = 0; index < OPTION_COUNT; index++) {
        const option_entry *entry = &OPTIONS[index];
        if (!(entry->set & chosen->option_sets))
            continue;
        *words++ = (struct option){entry->name, entry->value ? required_argument : no_argument, NULL,
                                   FIRST_CODE + index};
        if (entry->letter)
            letters = stpcpy(letters, (char[]){entry->letter, entry->value ? ':' : '\0', '\0'});
    }
    *words = (struct option){0};
}

/* NULL for an abbreviation too: one that works today would break when an option is added. */
static const option_entry *entry_for(const command *chosen, int code, const char *typed)
{
    if (code >= FIRST_CODE) {
        const option_entry *entry = &OPTIONS[code - FIRST_CODE];
        return strcspn(typed + 2, "=") == strlen(entry->name) ? entry : NULL;
    }
    for (const option_entry *entry = OPTIONS; entry < OPTIONS + OPTION_COUNT; entry++)
        if (entry->letter == code && (entry->set & chosen->option_sets))
            return entry;
    return NULL;
}

static sparsum_status add_operand(const command *chosen, arguments *parsed, int *count, const char *operand,
                                  sparsum_error *error)
{
    if (*count == chosen->operands)
        return usage_error(error, "\"%s\" is one argument too many; the usage is: sparsum %s %s", operand,
                           chosen->name, chosen->usage);
    parsed->operands[(*count)++] = operand;
    return SPARSUM_OK;
}

static sparsum_status take_option(const command *chosen, arguments *parsed, int code, const char *typed,
                                  sparsum_error *error)
{
    const option_entry *entry = entry_for(chosen, code, typed);
    int length = (int)strcspn(typed, "=");
    if (code == ':')
        return usage_error(error, "%s needs a value", typed);
    if (code == '?' && optopt >= FIRST_CODE)
        return usage_error(error, "%.*s takes no value", length, typed);
    if (!entry)
        return usage_error(error, "%s has no option %.*s", chosen->name, length, typed);
    const char *expected = entry->parse(optarg, (char *)parsed + entry->offset);
    if (expected)
        return usage_error(error, "%.*s takes %s, not \"%s\"", code < FIRST_CODE ? 2 : length, typed,
                           expected, optarg);
    uint64_t hash = (uint64_t)(entry - OPTIONS) + 1;
    for (const char *at = entry->value && entry->parse != parse_text ? optarg : ""; *at; at++)
        hash = hash * 0x100000001b3U + (unsigned char)*at;
    parsed->fingerprint += entry->set == FOR_RUNNING ? 0 : hash * hash;
    return SPARSUM_OK;
}

sparsum_status arguments_parse(const command *chosen, int argc, char **argv, arguments *parsed,
                               sparsum_error *error)
{
    *parsed = (arguments){.ids.items = calloc((size_t)argc, sizeof(sparsum_text))};
    if (!parsed->ids.items)
        return memory_error(error);
    sparsum_context_options_init(&parsed->context, sizeof parsed->context);
    sparsum_read_options_init(&parsed->reading, sizeof parsed->reading);
    parsed->reading.where = calloc((size_t)argc, sizeof(const char *));
    if (!parsed->reading.where)
        return memory_error(error);
    sparsum_factor_options_init(&parsed->factor, sizeof parsed->factor);
    sparsum_recommend_options_init(&parsed->recommend, sizeof parsed->recommend);
    sparsum_neighbors_options_init(&parsed->neighbors, sizeof parsed->neighbors);
    sparsum_nmf_options_init(&parsed->nmf, sizeof parsed->nmf);
    sparsum_components_options_init(&parsed->components, sizeof parsed->components);
    sparsum_concepts_options_init(&parsed->concepts, sizeof parsed->concepts);
    sparsum_rules_options_init(&parsed->rules, sizeof parsed->rules);
    sparsum_communities_options_init(&parsed->communities, sizeof parsed->communities);
    sparsum_knn_options_init(&parsed->knn, sizeof parsed->knn);
    sparsum_evaluate_options_init(&parsed->evaluating, sizeof parsed->evaluating);
    sparsum_split_options_init(&parsed->split, sizeof parsed->split);
    sparsum_compare_options_init(&parsed->compare, sizeof parsed->compare);
    sparsum_export_options_init(&parsed->exporting, sizeof parsed->exporting);

    struct option words[OPTION_COUNT + 1];
    char letters[2 * OPTION_COUNT + 3];
    make_getopt_tables(chosen, words, letters);
    sparsum_status status = SPARSUM_OK;
    int count = 0;
    optind = 0; /* starts getopt afresh */
    while (status == SPARSUM_OK && !parsed->help) {
        const char *typed = argv[optind ? optind : 1];
        int code = getopt_long(argc, argv, letters, words, NULL);
        if (code == -1)
            break;
        status = code == OPERAND ? add_operand(chosen, parsed, &count, optarg, error)
                                 : take_option(chosen, parsed, code, typed, error);
    }
    while (status == SPARSUM_OK && !parsed->help && optind < argc) /* after "--" */
        status = add_operand(chosen, parsed, &count, argv[optind++], error);
    if (status == SPARSUM_OK && !parsed->help && count < chosen->operands)
        return usage_error(error, "a file is missing; the usage is: sparsum %s %s", chosen->name,
                           chosen->usage);
    return status;
}

void arguments_release(arguments *parsed)
{
    free(parsed->ids.items);
    free((void *)parsed->reading.where);
}
