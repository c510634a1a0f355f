/* Serving a neighbourhood model, on either device. A classic model has no lists, and finds them first: all
 * at once, or for a batch at a time. */

#include "dist/placement.h"
#include "knn/knn_explain.h"
#include "knn/knn_gpu.h"
#include "knn/knn_newcomers.h"
#include "model/server.h"
#include "model/sources.h"

enum { FOUND_AT_ONCE = 1 << 21, THREAD_PAIRS = 1 << 8, BATCH_ENTRIES = 1 << 20 };

/* Entries times neighbours: a GPU sums this many in a fraction of a second. */
static const int64_t GPU_BATCH_VOICES = (int64_t)1 << 30;

typedef struct knn_state {
    knn_model arrays;
    csr lists;      /* in the direction that this use reads them, unless */
    bool reverses;  /* that is the other one, which each device makes for itself */
    search *finder; /* while a classic model's lists come a batch at a time */
    int32_t batch_vectors;
    arena batch;
    knn_newcomers newcomers;
    knn_ranking how;
    int threads;
    knn_scratch *scratch;
    knn_gpu gpu;
    int32_t users; /* that are ranked; 0 while predicting */
} knn_state;

static sparsum_status open_model(server *use)
{
    knn_state *state = use->state = arena_take(&use->host, 1, sizeof *state);
    if (!state)
        return context_status(use->context);
    knn_model_find(use->context, use->model, &state->arrays);
    state->lists = state->arrays.lists;
    state->batch = arena_in(use->context, ON_HOST);
    use->column_degrees = state->arrays.column_degrees;
    use->predicts_ratings = state->arrays.variant != KNN_IMPLICIT;
    use->liked = use->predicts_ratings ? state->arrays.baseline.highest : 1;
    return context_status(use->context);
}

static int64_t keys_at_once(const sparsum_context *context)
{
    return context->memory_limit ? (int64_t)fmin((double)context->memory_limit / 256, FOUND_AT_ONCE)
                                 : FOUND_AT_ONCE;
}

/* Chooses the device. A classic model will be asked about `vectors` of them, all at once if `whole`. */
static sparsum_status start(server *use, int64_t vectors, bool whole, double other_bytes)
{
    knn_state *state = use->state;
    const knn_model *arrays = &state->arrays;
    device_choose_cpu(use->context);
    if (arrays->variant != KNN_CLASSIC)
        return SPARSUM_OK;
    int64_t keys = keys_at_once(use->context);
    vectors = smaller(vectors, csr_size(&arrays->ratings, arrays->of));
    state->batch_vectors = (int32_t)larger(whole ? vectors : smaller(keys / arrays->k, vectors), 1);
    search_request request = {.matrix = &arrays->ratings,
                              .of = arrays->of,
                              .measure = arrays->measure,
                              .k = arrays->k,
                              .queries = vectors,
                              .at_once = state->batch_vectors,
                              .list_copies = whole ? 2 : 1,
                              .other_bytes = other_bytes};
    const char *outer = use->context->advice;
    use->context->advice = outer ? outer : "give it more memory, or fit the model with a lower " OPT(k);
    search_open(use->context, &request, &state->finder);
    use->context->advice = outer;
    return context_status(use->context);
}

/* Makes `lists` those of these vectors, or of all for NULL. */
static void find_lists(knn_state *state, const int32_t *vectors, int32_t count)
{
    arena_release(&state->batch);
    neighbor_lists found;
    int32_t all = csr_size(&state->arrays.ratings, state->arrays.of);
    if (search_run(state->finder, vectors, count, &found) == SPARSUM_OK)
        neighbor_lists_copy(&state->batch, &found, count, all, &state->lists);
    arena_release(&found.memory);
}

/* From "the neighbours of each item" to "the items that each is a neighbour of". */
static sparsum_status reverse_lists(server *use)
{
    csr *lists = &((knn_state *)use->state)->lists;
    block whole;
    block reversed = {0};
    block_of_all(&use->host, lists, &whole);
    block_transpose(&use->host, &whole, &reversed);
    int64_t *offsets = arena_take(&use->host, (int64_t)lists->rows + 1, sizeof *offsets);
    if (!offsets)
        return context_status(use->context);
    for (int64_t item = 0; item <= lists->rows; item++)
        offsets[item] = reversed.offsets[item];
    lists->offsets = offsets;
    lists->indices = (int32_t *)reversed.indices;
    lists->values = (float *)reversed.values;
    return SPARSUM_OK;
}

