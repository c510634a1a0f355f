#include "values.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "arguments.h"

const char *set_true(const char *text, void *to)
{
    (void)text;
    *(bool *)to = true;
    return NULL;
}

const char *set_false(const char *text, void *to)
{
    (void)text;
    *(bool *)to = false;
    return NULL;
}

const char *set_yes(const char *text, void *to)
{
    (void)text;
    *(sparsum_choice *)to = SPARSUM_YES;
    return NULL;
}

const char *set_no(const char *text, void *to)
{
    (void)text;
    *(sparsum_choice *)to = SPARSUM_NO;
    return NULL;
}

const char *parse_text(const char *text, void *to)
{
    *(const char **)to = text;
    return *text ? NULL : "a value that is not empty";
}

/* The place of `text` among words that end with NULL, or -1. */
static int find_word(const char *text, const char *const *words)
{
    for (int index = 0; words[index]; index++)
        if (strcmp(text, words[index]) == 0)
            return index;
    return -1;
}

const char *parse_separator(const char *text, void *to)
{
    static const char *const names[] = {"tab", "\\t", "space", "spaces", "comma", "semicolon", NULL};
    static const char *const meanings[] = {"\t", "\t", " ", " ", ",", ";"};
    int index = find_word(text, names);
    return parse_text(index < 0 ? text : meanings[index], to);
}

static bool parse_whole(const char *text, uint64_t lowest, uint64_t highest, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0 && *value >= lowest && *value <= highest;
}

const char *parse_count(const char *text, void *to)
{
    uint64_t value;
    if (!parse_whole(text, 0, INT32_MAX, &value))
        return "a whole number from 0 to 2147483647";
    *(int32_t *)to = (int32_t)value;
    return NULL;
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

const char *parse_support(const char *text, void *to)
{
    support *least = to;
    *least = (support){0, 0};
    bool good =
        strchr(text, '%') ? parse_percent(text, least) : parse_whole(text, 0, INT32_MAX, &least->numerator);
    return good ? NULL : "a number of rows such as 7, or a share up to 100% such as 14%";
}

const char *parse_share(const char *text, void *to)
{
    support percent;
    double *share = to;
    if (parse_percent(text, &percent))
        *share = (double)percent.numerator / (double)percent.denominator;
    else if (parse_penalty(text, to) || *share > 1)
        return "a number from 0 to 1, or a share such as 80%";
    return NULL;
}

const char *parse_positive(const char *text, void *to)
{
    uint64_t value;
    if (!parse_whole(text, 1, INT32_MAX, &value))
        return "a whole number from 1 to 2147483647";
    *(int32_t *)to = (int32_t)value;
    return NULL;
}

const char *parse_rank(const char *text, void *to)
{
    bool fits = !parse_positive(text, to) && *(int32_t *)to <= SPARSUM_MAX_RANK;
    return fits ? NULL : "a whole number from 1 to the limit of 1,024";
}

const char *parse_threads(const char *text, void *to)
{
    return !parse_positive(text, to) && *(int32_t *)to <= 1024 ? NULL : "a whole number from 1 to 1,024";
}

const char *parse_seed(const char *text, void *to)
{
    return parse_whole(text, 0, UINT64_MAX, to) ? NULL : "a whole number from 0 to 2^64 - 1";
}

const char *parse_size(const char *text, void *to)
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
    if (!isdigit((unsigned char)*text) || !ends || bytes < 1 || bytes > 0x1p62)
        return "a size such as 512M or 8G";
    *(uint64_t *)to = (uint64_t)bytes;
    return NULL;
}

const char *parse_penalty(const char *text, void *to)
{
    char *end;
    double value = strtod(text, &end);
    *(double *)to = value;
    return end > text && !*end && value >= 0 && value <= FLT_MAX ? NULL : "a number from 0 up, such as 0.05";
}

const char *parse_axis(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"rows", "users", "columns", "items", NULL});
    *(sparsum_axis *)to = index < 2 ? SPARSUM_ROWS : SPARSUM_COLUMNS;
    return index < 0 ? "rows (or users) or columns (or items)" : NULL;
}

const char *parse_repeats(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"last", "sum", "mean", "max", "error", NULL});
    *(sparsum_repeats *)to = (sparsum_repeats)(SPARSUM_REPEATS_LAST + index);
    return index < 0 ? "last, sum, mean, max or error" : NULL;
}

