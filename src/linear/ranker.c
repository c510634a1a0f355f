#include "linear/ranker.h"

#include "base/top_list.h"
#include "dist/placement.h"
#include "kernels/algebra/product.h"
#include "kernels/algebra/select.h"

enum { THREAD_KEYS = 1 << 14, THREAD_PRODUCTS = 1 << 18, CPU_USERS = 192, SCREENED_AT_ONCE = 64 };

/* For the scores of the users that are ranked at once. */
static const double SCORE_BYTES[SPACES] = {128 << 20, 512 << 20};

static bool is_personal(const ranker_request *request)
{
    return request->weights->sparse.entries > 0 || request->weights->rank > 0 || request->with_own;
}

double ranker_seconds(const ranker_request *request, int64_t users)
{
    return is_personal(request) ? (double)users * request->items * (request->weights->rank + 16) * 2.5e-11
                                : 0;
}

static block make_identity(ranker *job)
{
    int32_t *numbers = arena_take(&job->host, job->at_once + 1LL, sizeof *numbers);
    float *ones = arena_take(&job->host, job->at_once, sizeof *ones);
    for (int32_t at = 0; ones && at < job->at_once; at++) {
        numbers[at + 1] = at + 1;
        ones[at] = 1;
    }
    block identity = {0, job->at_once, 0, job->at_once, job->at_once, numbers, numbers, ones};
    return block_mirror(&job->device, &identity);
}

ranker ranker_open(sparsum_context *context, ranker_request request)
{
    ranker job = {
        .asked = request, .host = arena_in(context, ON_HOST), .device = arena_in(context, context->space)};
    if (!is_personal(&request))
        return job;
    const item_weights *weights = request.weights;
    int64_t items = request.items;
    double bytes = fmin(SCORE_BYTES[context->space], device_budget(context) / 16);
    int64_t room = (int64_t)(bytes / sizeof(float) / (double)(items + weights->rank + 2LL * request.count));
    job.at_once = request.coded ? 1
                                : (int32_t)larger(smaller(smaller(room, request.users),
                                                          context->space == ON_GPU ? room : CPU_USERS),
                                                  1);
    if (weights->sparse.entries > 0)
        block_of_all(&job.device, &weights->sparse, &job.sparse);
    if (weights->rank > 0) {
        job.vectors = arena_mirror(&job.device, weights->vectors, items * weights->rank, sizeof(float));
        job.projections = arena_take(&job.device, (int64_t)job.at_once * weights->rank, sizeof(float));
    }
    if (request.with_own)
        job.identity = make_identity(&job);
    job.scales = arena_mirror(&job.device, request.scales, items, sizeof(float));
    job.shifts = arena_mirror(&job.device, request.shifts, items, sizeof(float));
    job.scores = arena_take(&job.device, job.at_once * items, sizeof(float));
    job.values = arena_take(&job.device, (int64_t)job.at_once * request.count, sizeof(float));
    job.columns = arena_take(&job.device, (int64_t)job.at_once * request.count, sizeof(int32_t));
    return job;
}

void ranker_close(ranker *job)
{
    arena_release(&job->device);
    arena_release(&job->host);
}

static void list_in_order(const ranker *job, const block *histories, bool keep_seen, uint64_t *lists)
{
    int32_t count = job->asked.count;
    int64_t longest = 0;
    for (int32_t user = 0; user < histories->rows && !keep_seen; user++)
        longest = larger(longest, histories->offsets[user + 1] - histories->offsets[user]);
    int32_t depth = (int32_t)smaller(count + longest, job->asked.items);
    arena scratch = arena_in(job->host.context, ON_HOST);
    uint64_t *order = arena_take(&scratch, depth, sizeof *order);
    for (int32_t item = 0; order && item < job->asked.items; item++)
        if (job->asked.shifts[item] > -INFINITY)
            top_offer(order, depth, top_key(job->asked.shifts[item], item));
    top_sort(order, order ? depth : 0);
    PARALLEL_FOR(context_threads(job->host.context, (int64_t)histories->rows * count, THREAD_KEYS))
    for (int32_t user = 0; user < (order ? histories->rows : 0); user++) {
        int32_t end = histories->offsets[user + 1];
        uint64_t *list = memset(lists + (int64_t)user * count, 0, (size_t)count * sizeof *list);
        for (int32_t at = 0, length = 0; at < depth && order[at] && length < count; at++) {
            int32_t item = top_index(order[at]);
            int32_t place =
                keep_seen ? end : lower_bound(histories->indices, histories->offsets[user], end, item);
            if (place == end || histories->indices[place] != item)
                list[length++] = order[at];
        }
    }
    arena_release(&scratch);
}

static void score_low_rank(ranker *job, arena *host, const block *users, dense_view scores)
{
    sparsum_context *context = host->context;
    int64_t rank = job->asked.weights->rank;
    if (rank == 0) {
        arena_clear(&job->device, scores.values,
                    (size_t)scores.rows * (size_t)scores.columns * sizeof(float));
        return;
    }
    float *projections = arena_take(host, users->rows * rank, sizeof *projections);
    PARALLEL_FOR(context_threads(context, users->entries * rank, THREAD_PRODUCTS), schedule(dynamic, 8))
    for (int32_t user = 0; user < (projections ? users->rows : 0); user++)
        weights_project(job->asked.weights, users, user, projections + user * rank);
    arena_put(&job->device, job->projections, projections,
              (size_t)(users->rows * rank) * sizeof *projections);
    product_dense(context, job->device.space,
                  &(dense_product){scores, view_of(job->projections, users->rows, rank),
                                   view_transposed(view_of(job->vectors, scores.columns, rank)), 1, false});
}