static void open_gpu(knn_gpu *gpu, const knn_state *state)
{
    if (IS_GPU(gpu->memory.space) && state->users)
        knn_gpu_open_ranking(gpu, &state->how, state->users);
    else if (IS_GPU(gpu->memory.space))
        knn_gpu_open(gpu, &state->arrays);
    if (IS_GPU(gpu->memory.space) && !state->finder)
        knn_gpu_keep_lists(gpu, &state->lists, state->reverses);
}

static void plan_gpu(sparsum_context *context, const void *data)
{
    const knn_state *state = data;
    if (!IS_GPU(context->space))
        return;
    open_gpu(&(knn_gpu){.memory = arena_in(context, ON_GPU)}, state);
    double batch_lists =
        state->finder ? 16.0 * FOUND_AT_ONCE + 4.0 * csr_size(&state->arrays.ratings, state->arrays.of) : 0;
    plan_bytes(context, ON_GPU, 12.0 * RANKED_AT_ONCE + batch_lists);
}

/* Under a limit the CPU sums, as it needs little beside the model. It does so too beside a search of its own.
 */
static void choose_for_sums(server *use, double core_seconds)
{
    knn_state *state = use->state;
    sparsum_context *context = use->context;
    bool found_on_gpu = context->space == ON_GPU;
    if (context->memory_limit || (state->finder && !found_on_gpu) || !context_ok(context))
        return;
    device_choose(context, &(job_needs){"serving", "say " OPT_IS(device, "cpu"),
                                                                 found_on_gpu ? INFINITY : core_seconds,
                                                                 plan_gpu, state, false});
    state->gpu.memory = arena_in(context, context->space);
    open_gpu(&state->gpu, state);
    context->space = found_on_gpu ? ON_GPU : context->space;
}

/* Gives the lists to the device that sums them, and to the host too if it `explains`. */
static sparsum_status place_lists(server *use, double core_seconds, bool explains)
{
    const knn_state *state = use->state;
    if (state->reverses && state->lists.entries > INT32_MAX)
        return fail_at(
            use->context->error, use->model->name, 0,
            "this needs a model with at most 2,147,483,647 neighbours in all; fit it with a lower " OPT(k));
    if (core_seconds > 0)
        choose_for_sums(use, core_seconds + (state->reverses ? 5e-8 * (double)state->lists.entries : 0));
    if (state->reverses && (explains || !IS_GPU(state->gpu.memory.space)))
        reverse_lists(use);
    return context_status(use->context);
}

static sparsum_status start_predicting(server *use, int64_t pairs)
{
    knn_state *state = use->state;
    const knn_model *arrays = &state->arrays;
    double bytes = 24.0 * (double)smaller(pairs, PAIR_BATCH) + 4.0 * csr_size(&arrays->ratings, arrays->of);
    start(use, pairs, false, bytes);
    state->reverses = arrays->variant == KNN_IMPLICIT && arrays->of == SPARSUM_COLUMNS;
    return place_lists(use, 4e-8 * (double)pairs * arrays->k, false);
}

static sparsum_status predict_part(const server *use, const pair_batch *pairs, const int32_t *places,
                                   int32_t first, int32_t *sources)
{
    const knn_state *state = use->state;
    knn_batch batch = {state->lists, places, first};
    if (IS_GPU(state->gpu.memory.space)) {
        knn_gpu_predict(&state->gpu, places ? &batch : NULL, pairs, sources);
    } else {
        PARALLEL_FOR(context_threads(use->context, pairs->count, THREAD_PAIRS), schedule(dynamic, 256))
        for (int32_t at = 0; at < pairs->count; at++)
            if (!context_cancelled(use->context))
                knn_predict_listed(&state->arrays, &batch, pairs, at, sources);
    }
    return context_progress(use->context, "predicting", -1);
}

static sparsum_status predict(server *use, const pair_batch *pairs, int32_t *sources)
{
    knn_state *state = use->state;
    for (int32_t at = 0; at < pairs->count; at++)
        if (sources[at] != SOURCE_MODEL)
            knn_predict_pair(&state->arrays, &state->lists, pairs, at, -1, sources);
    if (!state->finder)
        return predict_part(use, pairs, NULL, 0, sources);

    int32_t all = csr_size(&state->arrays.ratings, state->arrays.of);
    arena scratch = arena_in(use->context, ON_HOST);
    int32_t *places = arena_take(&scratch, all, sizeof *places);
    int32_t *vectors = arena_take(&scratch, smaller(all, pairs->count), sizeof *vectors);
    int32_t distinct = 0;
    for (int32_t at = 0; vectors && at < pairs->count; at++) {
        int32_t vector = pairs->numbers[state->arrays.of][at];
        if (sources[at] == SOURCE_MODEL && !places[vector]) {
            vectors[distinct++] = vector;
            places[vector] = distinct;
        }
    }
    for (int32_t first = 0; first < distinct && context_ok(use->context); first += state->batch_vectors) {
        int32_t count = (int32_t)smaller(state->batch_vectors, distinct - first);
        find_lists(state, vectors + first, count);
        if (context_ok(use->context))
            predict_part(use, pairs, places, first, sources);
    }
    arena_release(&scratch);
    return context_status(use->context);
}

