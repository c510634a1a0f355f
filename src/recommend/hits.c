#include "recommend/hits.h"

#include <math.h>

#include "recommend/ranking.h"

enum { THREAD_USERS = 1 << 8 };

/* For a row and a column of the model, or -1. */
static bool is_left_out(const judge *job, int32_t row, int32_t column)
{
    return !job->asked->keep_seen && row >= 0 && column >= 0 && csr_find(fitted_pairs(job), row, column) >= 0;
}

static void count_unknown(judge *job, const server *use)
{
    int32_t *degrees = arena_take(&job->memory, job->view->columns, sizeof *degrees);
    csr_count(job->context, job->view, SPARSUM_COLUMNS, degrees);
    for (int judged = 0; judged < JUDGED && context_ok(job->context); judged++) {
        sparsum_metrics *sums = &job->asked->rows[judged].metrics;
        for (int32_t user = 0; user < job->asked->users; user++)
            sums->unknown_users += !server_knows(use, SPARSUM_ROWS, job->model_rows[user]);
        for (int32_t column = 0; column < job->view->columns; column++)
            sums->unknown_items += degrees[column] > 0 &&
                                   !server_knows(use, SPARSUM_COLUMNS, job->numbers[SPARSUM_COLUMNS][column]);
    }
}

/* The user's test items that count. */
static int32_t count_wanted(const judge *job, int32_t user)
{
    const int64_t *offsets = job->view->offsets + job->test_rows[user];
    if (job->asked->rows[MODEL].metrics.seen_pairs == 0)
        return (int32_t)(offsets[1] - offsets[0]);
    int32_t wanted = 0;
    for (int64_t at = offsets[0]; at < offsets[1]; at++)
        wanted +=
            !is_left_out(job, job->model_rows[user], job->numbers[SPARSUM_COLUMNS][job->view->indices[at]]);
    return wanted;
}

/* What a user's lists have found. */
typedef struct user_hits {
    int32_t wanted;
    int32_t hits[JUDGED];
} user_hits;

/* Judges the first items of a list that are not left out, on any thread. */
static void judge_list(const judge *job, int judged, int32_t user, const uint64_t *list, int32_t length,
                       user_hits *own)
{
    int32_t count = job->asked->count;
    int32_t hits = 0;
    double gain = 0;
    double ideal = 0;
    for (int32_t at = 0, place = 0; at < length && list[at] && place < count; at++) {
        int32_t item = top_index(list[at]);
        if ((judged != MODEL || job->asked->fitted) && is_left_out(job, job->model_rows[user], item))
            continue;
        if (!__atomic_load_n(&job->listed[judged][item], __ATOMIC_RELAXED))
            __atomic_store_n(&job->listed[judged][item], true, __ATOMIC_RELAXED);
        if (csr_find(job->view, job->test_rows[user], job->test_columns[item] - 1) >= 0) {
            hits++;
            gain += 1 / log2(place + 2.0);
        }
        place++;
    }
    for (int32_t place = 0; hits > 0 && place < smaller(count, own->wanted); place++)
        ideal += 1 / log2(place + 2.0);
    job->asked->rows[judged].of_users[NDCG][user] = hits > 0 ? gain / ideal : 0;
    own->hits[judged] = hits;
}

/* In the users' order, so that the threads change no sum. */
static void add_hits(judging *asked, int32_t user, const user_hits *own)
{
    for (int judged = MODEL; judged < JUDGED; judged++) {
        judged_row *row = &asked->rows[judged];
        if (own->hits[judged] > 0) {
            row->metrics.ndcg += row->of_users[NDCG][user];
            row->metrics.recall += (double)own->hits[judged] / own->wanted;
            row->metrics.precision += (double)own->hits[judged] / asked->count;
        }
    }
}

/* The user's own items, those with the most events first and then the most popular; and after them the
 * popular ones. */
static void list_own_items(const judge *job, const server *use, int32_t user, uint64_t *list)
{
    const uint64_t *popular = job->by_popularity;
    int32_t depth = job->model->summary.columns;
    const csr *seen = &job->model->history;
    int32_t row = job->model_rows[user];
    int32_t count = (int32_t)smaller(job->asked->count, depth);
    int32_t length = 0;
    memset(list, 0, (size_t)count * sizeof *list);
    for (int64_t at = row < 0 ? 0 : seen->offsets[row]; row >= 0 && at < seen->offsets[row + 1];
         at++, length++)
        top_offer(list, count,
                  top_key(use->event_counts ? use->event_counts[at] : 1, job->places[seen->indices[at]]));
    top_sort(list, count);
    for (int32_t at = 0; at < smaller(length, count); at++)
        list[at] = top_key(1, top_index(job->by_popularity[top_index(list[at])]));
    for (int32_t at = 0; length < count && at < depth && popular[at]; at++)
        if (row < 0 || csr_find(seen, row, top_index(popular[at])) < 0)
            list[length++] = popular[at];
}

