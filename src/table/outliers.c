/* A sample shows whether the values lie on a scale: a few evenly spaced levels, up to one that is well used.
 * Counts thin out towards the top instead. Only then are all values held against it. */
#include "table/outliers.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"

enum { FEWEST_RATINGS = 100, SAMPLED = 4096, MOST_STEPS = 20, ONE_RARE_IN = 50 };

typedef struct rating_scale {
    double lowest, highest;
    double step;
} rating_scale;

/* Beyond this distance from the scale, a value is far outside it. */
static double reach_of(rating_scale scale)
{
    return fmax(2 * (scale.highest - scale.lowest), 8 * (scale.step > 0 ? scale.step : fabs(scale.highest)));
}

static int compare_values(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static rating_scale scale_between(const float *sorted, int first, int last)
{
    rating_scale scale = {sorted[first], sorted[last], (double)sorted[last] - sorted[first]};
    for (int at = first; at < last; at++)
        if (sorted[at + 1] > sorted[at])
            scale.step = fmin(scale.step, (double)sorted[at + 1] - sorted[at]);
    return scale;
}

static bool is_a_scale(const float *sorted, int first, int last, bool called_ratings, rating_scale scale)
{
    if (scale.step == 0)
        return called_ratings && scale.highest != 0;
    if (scale.highest - scale.lowest > (MOST_STEPS + 0.5) * scale.step)
        return false;
    int counts[MOST_STEPS + 2] = {0};
    long top = lround((scale.highest - scale.lowest) / scale.step);
    for (int at = first; at <= last; at++) {
        double level = (sorted[at] - scale.lowest) / scale.step;
        if (fabs(level - round(level)) > 0.05)
            return false;
        counts[lround(level)]++;
    }
    int used = 0;
    int most = 0;
    for (int level = 0; level <= top; level++) {
        used += counts[level] > 0;
        most = (int)larger(most, counts[level]);
    }
    bool thins_out =
        counts[top] < larger(4, (last - first) / 100) || (counts[0] == most && most > 5 * counts[top]);
    return called_ratings || (2 * used > top && !thins_out);
}

/* Grows it from all but the rare values at either end, as far as any is within its reach. */
static bool find_scale(const sparsum_table *table, rating_scale *scale)
{
    const records *all = &table->records;
    float sorted[SAMPLED];
    int count = (int)smaller(all->count, SAMPLED);
    for (int at = 0; at < count; at++)
        sorted[at] = all->values[sampled_place(all->count, SAMPLED, at)];
    qsort(sorted, (size_t)count, sizeof *sorted, compare_values);
    int first = count / ONE_RARE_IN;
    int last = count - 1 - first;
    for (bool grew = true; grew;) {
        *scale = scale_between(sorted, first, last);
        int width = last - first;
        while (first > 0 && sorted[first - 1] >= scale->lowest - reach_of(*scale))
            first--;
        while (last + 1 < count && sorted[last + 1] <= scale->highest + reach_of(*scale))
            last++;
        grew = last - first > width;
    }
    return is_a_scale(sorted, first, last, table->values_are == CALLED_RATINGS, *scale);
}

sparsum_status table_refuse_outliers(const sparsum_context *context, const sparsum_table *table)
{
    const records *all = &table->records;
    rating_scale scale;
    if (!all->values || all->count == 0 || table->summary.records < FEWEST_RATINGS ||
        table->values_are >= CALLED_AMOUNTS || table->weighting > SPARSUM_WEIGHTING_NONE ||
        !find_scale(table, &scale))
        return SPARSUM_OK;
    int64_t first = records_first_outside(context, all, nearest_float(scale.lowest - reach_of(scale)),
                                          nearest_float(scale.highest + reach_of(scale)));
    return first < 0
               ? SPARSUM_OK
               : table_fail(context->error, table, records_line(all, first),
                            "the value %g lies far outside the others, which run from %g to %g; correct "
                            "or remove it, or say " OPT(keep_outliers) " if it is right", all->values[first],
                                                        scale.lowest, scale.highest);
}

static sparsum_status refuse_far_times(const sparsum_context *context, const sparsum_table *table,
                                       double second)
{
    const double year_1973 = 1e8;
    const double year_2100 = 4.1e9;
    const double year_9000 = 2.2e11;
    const records *all = &table->records;
    int64_t count = smaller(all->count, SAMPLED);
    int64_t usual = 0;
    int64_t far = 0;
    int64_t first = all->count;
    for (int64_t at = 0; at < count; at++) {
        int64_t record = sampled_place(all->count, SAMPLED, at);
        double time = all->times[record] / second;
        usual += time > year_1973 && time < year_2100;
        far += time > year_9000;
        first = time > year_9000 ? smaller(first, record) : first;
    }
    if (ONE_RARE_IN * smaller(far, usual) <= count)
        return SPARSUM_OK;
    return table_fail(context->error, table, records_line(all, first),
                      "about %.0f%% of the times are, like this one, thousands of years after the others, as "
                      "9999-12-31 or a finer unit is; correct or remove them",
                      100.0 * (double)far / (double)count);
}

sparsum_status table_refuse_far_times(const sparsum_context *context, const sparsum_table *table)
{
    const double seconds[] = {1, 1e3, 1e6, 1e9};
    for (int unit = 0; table->records.times && unit < COUNT_OF(seconds); unit++)
        refuse_far_times(context, table, seconds[unit]);
    return context_status(context);
}