static sparsum_status take_scratch(server *use, const ranked_users *users)
{
    knn_state *state = use->state;
    int32_t items = use->model->summary.columns;
    double most = device_budget(use->context) / 16 / (20.0 * items);
    state->threads = (int)fmax(fmin(context_threads(use->context, users->seen.rows, 4), most), 1);
    state->scratch = arena_take(&use->host, state->threads, sizeof *state->scratch);
    for (int thread = 0; thread < state->threads && state->scratch; thread++)
        state->scratch[thread] = (knn_scratch){arena_take(&use->host, items, sizeof(knn_sums)),
                                               arena_take(&use->host, (int64_t)items + 1, sizeof(int32_t))};
    return context_status(use->context);
}

static knn_order order_for(const knn_model *arrays, sparsum_rank_by rank_by)
{
    if (rank_by != SPARSUM_RANK_BY_AUTO)
        return rank_by == SPARSUM_RANK_BY_RATING ? KNN_BY_RATING : KNN_BY_SIMILARITY;
    if (arrays->variant != KNN_IMPLICIT)
        return KNN_BLENDED;
    return arrays->of == SPARSUM_ROWS ? KNN_FILLED : KNN_BY_SIMILARITY;
}

static sparsum_status start_ranking(server *use, const ranked_users *users, batch_limits *limits)
{
    knn_state *state = use->state;
    knn_order order = order_for(&state->arrays, users->rank_by);
    bool predicts = knn_order_predicts(order);
    bool of_items = state->arrays.of == SPARSUM_COLUMNS;
    int32_t items = use->model->summary.columns;
    if (predicts && !use->predicts_ratings)
        return fail(use->context->error, SPARSUM_BAD_ARGUMENT,
                    "an implicit model predicts no ratings; drop " OPT_IS(rank_by, "rating"));
    /* Under a limit, the threads' sums and a batch's lists get a sixteenth each. */
    double share = (double)use->context->memory_limit / 8;
    bool searches = of_items || !users->newcomers;
    device_choose_cpu(use->context);
    if (searches)
        start(use, of_items ? items : users->seen.rows, of_items, share + 32.0 * items);
    else
        state->batch_vectors = (int32_t)larger(keys_at_once(use->context) / state->arrays.k, 1);
    if (users->newcomers)
        knn_newcomers_open(&use->host, use->model, &state->arrays, &users->seen, &state->newcomers);
    if (context_ok(use->context) && state->finder && of_items) {
        find_lists(state, NULL, items);
        search_close(state->finder);
        state->finder = NULL;
    }
    state->reverses = predicts && of_items;
    state->how = (knn_ranking){.arrays = &state->arrays,
                               .users = users->newcomers ? &state->newcomers.users : &state->arrays,
                               .lists = &state->lists,
                               .allowed = users->allowed,
                               .order = order,
                               .keep_seen = users->keep_seen,
                               .count = users->count};
    use->fills_lists = order == KNN_FILLED;
    knn_ranking_prepare(&use->host, &state->how);
    limits->users = (int64_t)(device_budget(use->context) / 16 / (16 + 28.0 * users->count));
    limits->users = state->finder || !searches ? smaller(limits->users, state->batch_vectors) : limits->users;
    limits->entries = BATCH_ENTRIES;
    state->users = users->seen.rows;
    place_lists(use, searches ? 1e-8 * (double)users->seen.entries * state->arrays.k : 0, users->explains);
    if (!IS_GPU(state->gpu.memory.space))
        return take_scratch(use, users);
    limits->entries = GPU_BATCH_VOICES / larger(state->arrays.k, 1);
    return context_status(use->context);
}

static int32_t row_of(const ranked_users *users, int32_t user)
{
    return users->rows ? users->rows[user] : user;
}