static void order_items(judge *job, const server *use)
{
    int32_t items = job->model->summary.columns;
    job->by_popularity = arena_take(&job->memory, items, sizeof *job->by_popularity);
    job->places = arena_take(&job->memory, items, sizeof *job->places);
    if (!job->places)
        return;
    for (int32_t item = 0; item < items; item++)
        top_offer(job->by_popularity, items, top_key((float)use->column_degrees[item], item));
    top_sort(job->by_popularity, items);
    for (int32_t place = 0; place < items; place++)
        job->places[top_index(job->by_popularity[place])] = place;
}

static void sum_lists(judge *job, ranking *ranked)
{
    const judging *asked = job->asked;
    int32_t most_seen = 0;
    for (int32_t user = 0; user < asked->users; user++)
        most_seen = (int32_t)larger(most_seen, csr_row_length(&ranked->users.seen, user));
    int32_t depth = (int32_t)smaller((int64_t)most_seen + asked->count, job->model->summary.columns);
    uint64_t *popular = arena_take(&job->memory, 2LL * depth, sizeof *popular);
    int32_t count = ranked->users.count;
    int threads = context_threads(job->context, ranked->blocks.most_rows, THREAD_USERS);
    uint64_t *own_lists =
        arena_take(&job->memory, asked->keep_seen ? (int64_t)threads * count : 0, sizeof(uint64_t));
    user_hits *found = arena_take(&job->memory, ranked->blocks.most_rows, sizeof *found);
    if (asked->keep_seen)
        order_items(job, &ranked->use);
    if (!context_ok(job->context))
        return;
    for (int judged = POPULARITY; judged <= asked->last; judged++)
        list_popular(ranked, judged == POPULARITY ? ranked->use.column_degrees : asked->recent, NULL, depth,
                     popular + (judged == POPULARITY ? 0 : depth));
    while (ranking_share_done(ranked) < 1 && ranking_next(ranked) == SPARSUM_OK) {
        PARALLEL_FOR(threads, schedule(dynamic, 64))
        for (int32_t member = 0; member < ranked->batch.rows; member++) {
            int32_t user = ranked->batch.first_row + member;
            user_hits *own = &found[member];
            own->wanted = count_wanted(job, user);
            judge_list(job, MODEL, user, ranking_list(ranked, member), count, own);
            for (int judged = POPULARITY; judged <= asked->last; judged++)
                judge_list(job, judged, user, popular + (judged == POPULARITY ? 0 : depth), depth, own);
            if (asked->keep_seen) {
                uint64_t *list = own_lists + (int64_t)omp_get_thread_num() * count;
                list_own_items(job, &ranked->use, user, list);
                judge_list(job, OWN_ITEMS, user, list, count, own);
            }
        }
        for (int32_t member = 0; member < ranked->batch.rows; member++)
            add_hits(job->asked, ranked->batch.first_row + member, &found[member]);
    }
}

void judge_lists(judge *job)
{
    judging *asked = job->asked;
    int rankers[JUDGED];
    int count = 0;
    for (int judged = MODEL; judged < JUDGED; judged++)
        if (judged == OWN_ITEMS ? asked->keep_seen : judged != BIASES && judged <= asked->last)
            rankers[count++] = judged;
    for (int at = 0; at < count; at++) {
        sparsum_metrics *sums = &asked->rows[rankers[at]].metrics;
        sums->ndcg = sums->recall = sums->precision = sums->coverage = 0;
        asked->rows[rankers[at]].of_users[NDCG] = arena_take(job->kept, asked->users, sizeof(double));
    }
    ranking ranked;
    ranking_request request = {.rows = job->model_rows,
                               .users = asked->users,
                               .count = asked->count,
                               .keep_seen = asked->keep_seen,
                               .rank_by = asked->rank_by};
    if (ranking_open(job->context, job->model, &request, &ranked) == SPARSUM_OK) {
        count_unknown(job, &ranked.use);
        sum_lists(job, &ranked);
    }
    ranking_close(&ranked);
    for (int at = 0; at < count; at++) {
        sparsum_metrics *sums = &asked->rows[rankers[at]].metrics;
        for (int32_t item = 0; item < job->model->summary.columns; item++)
            sums->coverage += job->listed[rankers[at]][item];
        sums->coverage /= job->model->summary.columns;
        sums->ndcg /= asked->users;
        sums->recall /= asked->users;
        sums->precision /= asked->users;
    }
}