const char *parse_solver(const char *text, void *to)
{
    *(sparsum_factor_solver *)to = strcmp(text, "ccd") == 0 ? SPARSUM_FACTOR_CCD : SPARSUM_FACTOR_ALS;
    return strcmp(text, "ccd") == 0 || strcmp(text, "als") == 0 ? NULL : "als or ccd";
}

const char *append_text(const char *text, void *to)
{
    text_list *list = to;
    list->items[list->count++] = (sparsum_text){text, strlen(text)};
    return *text ? NULL : "an id that is not empty";
}

const char *append_condition(const char *text, void *to)
{
    sparsum_read_options *reading = to;
    ((const char **)reading->where)[reading->where_count++] = text;
    return strchr(text, '=') ? NULL : "a field and its values, such as event=view,purchase";
}

const char *parse_of_rows(const char *text, void *to)
{
    sparsum_axis axis;
    const char *expected = parse_axis(text, &axis);
    *(sparsum_choice *)to = axis == SPARSUM_ROWS ? SPARSUM_YES : SPARSUM_NO;
    return expected;
}

const char *parse_metric(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"cosine", "jaccard", "dot", NULL});
    *(sparsum_metric *)to = (sparsum_metric)(index < 0 ? 0 : index);
    return index < 0 ? "cosine, jaccard or dot" : NULL;
}

const char *parse_weighting(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"none", "binary", "log", "tfidf", "bm25", NULL});
    *(sparsum_weighting *)to = (sparsum_weighting)(SPARSUM_WEIGHTING_NONE + index);
    return index < 0 ? "none, binary, log, tfidf or bm25" : NULL;
}

const char *parse_rank_by(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"similarity", "rating", NULL});
    *(sparsum_rank_by *)to = (sparsum_rank_by)(SPARSUM_RANK_BY_SIMILARITY + index);
    return index < 0 ? "similarity or rating" : NULL;
}

const char *parse_one_file(const char *text, void *to)
{
    return *(const char **)to ? "one file in all" : parse_text(text, to);
}

const char *parse_split_by(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"random", "time", NULL});
    *(sparsum_split_by *)to = (sparsum_split_by)(SPARSUM_BY_RANDOM + index);
    return index < 0 ? "random or time" : NULL;
}

const char *parse_effort(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"default", "fast", "best", NULL});
    *(sparsum_effort *)to = (sparsum_effort)(index < 0 ? 0 : index);
    return index < 0 ? "fast, default or best" : NULL;
}

const char *parse_decimal(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"point", "comma", NULL});
    *(sparsum_decimal *)to = (sparsum_decimal)(SPARSUM_DECIMAL_POINT + index);
    return index < 0 ? "point or comma" : NULL;
}

const char *parse_dates(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"dmy", "mdy", "ymd", NULL});
    *(sparsum_date_order *)to = (sparsum_date_order)(SPARSUM_DATES_DMY + index);
    return index < 0 ? "dmy, mdy or ymd" : NULL;
}

const char *parse_method(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"leiden", "louvain", NULL});
    *(sparsum_community_method *)to = (sparsum_community_method)(SPARSUM_LEIDEN + index);
    return index < 0 ? "leiden or louvain" : NULL;
}

const char *parse_objective(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"modularity", "cpm", NULL});
    *(sparsum_objective *)to = index == 1 ? SPARSUM_CPM : SPARSUM_MODULARITY;
    return index < 0 ? "modularity or cpm" : NULL;
}

const char *parse_loss(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"frobenius", "kl", NULL});
    *(sparsum_nmf_loss *)to = index == 1 ? SPARSUM_NMF_KL : SPARSUM_NMF_FROBENIUS;
    return index < 0 ? "frobenius or kl" : NULL;
}

const char *parse_nmf_solver(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"hals", "pgd", NULL});
    *(sparsum_nmf_solver *)to = index == 1 ? SPARSUM_NMF_PGD : SPARSUM_NMF_HALS;
    return index < 0 ? "hals or pgd" : NULL;
}

const char *parse_init(const char *text, void *to)
{
    int index = find_word(text, (const char *const[]){"svd", "random", NULL});
    *(sparsum_nmf_init *)to = index == 1 ? SPARSUM_NMF_RANDOM : SPARSUM_NMF_SVD;
    return index < 0 ? "svd or random" : NULL;
}
