/* The walk goes through the premises. A column stays watched while a longer premise could give a rule for it
 * that is wanted, and at best that premise keeps just the rows that have the column (Webb, 1995). */
#include "base/memory.h"
#include "base/random.h"
#include "concepts/measures.h"
#include "concepts/rules.h"

enum { CACHE_SLOTS = 1 << 17, LONGEST_MINIMAL = 40 };

static const double SIGNIFICANCE = 0.05;

typedef struct cached_support {
    uint64_t hash;
    int32_t support;
} cached_support;

static const char ADVICE[] = ", and so may " OPT(basis);

typedef struct rule_finder {
    ranking ranked;
    const sparsum_rules_options *options;
    int32_t target;
    double *factorials;
    double *critical;      /* the highest logarithm of a p-value, by the premise's size */
    cached_support *cache; /* for each thread */
} rule_finder;

/* Premises of k columns share 1 / 2^k of the significance among all their possible rules (Webb, 2008). The
 * values must not rise with k, as the search is pruned by them. */
static void set_critical_values(const crosses *all, double *critical)
{
    double columns = 0;
    for (int32_t column = 0; column < all->rows.columns; column++)
        columns += all->supports[column] > 0;
    critical[0] = log(SIGNIFICANCE / fmax(columns, 1));
    for (int32_t size = 1; size <= all->longest_row + 1; size++)
        critical[size] = critical[size - 1] - log(fmax(2 * (columns - size) / size, 1));
}

static int32_t support_of(const rule_finder *job, int thread, const int32_t *columns, int32_t count)
{
    uint64_t hash = 0;
    for (int32_t at = 0; at < count; at++)
        hash += random_mix((uint64_t)columns[at] + 1);
    cached_support *slot = &job->cache[(int64_t)thread * CACHE_SLOTS + (int64_t)(hash % CACHE_SLOTS)];
    if (slot->hash != hash)
        *slot = (cached_support){hash, crosses_extent(job->ranked.walk.all, columns, count, NULL)};
    return slot->support;
}

static bool is_as_confident(const rule_finder *job, int thread, const itemset *set,
                            const counted_column *each, uint64_t part)
{
    int32_t columns[LONGEST_MINIMAL + 1];
    int32_t size = list_bits(&part, 1, set->members, columns);
    columns[size] = each->column;
    return (int64_t)support_of(job, thread, columns, size + 1) * set->support >=
           (int64_t)each->count * support_of(job, thread, columns, size);
}

/* The parts that lack one column decide most cases. */
static bool is_minimal(const rule_finder *job, int thread, const itemset *set, const counted_column *each)
{
    uint64_t whole = ((uint64_t)1 << set->size) - 1;
    for (int32_t at = set->size - 1; at >= 0 && set->size > 1; at--)
        if (is_as_confident(job, thread, set, each, whole ^ (uint64_t)1 << at))
            return false;
    /* Had any part no exception, one of those would have none. */
    for (uint64_t part = 1; part < whole && each->count < set->support; part++)
        if (is_as_confident(job, thread, set, each, part) || context_cancelled(job->ranked.context))
            return false;
    return true;
}

static bool is_wanted(const rule_finder *job, int thread, rule_counts counts, int32_t size)
{
    return ranking_wants(&job->ranked, thread, rule_measure(job->options->sort, counts), (int32_t)counts.both,
                         size) &&
           (!job->critical || log_p_value(job->factorials, counts) <= job->critical[size]);
}

/* The fewest rows that a longer premise must keep for the column. */
static int32_t rows_needed(const rule_finder *job, int thread, rule_counts counts, int32_t size)
{
    int32_t low = job->ranked.support;
    for (int32_t high = (int32_t)counts.both; job->ranked.top && low < high;) {
        int32_t middle = low + (high - low) / 2;
        counts.both = counts.premise = middle;
        bool wanted =
            ranking_wants(&job->ranked, thread, rule_measure(job->options->sort, counts), middle, size);
        low = wanted ? low : middle + 1;
        high = wanted ? middle : high;
    }
    return low;
}

static bool is_within_reach(const rule_finder *job, int thread, itemset *set, const counted_column *target,
                            int32_t needed)
{
    const crosses *all = job->ranked.walk.all;
    rule_counts best = {target->count, target->count + itemset_focus(set, target, needed),
                        all->supports[target->column], all->rows.rows};
    return best.both / best.premise >= job->options->min_confidence &&
           ranking_wants(&job->ranked, thread, rule_measure(job->options->sort, best), target->count,
                         set->size + 1);
}

static bool visit(void *data, int thread, itemset *set, sparsum_error *error)
{
    rule_finder *job = data;
    const crosses *all = job->ranked.walk.all;
    bool minimal = job->options->minimal && set->size > 0;
    bool again = false;
    int32_t needed = INT32_MAX;
    int32_t watched = 0;
    const counted_column *last = NULL;
    for (counted_column *each = set->columns; each < set->columns + set->count; each++) {
        if (!(each->roles & WATCHED) || (job->target >= 0 && each->column != job->target)) {
            each->roles &= ~WATCHED;
            continue;
        }
        rule_counts counts = {each->count, set->support, all->supports[each->column], all->rows.rows};
        if (set->size > 0 && counts.both / counts.premise >= job->options->min_confidence &&
            is_wanted(job, thread, counts, set->size) && (!minimal || is_minimal(job, thread, set, each))) {
            ranked_set rule = {rule_measure(job->options->sort, counts),
                               each->count,
                               set->size,
                               set->support,
                               each->column,
                               0};
            ranking_offer(&job->ranked, thread, rule, set->members, again, error);
            again = true;
        }
        counts.premise = counts.both;
        if ((minimal && each->count == set->support) || !is_wanted(job, thread, counts, set->size + 1))
            each->roles &= ~WATCHED;
        else if (needed > job->ranked.support)
            needed = (int32_t)smaller(needed, rows_needed(job, thread, counts, set->size + 1));
        watched += (each->roles & WATCHED) != 0;
        last = each->roles & WATCHED ? each : last;
    }
    for (counted_column *each = set->columns; each < set->columns + set->count; each++)
        if (each->count < needed || each->column == job->target || (minimal && each->count == set->support))
            each->roles &= ~ADDABLE;
    return last && (!minimal || set->size < LONGEST_MINIMAL) &&
           (watched > 1 || is_within_reach(job, thread, set, last, needed));
}

ranked_list search_rules(sparsum_context *context, const crosses *all, const sparsum_rules_options *options,
                         int32_t target, result_size limit)
{
    arena host = arena_in(context, ON_HOST);
    rule_finder job = {.ranked = {.walk = {.all = all, .visit = visit},
                                  .min_support = (int32_t)larger(options->min_support, 1),
                                  .top = options->top,
                                  .counting = limit.rows > 0,
                                  .limit = limit,
                                  .advice = ADVICE},
                       .options = options,
                       .target = target};
    if (options->minimal)
        job.cache = arena_take(&host, (int64_t)context->threads * CACHE_SLOTS, sizeof *job.cache);
    if (options->significant) {
        job.factorials = log_factorials(context, all->rows.rows);
        job.critical = arena_take(&host, all->longest_row + 2LL, sizeof *job.critical);
    }
    if (job.critical)
        set_critical_values(all, job.critical);
    ranking_run(context, &job.ranked);
    memory_free(job.factorials);
    arena_release(&host);
    return job.ranked.found;
}
