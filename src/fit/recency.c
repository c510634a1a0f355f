#include "fit/recency.h"

#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/top_list.h"
#include "linear/interactions.h"

enum { THREAD_PAIRS = 1 << 14, SAMPLE = 1 << 13, SOME_USERS = 10 };

/* What is left of the oldest event in a user's history. */
static const float OLDEST_SHARE = 0.1F;

/* A value counts as at most this many medians. */
static const float LARGEST_RATIO = 64;

/* Fills a sorted list (top_list.h) with the draws whose numbers are above `least`, and returns its length. */
static int32_t sort_sample(const history *own, const float *numbers, float least, uint64_t *list)
{
    int32_t length = 0;
    for (int32_t draw = 0; draw < smaller(own->pairs.entries, SAMPLE); draw++) {
        float number = numbers[sampled_place(own->pairs.entries, SAMPLE, draw)];
        if (number > least) {
            top_offer(list, SAMPLE, top_key(number, draw));
            length++;
        }
    }
    top_sort(list, SAMPLE);
    return length;
}

/* The first place in the list by which the pairs of SOME_USERS have come, but no later than a quarter of it.
 */
static int32_t pass_some_users(const history *own, const uint64_t *list, int32_t length)
{
    int32_t rows[SOME_USERS];
    int32_t place = 0;
    for (int found = 0; place < length / 4; place++) {
        int64_t pair = sampled_place(own->pairs.entries, SAMPLE, top_index(list[place]));
        int32_t row = csr_row_of(&own->pairs, pair);
        int known = 0;
        while (known < found && rows[known] != row)
            known++;
        rows[known] = row;
        found += known == found;
        if (found == SOME_USERS)
            break;
    }
    return place;
}

/* A few users, or a few pairs long after the others, would make a trend of their own if they could set "now".
 */
period history_period(const sparsum_context *context, const history *own)
{
    uint64_t list[SAMPLE] = {0};
    int32_t length = context_ok(context) && own->times ? sort_sample(own, own->times, -INFINITY, list) : 0;
    if (length == 0)
        return (period){0, 0};
    double nearly_all = top_score(list[length / 50]);
    double start = top_score(list[length * 9 / 10]);
    double now = top_score(list[larger(length / 1000, pass_some_users(own, list, length))]);
    now = nearly_all > start ? fmin(now, nearly_all + (nearly_all - start) / 20) : now;
    return (period){(float)now, nearest_float(now - (start < now ? start : top_score(list[length - 1])))};
}

float history_median(const sparsum_context *context, const history *own)
{
    uint64_t list[SAMPLE] = {0};
    int32_t length =
        context_ok(context) && own->pairs.values ? sort_sample(own, own->pairs.values, 0, list) : 0;
    return length ? top_score(list[length / 2]) : 1;
}

static float decay(const history *own, int64_t at, float now, float half_life)
{
    return own->times && half_life > 0 && own->times[at] < now ? exp2f((own->times[at] - now) / half_life)
                                                               : 1;
}

csr decayed_pairs(const sparsum_context *context, const history *own, float half_life, float least)
{
    csr pairs = own->pairs;
    pairs.values = NULL;
    pairs = csr_share(&pairs);
    float now = half_life > 0 ? history_period(context, own).now : 0;
    pairs.values = memory_new(pairs.entries, sizeof *pairs.values, context->error);
    PARALLEL_FOR(context_threads(context, pairs.entries, THREAD_PAIRS))
    for (int64_t at = 0; at < (pairs.values ? pairs.entries : 0); at++)
        pairs.values[at] =
            history_value(own, at) > 0 ? least + (1 - least) * decay(own, at, now, half_life) : 0;
    return pairs;
}

float *item_trend(const sparsum_context *context, const history *own, float half_life)
{
    csr pairs = decayed_pairs(context, own, half_life, 0);
    float *trend = column_sums(context, &pairs, false);
    csr_release(&pairs);
    return trend;
}

typedef struct strength_rule {
    float median, value_power, count_power, half_life;
    float largest; /* or 0 for squares that add up to 1 */
    const float *trend;
    float trend_power;
} strength_rule;

static void weigh_user(const history *own, const strength_rule *rule, int32_t user, float *strengths)
{
    int64_t begin = own->pairs.offsets[user];
    int64_t end = own->pairs.offsets[user + 1];
    float latest = -FLT_MAX;
    for (int64_t at = begin; own->times && at < end; at++)
        latest = fmaxf(latest, own->times[at]);
    double size = 0;
    for (int64_t at = begin; at < end; at++) {
        float value = history_value(own, at);
        float strength =
            value > 0 ? OLDEST_SHARE + (1 - OLDEST_SHARE) * decay(own, at, latest, rule->half_life) : 0;
        if (value > 0 && rule->value_power != 0)
            strength *=
                powf(fminf(fmaxf(value / rule->median, 1 / LARGEST_RATIO), LARGEST_RATIO), rule->value_power);
        if (own->counts && rule->count_power != 0)
            strength *= powf(fmaxf(own->counts[at], 1), rule->count_power);
        if (rule->trend_power != 0)
            strength *= powf(fmaxf(rule->trend[own->pairs.indices[at]], 0) + 1, rule->trend_power);
        strengths[at] = strength;
        size = rule->largest > 0 ? fmax(size, strength) : size + (double)strength * strength;
    }
    double scale = rule->largest > 0 ? rule->largest / size : 1 / sqrt(size);
    for (int64_t at = begin; size > 0 && at < end; at++)
        strengths[at] = nearest_float(strengths[at] * scale);
}

static float *weigh_users(const sparsum_context *context, const history *own, strength_rule rule)
{
    float *strengths = memory_new(own->pairs.entries, sizeof *strengths, context->error);
    PARALLEL_FOR(context_threads(context, own->pairs.entries, THREAD_PAIRS), schedule(dynamic, 64))
    for (int32_t user = 0; user < (strengths ? own->pairs.rows : 0); user++)
        weigh_user(own, &rule, user, strengths);
    return strengths;
}

float *history_strengths(const sparsum_context *context, const history *own, const settings *chosen)
{
    return weigh_users(
        context, own,
        (strength_rule){chosen->median, chosen->value_power, 0, chosen->history_half_life, 0, NULL, 0});
}

float *history_own_scores(const sparsum_context *context, const history *own, const settings *chosen,
                          const float *trend, float share)
{
    return weigh_users(context, own,
                       (strength_rule){chosen->median, chosen->own_value_power, chosen->own_count_power,
                                       chosen->own_half_life, share, trend, chosen->own_trend_power});
}
