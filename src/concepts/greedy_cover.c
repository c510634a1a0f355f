/* Greedy Boolean factorization (GreConD: Belohlavek and Vychodil, 2010). A concept grows by the column whose
 * closure covers most new crosses, while that gains. What a first column covers only falls from concept to
 * concept, so few of those are worked out again. */
#include "base/memory.h"
#include "concepts/selection.h"
#include "dist/placement.h"

typedef struct cover_concept {
    int32_t *columns;
    row_word *rows;
    int32_t size, words, support;
    int64_t gain;
} cover_concept;

typedef struct coverer {
    const sparsum_context *context;
    const crosses *all;
    const sparsum_concepts_options *options;
    uint64_t **covered_bits; /* of the columns that have bits */
    bool *covered;           /* by entry, for the others */
    int64_t *first_gains;    /* at most; by column */
    int32_t *asked_for;      /* the concept for which that was worked out, from 1 */
    bool *tried;
    cover_concept own, best, trial;
} coverer;

/* Of a word of rows, those that have the column; or with `open`, whose cross there is not covered. */
static uint64_t having(const coverer *job, row_word word, int32_t column, bool open)
{
    const crosses *all = job->all;
    if (all->column_bits[column])
        return word.bits & all->column_bits[column][word.place] &
               ~(open ? job->covered_bits[column][word.place] : 0);
    int32_t end = all->column_offsets[column + 1];
    uint64_t found = 0;
    for (int32_t at =
             lower_bound(all->column_rows, all->column_offsets[column], end, (int32_t)(64 * word.place));
         at < end && all->column_rows[at] / 64 == word.place; at++)
        found |= (uint64_t) !(open && job->covered[at]) << all->column_rows[at] % 64;
    return found & word.bits;
}

static void keep_rows(const coverer *job, const cover_concept *from, int32_t column, cover_concept *to)
{
    const crosses *all = job->all;
    to->words = to->support = 0;
    for (int32_t at = 0; from && at < from->words; at++) {
        to->rows[to->words] = (row_word){having(job, from->rows[at], column, false), from->rows[at].place};
        to->words += to->rows[to->words].bits != 0;
    }
    for (int32_t at = all->column_offsets[column]; !from && at < all->column_offsets[column + 1]; at++) {
        int32_t row = all->column_rows[at];
        if (to->words == 0 || to->rows[to->words - 1].place != row / 64)
            to->rows[to->words++] = (row_word){0, row / 64};
        to->rows[to->words - 1].bits |= (uint64_t)1 << row % 64;
    }
    for (int32_t at = 0; at < to->words; at++)
        to->support += __builtin_popcountll(to->rows[at].bits);
}

/* The closure of a column, alone or with the columns of `from`. */
static void try_column(coverer *job, const cover_concept *from, int32_t column)
{
    const csr *table = &job->all->rows;
    cover_concept *made = &job->trial;
    keep_rows(job, from, column, made);
    made->gain = made->size = 0;
    if (made->support < larger(job->options->min_support, 1) || context_cancelled(job->context))
        return;
    int64_t row = 64 * made->rows->place + __builtin_ctzll(made->rows->bits);
    for (int64_t entry = table->offsets[row]; entry < table->offsets[row + 1]; entry++) {
        int32_t other = table->indices[entry];
        int32_t at = job->all->supports[other] < made->support ? -1 : 0;
        while (at >= 0 && at < made->words &&
               having(job, made->rows[at], other, false) == made->rows[at].bits)
            at++;
        if (at < made->words)
            continue;
        made->columns[made->size++] = other;
        for (at = 0; at < made->words; at++)
            made->gain += __builtin_popcountll(having(job, made->rows[at], other, true));
    }
}

static void swap(cover_concept *a, cover_concept *b)
{
    cover_concept kept = *a;
    *a = *b;
    *b = kept;
}

static void start_concept(coverer *job, int32_t number)
{
    for (bool known = false; !known;) {
        int32_t best = 0;
        for (int32_t column = 1; column < job->all->rows.columns; column++)
            best = job->first_gains[column] > job->first_gains[best] ? column : best;
        known = job->asked_for[best] == number;
        try_column(job, NULL, best);
        job->first_gains[best] = job->trial.gain;
        job->asked_for[best] = number;
    }
    swap(&job->own, &job->trial);
}

