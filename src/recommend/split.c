/* sparsum_split: each record has a key, its time or a hash of its pair, and the largest keys are the test. */
#include "recommend/split.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/random.h"
#include "dist/placement.h"
#include "runtime/options.h"

enum { DIGIT_BITS = 16, DIGITS = 1 << DIGIT_BITS, PROGRESS_RECORDS = 1 << 20 };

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

/* Finds the key a digit at a time, from counts. */
sparsum_status cut_records(const sparsum_context *context, const records *all, bool by_time, double fraction,
                           record_cut *cut)
{
    *cut = (record_cut){all, by_time, random_mix(context->seed), 0, 0};
    int64_t *counts = memory_new(DIGITS, sizeof *counts, context->error);
    if (!counts)
        return context_status(context);
    int64_t wanted = larger(smaller(llround(fraction * (double)all->count), all->count - 1), 1);
    int64_t above = 0;
    int64_t equal = 0;
    for (int shift = 64 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        memset(counts, 0, DIGITS * sizeof *counts);
        for (int64_t record = 0; record < all->count && !context_cancelled(context); record++) {
            uint64_t rest = (key_of(cut, record) ^ cut->key) >> shift;
            if (rest < DIGITS)
                counts[rest]++;
        }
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

/* Returns the id's number in the part. `numbers` has that, from 1, for each of the source's that has come. */
static int32_t copy_id(const sparsum_ids *from, int32_t number, int32_t *numbers, sparsum_ids *to,
                       sparsum_error *error)
{
    sparsum_id_buffer buffer;
    int32_t copy = numbers[number] - 1;
    if (copy < 0)
        ids_add(to, sparsum_ids_get(from, number, &buffer), &copy, error);
    numbers[number] = copy + 1;
    return copy;
}

static void copy_part(sparsum_context *context, const sparsum_table *table, const record_cut *cut, bool later,
                      sparsum_table *part)
{
    sparsum_error *error = context->error;
    const records *from = &table->records;
    records *to = &part->records;
    if (from->exact)
        records_keep_exact(to, error);
    records_reserve(to, later ? cut->later : from->count - cut->later, from->values, from->times, error);
    int32_t *numbers[2];
    for (int axis = 0; axis < 2; axis++) {
        ids_new(&part->ids[axis], error);
        ids_take_type(part->ids[axis], table->ids[axis], table->ids[axis]);
        numbers[axis] = memory_new(table->ids[axis]->count, sizeof(int32_t), error);
    }
    for (int64_t record = 0; record < from->count && context_ok(context); record++) {
        if (record % PROGRESS_RECORDS == 0)
            context_progress(context, "splitting", (later + (double)record / (double)from->count) / 2);
        if (cut_is_later(cut, record) != later)
            continue;
        records_copy(from, record, to, to->count);
        for (int axis = 0; axis < 2; axis++)
            to->numbers[axis][to->count] =
                copy_id(table->ids[axis], from->numbers[axis][record], numbers[axis], part->ids[axis], error);
        to->count++;
    }
    memory_free(numbers[0]);
    memory_free(numbers[1]);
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
    if (table_require_records(table, context->error) == SPARSUM_OK && table->records.count > 0)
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
