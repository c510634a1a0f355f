/* sparsum_split: each record has a key, its time or a hash of its pair, and the largest keys are the test. */
#include "recommend/split.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/random.h"
#include "dist/placement.h"
#include "runtime/options.h"
#include "table/outliers.h"
#include "table/renumber.h"

enum { DIGIT_BITS = 16, DIGITS = 1 << DIGIT_BITS, THREAD_RECORDS = 1 << 18, RUNS = 256 };

#define OPTIONS_TYPE sparsum_split_options
DEFINE_OPTIONS(split, SPLIT_OPTIONS)

static uint64_t key_of(const record_cut *cut, int64_t record)
{
    if (cut->by_time) {
        uint64_t bits = double_bits(cut->all->times[record] + 0.0); /* -0 becomes 0 */
        return bits >> 63 ? ~bits : bits | 1ULL << 63;
    }
    int64_t row = cut->all->numbers[SPARSUM_ROWS][record];
    int64_t column = cut->all->numbers[SPARSUM_COLUMNS][record];
    int64_t pair =
        cut->all->mirrored_from ? smaller(row, column) << 32 | larger(row, column) : row << 32 | column;
    return random_mix(cut->seed + (uint64_t)pair);
}

bool cut_is_later(const record_cut *cut, int64_t record)
{
    return key_of(cut, record) >= cut->key;
}

/* Of the keys that begin as the cut's does so far. Each thread has its own counts, and the first gets all. */
static void count_digits(const record_cut *cut, int shift, int threads, int64_t *counts)
{
    PARALLEL_FOR(threads)
    for (int64_t part = 0; part < threads; part++) {
        int64_t *own = memset(counts + part * DIGITS, 0, DIGITS * sizeof *counts);
        int64_t end = cut->all->count * (part + 1) / threads;
        for (int64_t record = cut->all->count * part / threads; record < end; record++) {
            uint64_t rest = (key_of(cut, record) ^ cut->key) >> shift;
            if (rest < DIGITS)
                own[rest]++;
        }
    }
    for (int64_t at = DIGITS; at < (int64_t)threads * DIGITS; at++)
        counts[at % DIGITS] += counts[at];
}

/* Finds the key a digit at a time, from counts. */
sparsum_status cut_records(const sparsum_context *context, const records *all, bool by_time, double fraction,
                           record_cut *cut)
{
    *cut = (record_cut){all, by_time, random_mix(context->seed), 0, 0};
    int threads = context_threads(context, all->count, THREAD_RECORDS);
    int64_t *counts = memory_new((int64_t)threads * DIGITS, sizeof *counts, context->error);
    if (!counts)
        return context_status(context);
    int64_t wanted = larger(smaller(llround(fraction * (double)all->count), all->count - 1), 1);
    int64_t above = 0;
    int64_t equal = 0;
    for (int shift = 64 - DIGIT_BITS; shift >= 0 && !context_cancelled(context); shift -= DIGIT_BITS) {
        count_digits(cut, shift, threads, counts);
        uint64_t digit = DIGITS - 1;
        for (; digit > 0 && above + counts[digit] < wanted; digit--)
            above += counts[digit];
        cut->key |= digit << shift;
        equal = counts[digit];
    }
    memory_free(counts);
    bool without_equals =
        above > 0 && (above + equal == all->count || wanted - above < above + equal - wanted);
    cut->key += without_equals;
    cut->later = above + (without_equals ? 0 : equal);
    return SPARSUM_OK;
}

static int64_t first_of_run(const records *all, int run)
{
    return all->count * run / RUNS;
}