/* Only the columns of its rows can be added. */
static bool grow_concept(coverer *job)
{
    const csr *table = &job->all->rows;
    bool is_narrow = table->columns <= job->own.support;
    memset(job->tried, is_narrow, (size_t)table->columns);
    for (const row_word *word = job->own.rows; !is_narrow && word < job->own.rows + job->own.words; word++)
        for (uint64_t rest = word->bits; rest; rest &= rest - 1) {
            const int64_t *bounds = table->offsets + 64 * word->place + __builtin_ctzll(rest);
            for (int64_t at = bounds[0]; at < bounds[1]; at++)
                job->tried[table->indices[at]] = true;
        }
    for (int32_t at = 0; at < job->own.size; at++)
        job->tried[job->own.columns[at]] = false;
    job->best.gain = job->own.gain;
    for (int32_t column = 0; column < table->columns; column++) {
        if (!job->tried[column] ||
            (int64_t)job->all->supports[column] * job->all->longest_row <= job->best.gain)
            continue;
        try_column(job, &job->own, column);
        if (job->trial.gain > job->best.gain)
            swap(&job->best, &job->trial);
    }
    bool grown = job->best.gain > job->own.gain;
    if (grown)
        swap(&job->own, &job->best);
    return grown;
}

static void mark_covered(coverer *job)
{
    const crosses *all = job->all;
    for (const int32_t *column = job->own.columns; column < job->own.columns + job->own.size; column++)
        for (const row_word *word = job->own.rows; word < job->own.rows + job->own.words; word++) {
            if (all->column_bits[*column])
                job->covered_bits[*column][word->place] |= word->bits;
            for (uint64_t rest = all->column_bits[*column] ? 0 : word->bits; rest; rest &= rest - 1)
                job->covered[lower_bound(all->column_rows, all->column_offsets[*column],
                                         all->column_offsets[*column + 1],
                                         (int32_t)(64 * word->place) + __builtin_ctzll(rest))] = true;
        }
}

static void prepare(arena *host, coverer *job)
{
    const crosses *all = job->all;
    int64_t words = all->rows.rows / 64 + 1;
    cover_concept *concepts[] = {&job->own, &job->best, &job->trial};
    for (int at = 0; at < COUNT_OF(concepts); at++) {
        concepts[at]->columns = arena_take(host, all->longest_row, sizeof(int32_t));
        concepts[at]->rows = arena_take(host, words, sizeof(row_word));
    }
    job->covered = arena_take(host, all->rows.entries, sizeof(bool));
    job->tried = arena_take(host, all->rows.columns, sizeof(bool));
    job->asked_for = arena_take(host, all->rows.columns, sizeof(int32_t));
    job->first_gains = arena_take(host, all->rows.columns, sizeof(int64_t));
    job->covered_bits = arena_take(host, all->rows.columns, sizeof(uint64_t *));
    if (!job->covered_bits)
        return;
    for (int32_t column = 0; column < all->rows.columns; column++)
        job->covered_bits[column] =
            all->column_bits[column] ? arena_take(host, words, sizeof(uint64_t)) : NULL;
    for (int32_t column = 0; context_ok(host->context) && column < all->rows.columns; column++) {
        try_column(job, NULL, column);
        job->first_gains[column] = job->trial.gain;
    }
}

ranked_list cover_crosses(sparsum_context *context, const crosses *all,
                          const sparsum_concepts_options *options)
{
    arena host = arena_in(context, ON_HOST);
    coverer job = {context, .all = all, .options = options};
    ranked_list found = {0};
    device_choose_cpu(context);
    prepare(&host, &job);
    for (int64_t covered = 0; job.covered_bits && found.count < options->cover &&
                              covered < all->rows.entries &&
                              context_goes_on(context, "covering", (double)found.count / options->cover);) {
        start_concept(&job, (int32_t)found.count + 1);
        while (job.own.size > 0 && grow_concept(&job)) {
        }
        memory_reserve(&found.sets, found.count + 1, sizeof *found.sets, context->error);
        if (memory_reserve(&found.members, found.used + job.own.size, sizeof(int32_t), context->error) !=
                SPARSUM_OK ||
            job.own.gain == 0)
            break;
        mark_covered(&job);
        covered += job.own.gain;
        memcpy(found.members + found.used, job.own.columns, (size_t)job.own.size * sizeof(int32_t));
        found.sets[found.count++] = (ranked_set){(double)covered / (double)all->rows.entries, job.own.support,
                                                 job.own.size, .first = found.used};
        found.used += job.own.size;
    }
    context_check(context);
    arena_release(&host);
    return found;
}