static void add_sparse(const ranker *job, arena *device, dense_view scores, block seen, const float *own)
{
    if (job->sparse.entries > 0)
        product_sparse(device->context, device->space, scores, &seen, &job->sparse);
    if (job->asked.with_own) {
        block identity = job->identity;
        identity.rows = seen.rows;
        seen.values = arena_mirror(device, own, seen.entries, sizeof *own);
        product_sparse(device->context, device->space, scores, &identity, &seen);
    }
}

/* For one user on the CPU: the low-rank part of the items that may be listed, and NaN for the others. */
static void score_screened(const ranker *job, arena *host, const block *user, const float *own,
                           bool keep_seen, dense_view scores)
{
    const item_weights *weights = job->asked.weights;
    int64_t rank = weights->rank;
    float projection[SPARSUM_MAX_RANK];
    weights_project(weights, user, 0, projection);
    arena_clear(host, scores.values, (size_t)scores.columns * sizeof(float));
    add_sparse(job, host, scores, *user, own);
    int32_t count;
    const int32_t *found =
        screen_items(host,
                     &(screening){job->asked.coded, projection, job->scales, scores.values, job->shifts, NULL,
                                  user->indices, keep_seen ? 0 : user->entries, 0, job->asked.count},
                     &count);
    for (int32_t item = 0; item < scores.columns; item++)
        scores.values[item] = NAN;
    float *vectors = arena_take(host, SCREENED_AT_ONCE * rank, sizeof *vectors);
    for (int64_t first = 0; vectors && first < count; first += SCREENED_AT_ONCE) {
        float exact[SCREENED_AT_ONCE];
        int64_t some = smaller(SCREENED_AT_ONCE, count - first);
        for (int64_t at = 0; at < some; at++)
            memcpy(vectors + at * rank, weights->vectors + found[first + at] * rank,
                   (size_t)rank * sizeof(float));
        product_dense(host->context, ON_HOST,
                      &(dense_product){view_of(exact, 1, some), view_of(projection, 1, rank),
                                       view_transposed(view_of(vectors, some, rank)), 1, false});
        for (int64_t at = 0; at < some; at++)
            scores.values[found[first + at]] = exact[at];
    }
}

static void fetch_lists(const ranker *job, arena *host, int32_t users, uint64_t *lists)
{
    int64_t count = job->asked.count;
    int32_t *columns = arena_take(host, users * count, sizeof *columns);
    float *values = arena_take(host, users * count, sizeof *values);
    arena_fetch(&job->device, columns, job->columns, (size_t)(users * count) * sizeof *columns);
    if (arena_fetch(&job->device, values, job->values, (size_t)(users * count) * sizeof *values) !=
        SPARSUM_OK)
        return;
    PARALLEL_FOR(context_threads(host->context, users * count, THREAD_KEYS))
    for (int32_t user = 0; user < users; user++) {
        uint64_t *list = memset(lists + user * count, 0, (size_t)count * sizeof *list);
        for (int64_t at = user * count; at < (user + 1) * count && columns[at] >= 0; at++)
            top_offer(list, (int32_t)count, top_key(values[at], columns[at]));
        top_sort(list, (int32_t)count);
    }
}

static void rank_some(ranker *job, arena *host, const block *users, const float *own, bool keep_seen,
                      uint64_t *lists)
{
    sparsum_context *context = host->context;
    arena device = arena_in(context, job->device.space);
    dense_view scores = view_of(job->scores, users->rows, job->asked.items);
    block seen = block_mirror(&device, users);
    if (job->asked.coded)
        score_screened(job, host, users, own, keep_seen, scores);
    else
        score_low_rank(job, host, users, scores);
    add_sparse(job, &device, scores, seen, own);
    if (keep_seen)
        seen.offsets = arena_take_zeros(&device, users->rows + 1LL, sizeof *seen.offsets);
    select_largest(context, device.space,
                   &(selection){scores, job->scales, job->shifts, seen, false, job->asked.count, job->columns,
                                job->values});
    fetch_lists(job, host, users->rows, lists);
    arena_release(&device);
}

void ranker_run(ranker *job, const block *histories, const float *own, bool keep_seen, uint64_t *lists)
{
    sparsum_context *context = job->host.context;
    if (job->at_once == 0)
        list_in_order(job, histories, keep_seen, lists);
    /* An entry takes 12 bytes on a GPU. */
    int64_t most_entries = context->space == ON_GPU ? (int64_t)(device_budget(context) / 32 / 12) : INT32_MAX;
    for (int32_t first = 0;
         job->at_once > 0 && first < histories->rows && context_check(context) == SPARSUM_OK;) {
        arena host = arena_in(context, ON_HOST);
        block some = block_slice(&host, histories, first, job->at_once, most_entries);
        if (some.offsets)
            rank_some(job, &host, &some, own ? own + histories->offsets[first] : NULL, keep_seen,
                      lists + (int64_t)first * job->asked.count);
        first += some.rows;
        arena_release(&host);
    }
}