static void copy_part(sparsum_context *context, const sparsum_table *table, const record_cut *cut, bool later,
                      sparsum_table *part)
{
    const records *from = &table->records;
    records *to = &part->records;
    if (from->exact)
        records_keep_exact(to, context->error);
    records_reserve(to, later ? cut->later : from->count - cut->later, from->values, from->times,
                    context->error);
    if (!context_goes_on(context, "splitting", later / 2.0))
        return;
    int threads = context_threads(context, from->count, THREAD_RECORDS);
    int64_t starts[RUNS + 1] = {0};
    PARALLEL_FOR(threads)
    for (int run = 0; run < RUNS; run++) {
        int64_t count = 0;
        for (int64_t record = first_of_run(from, run), end = first_of_run(from, run + 1); record < end;
             record++)
            count += cut_is_later(cut, record) == later;
        starts[run + 1] = count;
    }
    for (int run = 0; run < RUNS; run++)
        starts[run + 1] += starts[run];
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int run = 0; run < RUNS; run++)
        for (int64_t record = first_of_run(from, run), place = starts[run]; place < starts[run + 1]; record++)
            if (cut_is_later(cut, record) == later)
                records_copy(from, record, to, place++);
    to->count = starts[RUNS];
    sparsum_table mixed = {.name = table->name, .ids = {table->ids[0], table->ids[1]}, .records = *to};
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++)
        renumber(context, &(renumbering){&mixed, axis, 1, {to->numbers[axis], NULL}}, &part->ids[axis]);
}

/* For a table that doesn't say: a symmetric matrix, or pairs without times that have most ids on both sides.
 */
static bool looks_like_a_graph(const sparsum_table *table)
{
    const sparsum_ids *rows = table->ids[SPARSUM_ROWS];
    if (!rows->offsets || table->summary.has_times)
        return table->records.mirrored_from > 0;
    int64_t shared = 0;
    for (int32_t row = 0; row < rows->count; row++)
        shared += sparsum_ids_find(table->ids[SPARSUM_COLUMNS], ids_text(rows, row)) >= 0;
    return 2 * shared >= larger(rows->count, table->summary.columns);
}

static sparsum_status make_part(sparsum_context *context, const sparsum_table *table, const record_cut *cut,
                                bool later, sparsum_table **part)
{
    if (table_new(table->name, table->repeats, table->weighting, part, context->error) == SPARSUM_OK) {
        (*part)->summary.format = table->summary.format;
        (*part)->summary.directed = table->summary.directed;
        (*part)->kinds =
            table->kinds == IDS_MAY_BE_ALIKE && looks_like_a_graph(table) ? IDS_SEEM_ALIKE : table->kinds;
        (*part)->has_returns = table->has_returns;
        (*part)->sums_by_name = table->sums_by_name;
        (*part)->values_are = table->values_are;
        snprintf((*part)->layout, sizeof(*part)->layout, "the %s part, split %s", later ? "test" : "training",
                 cut->by_time ? "by time" : "at random");
        copy_part(context, table, cut, later, *part);
    }
    return table_finish(context_status(context), part);
}

static sparsum_status find_cut(sparsum_context *context, const sparsum_table *table,
                               const sparsum_split_options *options, record_cut *cut)
{
    if (options->fraction == 0 || options->fraction == 1)
        return fail(context->error, SPARSUM_BAD_ARGUMENT,
                    OPT(by) " must be random or time, and " OPT(fraction) " above 0 and below 1");
    bool by_time = splits_by_time(table, options->by);
    if (by_time && !table->summary.has_times)
        return fail_at(context->error, table->name, 0,
                       "there are no times to split by; "
                       "name their field with " OPT(columns) ", or use " OPT_IS(by, "random"));
    if (by_time)
        table_refuse_far_times(context, table);
    if (context_ok(context) && table_require_records(table, context->error) == SPARSUM_OK &&
        table->records.count > 0)
        cut_records(context, &table->records, by_time, options->fraction, cut);
    if (context_goes_on(context, "splitting", 0) && cut->later == table->records.count)
        return fail_at(context->error, table->name, 0,
                       by_time && cut->later > 1 ? "all records have the same time; use " OPT_IS(by, "random")
                                                       : "a split needs at least two different pairs");
    return context_status(context);
}

sparsum_status sparsum_split(sparsum_context *context, const sparsum_table *table,
                             const sparsum_split_options *options, sparsum_table **train,
                             sparsum_table **test, sparsum_error *error)
{
    if (!context || !table || !train || !test)
        return fail_null(error);
    *train = *test = NULL;
    sparsum_split_options chosen;
    record_cut cut = {.all = &table->records};
    call own = call_begin(context, PHASE_COMPUTE, error);
    device_choose_cpu(context);
    options_take(&split_options, options, &chosen, context->error);
    find_cut(context, table, &chosen, &cut);
    make_part(context, table, &cut, false, train);
    if (make_part(context, table, &cut, true, test) != SPARSUM_OK) {
        sparsum_table_free(*train);
        *train = NULL;
    }
    return call_end(own);
}
