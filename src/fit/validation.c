#include "fit/validation.h"

#include <math.h>

#include "base/random.h"
#include "base/top_list.h"
#include "recommend/split.h"

enum { THREAD_RECORDS = 1 << 16, SAMPLE = 1 << 18, FURTHER_USERS = 32, UNKNOWN_FOR_A_KNOWN = 3 };

static const double SHARE = 0.1;

/* Where records share their times, more than this would be set aside only by a cut that is too coarse. */
static const double LARGEST_SHARE = 0.5;

typedef struct holdout {
    const validation_request *request;
    record_cut cut;
    int32_t *rows; /* for each of the table's users: among those that are tuned on, or -1 */
    int32_t users;
} holdout;

/* The cut is found in a sample of the records. False if it would leave too little to train on. */
static bool find_cut(arena *scratch, const records *all, bool by_time, record_cut *cut)
{
    records sample = {.count = smaller(all->count, SAMPLE)};
    for (int axis = 0; axis < 2; axis++)
        sample.numbers[axis] = arena_take(scratch, sample.count, sizeof(int32_t));
    sample.times = arena_take(scratch, sample.count, sizeof *sample.times);
    if (!sample.times)
        return false;
    sample.mirrored_from = all->mirrored_from;
    for (int64_t at = 0; at < sample.count; at++) {
        int64_t record = at * all->count / sample.count;
        for (int axis = 0; axis < 2; axis++)
            sample.numbers[axis][at] = all->numbers[axis][record];
        sample.times[at] = by_time ? all->times[record] : 0;
    }
    cut_records(scratch->context, &sample, by_time, SHARE, cut);
    cut->all = all;
    return (double)cut->later <= LARGEST_SHARE * (double)sample.count;
}

static void choose_users(arena *scratch, holdout *job)
{
    const sparsum_table *table = job->request->table;
    double share = (double)job->request->sizes.tuning_records / (double)table->records.count;
    job->rows = arena_take(scratch, table->summary.rows, sizeof *job->rows);
    for (int32_t user = 0; job->rows && user < table->summary.rows; user++)
        job->rows[user] =
            random_uniform(scratch->context->seed + 1, (uint64_t)user) < share ? job->users++ : -1;
}

static history build_part(arena *scratch, const holdout *job, bool later, int32_t *users, int64_t *count)
{
    const sparsum_table *table = job->request->table;
    const records *all = &table->records;
    int64_t taken = 0;
    PARALLEL_FOR(context_threads(scratch->context, all->count, THREAD_RECORDS), reduction(+ : taken))
    for (int64_t at = 0; at < (users ? all->count : 0); at++) {
        int32_t row = job->rows[all->numbers[SPARSUM_ROWS][at]];
        bool own = row >= 0 && (job->cut.all && cut_is_later(&job->cut, at)) == later;
        users[at] = own ? row : job->users;
        taken += own;
    }
    *count = taken;
    return history_build(
        scratch->context,
        &(event_source){
            .table = table, .rows = job->users, .columns = table->summary.columns, .users = users},
        &job->request->how, NULL);
}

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
    int64_t count = smaller(known > most_known ? (int64_t)all * most_known / known : all,
                            (UNKNOWN_FOR_A_KNOWN + 1LL) * most_known);
    for (; own->judged < count; own->judged++) {
        rows[own->judged] = rows[own->judged * (int64_t)all / count];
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

/* Returns the part that is set aside. Where that leaves nothing to train on, it is empty. */
static history split_off(arena *scratch, const validation_request *request, validation *made)
{
    sparsum_context *context = scratch->context;
    const sparsum_table *table = request->table;
    holdout job = {.request = request};
    made->by_time = splits_by_time(table, request->by) && find_cut(scratch, &table->records, true, &job.cut);
    if (request->by == SPARSUM_BY_TIME && !made->by_time)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "most records share the latest time, so no later part can be set aside; use " OPT_IS(by, "random"));
    if (!made->by_time && !find_cut(scratch, &table->records, false, &job.cut))
        job.cut.all = NULL;
    choose_users(scratch, &job);
    int32_t *users = arena_take(scratch, table->records.count, sizeof *users);
    made->train = build_part(scratch, &job, false, users, &made->records);
    if (context_ok(context) && !history_has_positive(&made->train)) {
        job.cut.all = NULL;
        for (job.users = 0; job.users < table->summary.rows; job.users++)
            job.rows[job.users] = job.users;
        history_release(&made->train);
        made->train = build_part(scratch, &job, false, users, &made->records);
    }
    return build_part(scratch, &job, true, users, &made->records);
}

void validation_open(sparsum_context *context, const validation_request *request, validation *made)
{
    *made = (validation){
        .memory = arena_in(context, ON_HOST), .keep_seen = request->keep_seen, .count = request->count};
    arena scratch = arena_in(context, ON_HOST);
    history later = split_off(&scratch, request, made);
    int32_t *rows = arena_take(&scratch, later.pairs.rows + (int64_t)FURTHER_USERS, sizeof *rows);
    if (rows) {
        int32_t count = choose_judged(made, &later, request->sizes.judged_users, rows);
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