static sparsum_status find_batch_lists(server *use, const ranked_users *users, const block *seen)
{
    knn_state *state = use->state;
    if (users->newcomers) {
        arena_release(&state->batch);
        return knn_newcomers_find(&state->batch, &state->newcomers, seen->first_row, seen->rows,
                                  &state->lists);
    }
    arena scratch = arena_in(use->context, ON_HOST);
    int32_t *rows = arena_take(&scratch, seen->rows, sizeof *rows);
    for (int32_t user = 0; rows && user < seen->rows; user++) /* an unknown user's list is not read */
        rows[user] = (int32_t)larger(row_of(users, seen->first_row + user), 0);
    if (rows)
        find_lists(state, rows, seen->rows);
    arena_release(&scratch);
    return context_status(use->context);
}

/* Whether the lists are those of a batch of users, and not the model's. */
static bool is_batched(const knn_state *state, const ranked_users *users)
{
    return state->finder || (users->newcomers && state->arrays.of == SPARSUM_ROWS);
}

static sparsum_status rank_on_gpu(server *use, const ranked_users *users, const block *seen, uint64_t *lists)
{
    arena scratch = arena_in(use->context, ON_HOST);
    int32_t *rows = arena_take(&scratch, seen->rows, sizeof *rows);
    for (int32_t user = 0; rows && user < seen->rows; user++)
        rows[user] =
            seen->offsets[user + 1] > seen->offsets[user] ? row_of(users, seen->first_row + user) : -1;
    const knn_state *state = use->state;
    if (IS_GPU(state->gpu.memory.space))
        knn_gpu_rank(&state->gpu, state->finder ? &state->lists : NULL, rows, seen->rows, lists);
    arena_release(&scratch);
    return context_status(use->context);
}

static sparsum_status rank(server *use, const ranked_users *users, const block *seen, uint64_t *lists)
{
    const knn_state *state = use->state;
    bool batched = is_batched(state, users);
    if (batched && find_batch_lists(use, users, seen) != SPARSUM_OK)
        return context_status(use->context);
    if (IS_GPU(state->gpu.memory.space))
        return rank_on_gpu(use, users, seen, lists);
    PARALLEL_FOR(state->threads, schedule(dynamic, 4))
    for (int32_t user = 0; user < seen->rows; user++) {
        int32_t row = row_of(users, seen->first_row + user);
        if (seen->offsets[user + 1] > seen->offsets[user] && !context_cancelled(use->context))
            knn_rank_user(&state->how, batched ? user : row, row, state->scratch[omp_get_thread_num()],
                          lists + (int64_t)user * users->count);
    }
    return SPARSUM_OK;
}

static bool explain(const server *use, const explaining *user)
{
    const knn_state *state = use->state;
    int32_t row = row_of(user->users, user->seen->first_row + user->member);
    return knn_explain(&state->how, is_batched(state, user->users) ? user->member : row, row, user);
}

static void close_model(server *use)
{
    knn_state *state = use->state;
    search_close(state->finder);
    arena_release(&state->batch);
    arena_release(&state->gpu.memory);
}

static sparsum_status fit(sparsum_context *context, sparsum_table *table, const candidate *which,
                          const sparsum_compare_options *contest, sparsum_model **model)
{
    (void)contest;
    sparsum_knn_options options;
    sparsum_knn_options_init(&options, sizeof options);
    options.implicit = which->implicit;
    options.keep_outliers = true;
    return sparsum_knn(context, table, &options, model, context->error);
}

static bool find_neighbors(sparsum_context *context, const sparsum_model *model, const neighbor_query *query,
                           uint64_t *lists)
{
    knn_model arrays;
    if (knn_model_find(context, model, &arrays) != SPARSUM_OK || arrays.variant == KNN_CLASSIC ||
        arrays.of != query->of)
        return false;
    device_choose_cpu(context);
    const csr *stored = &arrays.lists;
    PARALLEL_FOR(context_threads(context, query->count, THREAD_PAIRS))
    for (int32_t asked = 0; asked < query->count; asked++) {
        int32_t vector = query->vectors ? query->vectors[asked] : asked;
        uint64_t *list = lists + (int64_t)asked * query->k;
        for (int64_t at = stored->offsets[vector]; at < stored->offsets[vector + 1]; at++)
            if (!query->allowed || query->allowed[stored->indices[at]])
                top_offer(list, query->k, top_key(stored->values[at], stored->indices[at]));
        top_sort(list, query->k);
    }
    return true;
}

const model_kind knn_kind = {.name = KNN_KIND,
                             .noun = "a knn model",
                             .find_neighbors = find_neighbors,
                             .server = &(const server_steps){open_model, start_predicting, predict,
                                                             start_ranking, rank, explain, close_model, NULL},
                             .fit = fit,
                             .candidates = {{"knn", false, 0, false}, {"knn-implicit", true, 0, false}}};
