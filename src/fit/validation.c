#include "fit/validation.h"

#include <math.h>

#include "base/top_list.h"

enum { FURTHER_USERS = 32, UNKNOWN_FOR_A_KNOWN = 3, THREAD_USERS = 1 << 8 };

static bool is_wanted(const validation *own, const history *later, int32_t user, int64_t at)
{
    return history_value(later, at) > 0 &&
           (own->keep_seen || csr_find(&own->train.pairs, user, later->pairs.indices[at]) < 0);
}

static bool wants_any(const validation *own, const history *later, int32_t user)
{
    for (int64_t at = later->pairs.offsets[user]; at < later->pairs.offsets[user + 1]; at++)
        if (is_wanted(own, later, user, at))
            return true;
    return false;
}

/* Returns how many rows it has listed. */
static int32_t choose_judged(validation *own, const history *later, int32_t most_known, int32_t *rows)
{
    const csr *train = &own->train.pairs;
    int32_t all = 0;
    int64_t known = 0;
    for (int32_t user = 0; user < train->rows; user++)
        if (wants_any(own, later, user)) {
            rows[all++] = user;
            known += csr_row_length(train, user) > 0;
        }
    int64_t count = smaller(smaller(all, (int64_t)all * most_known / larger(known, 1)),
                            (UNKNOWN_FOR_A_KNOWN + 1LL) * most_known);
    for (; own->judged < count; own->judged++) {
        rows[own->judged] = rows[own->judged * (int64_t)all / larger(count, 1)];
        own->known += csr_row_length(train, rows[own->judged]) > 0;
    }
    for (int32_t user = 0; user < train->rows && own->known + count - own->judged < FURTHER_USERS; user++)
        if (csr_row_length(train, user) > 0)
            rows[count++] = user;
    return (int32_t)count;
}

static void list_wanted(validation *own, const history *later, const int32_t *rows, int32_t count)
{
    csr *wanted = &own->wanted;
    *wanted = (csr){.rows = count,
                    .columns = later->pairs.columns,
                    .offsets = arena_take(&own->memory, count + 1LL, sizeof(int64_t)),
                    .indices = arena_take(&own->memory, later->pairs.entries, sizeof(int32_t))};
    for (int32_t user = 0; wanted->indices && user < count; wanted->offsets[++user] = wanted->entries)
        for (int64_t at = later->pairs.offsets[rows[user]];
             user < own->judged && at < later->pairs.offsets[rows[user] + 1]; at++)
            if (is_wanted(own, later, rows[user], at))
                wanted->indices[wanted->entries++] = later->pairs.indices[at];
}

static void find_discounts(validation *own)
{
    int64_t places = (int64_t)LONGER * own->count;
    own->discounts = arena_take(&own->memory, 2 * places, sizeof *own->discounts);
    for (int64_t place = 0; own->discounts && place < places; place++) {
        own->discounts[place] = 1 / log2((double)place + 2);
        own->discounts[places + place] =
            own->discounts[place] + (place ? own->discounts[places + place - 1] : 0);
    }
}

void validation_open(sparsum_context *context, const holdout_request *request, int32_t length,
                     int32_t most_known, validation *made)
{
    holdout parts = holdout_make(context, request);
    history later = parts.aside;
    *made = (validation){.memory = arena_in(context, ON_HOST),
                         .kind = parts.kind,
                         .sampled = parts.sampled,
                         .keep_seen = request->keep_seen,
                         .rated = request->table->values_are == CALLED_RATINGS,
                         .count = length,
                         .records = parts.records,
                         .train = parts.train};
    arena scratch = arena_in(context, ON_HOST);
    int32_t *rows = arena_take(&scratch, later.pairs.rows + (int64_t)FURTHER_USERS, sizeof *rows);
    if (rows) {
        int32_t count = choose_judged(made, &later, most_known, rows);
        made->histories = history_rows(context, &made->train, rows, 0, count);
        block_of_all(&made->memory, &made->histories.pairs, &made->seen);
        list_wanted(made, &later, rows, count);
        find_discounts(made);
    }
    history_release(&later);
    arena_release(&scratch);
}

void validation_release(validation *own)
{
    history_release(&own->train);
    history_release(&own->histories);
    arena_release(&own->memory);
}

void score_hit(const validation *own, int32_t user, int64_t place, user_score *score)
{
    int64_t places = (int64_t)LONGER * own->count;
    if (place >= places)
        return;
    const double *ideals = own->discounts + places - 1;
    int32_t wanted = csr_row_length(&own->wanted, user);
    double gain = place < own->count ? own->discounts[place] / ideals[smaller(wanted, own->count)] : 0;
    score->ndcg += gain;
    score->objective += (gain + own->discounts[place] / ideals[smaller(wanted, places)]) / 2;
}

void score_lists(const validation *own, const uint64_t *lists, int32_t depth, user_score *scores)
{
    PARALLEL_FOR(context_threads(own->memory.context, own->judged, THREAD_USERS))
    for (int32_t user = 0; user < own->judged; user++) {
        const uint64_t *list = lists + (int64_t)user * depth;
        scores[user] = (user_score){0, 0};
        for (int32_t place = 0; place < smaller(depth, (int64_t)LONGER * own->count) && list[place]; place++)
            if (csr_find(&own->wanted, user, top_index(list[place])) >= 0)
                score_hit(own, user, place, &scores[user]);
    }
}

estimate mean_score(const validation *own, const user_score *scores, const user_score *others, bool objective)
{
    double sum = 0;
    double squares = 0;
    for (int32_t user = 0; user < own->judged; user++) {
        user_score other = others ? others[user] : (user_score){0, 0};
        double value = objective ? scores[user].objective - other.objective : scores[user].ndcg - other.ndcg;
        sum += value;
        squares += value * value;
    }
    double users = fmax(own->judged, 1);
    return (estimate){sum / users, sqrt(fdim(squares, sum * sum / users) / fmax(users - 1, 1) / users)};
}
