#include "base/team.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/portable.h"
#include "base/system.h"
#include "device/gpu.h"

enum { THREAD_BYTES = 256 << 10 };

static const uint64_t ENDING = UINT64_MAX;
static const size_t RULE_BYTES[] = {
    [ANY_BYTE] = 1, [SUM_INT32] = 4, [SUM_INT64] = 8, [LEAST_INT64] = 8, [SUM_FLOAT] = 4, [SUM_DOUBLE] = 8};
static const sparsum_collectives DEFAULTS = {.size = sizeof DEFAULTS, .ranks = 1, .local_ranks = 1};

void sparsum_collectives_init(sparsum_collectives *collectives, size_t size)
{
    options_init(collectives, size, &DEFAULTS, sizeof DEFAULTS);
}

sparsum_status team_new(const sparsum_collectives *links, team_state **team, sparsum_error *error)
{
    sparsum_collectives own = DEFAULTS;
    sparsum_status status = options_merge(&own, sizeof own, links, error);
    if (status != SPARSUM_OK)
        return status;
    if (own.ranks > SPARSUM_MAX_PROCESSES)
        return fail(error, SPARSUM_BAD_ARGUMENT, "there can be at most %d ranks, not %d",
                    SPARSUM_MAX_PROCESSES, own.ranks);
    if (own.rank < 0 || own.rank >= own.ranks || own.local_rank < 0 || own.local_rank >= own.local_ranks ||
        !own.exchange)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "collectives need `exchange`, a rank below `ranks` and a local rank below `local_ranks`");
    *team = memory_new(1, sizeof **team, error);
    if (*team)
        (*team)->links = own;
    return *team ? SPARSUM_OK : SPARSUM_NO_MEMORY;
}

static void free_buffers(team_state *team)
{
    memory_free(team->staging);
    memory_free(team->inbox);
    team->staging = team->inbox = NULL;
}

void team_free(team_state *team)
{
    if (team)
        free_buffers(team);
    memory_free(team);
}

static sparsum_status outcome(const team_state *team, sparsum_error *error)
{
    if (error && team->failure.status != SPARSUM_OK)
        *error = team->failure;
    return team->failure.status;
}

static void exchange(team_state *team, const sparsum_parcel *sent, const sparsum_parcel *received)
{
    if (team->failure.status != SPARSUM_OK)
        return;
    if (team->links.exchange(team->links.data, sent, received) != 0)
        error_set(&team->failure, SPARSUM_IO_FAILED, NULL, 0, "the link between the ranks has failed");
    for (int32_t rank = 0; rank < team->links.ranks; rank++)
        team->received_bytes += rank == team->links.rank ? 0 : received[rank].bytes;
}

static sparsum_parcel parcel_of(void *array, const team_bounds *bounds, int32_t rank, size_t size)
{
    return (sparsum_parcel){(char *)array + (size_t)bounds->at[rank] * size,
                            (size_t)(bounds->at[rank + 1] - bounds->at[rank]) * size};
}

static void gather(team_state *team, void *array, const team_bounds *bounds, size_t size)
{
    sparsum_parcel sent[SPARSUM_MAX_PROCESSES];
    sparsum_parcel received[SPARSUM_MAX_PROCESSES];
    for (int32_t rank = 0; rank < team->links.ranks; rank++) {
        sent[rank] = parcel_of(array, bounds, team->links.rank, size);
        received[rank] = parcel_of(array, bounds, rank, size);
    }
    exchange(team, sent, received);
}

static team_bounds even_bounds(int32_t ranks, int64_t count)
{
    team_bounds bounds = {0};
    for (int32_t rank = 1; rank <= ranks; rank++)
        bounds.at[rank] = count * rank / ranks;
    return bounds;
}

/* One element, which is this rank's. */
static team_bounds bounds_of_one(int32_t ranks, int32_t owner)
{
    team_bounds bounds = {0};
    for (int32_t rank = owner + 1; rank <= ranks; rank++)
        bounds.at[rank] = 1;
    return bounds;
}

typedef struct note {
    uint64_t step; /* the same on all ranks that are still in step */
    int64_t line;
    int64_t status;
} note;

/* The failure that one process would have met: a cause before a cancellation, and then the first line. */
static bool comes_before(const note *a, const note *b)
{
    if ((a->status == SPARSUM_CANCELLED) != (b->status == SPARSUM_CANCELLED))
        return b->status == SPARSUM_CANCELLED;
    return (uint64_t)a->line - 1 < (uint64_t)b->line - 1;
}

/* `own` is this rank's failure, or NULL. */
static void compare_notes(team_state *team, uint64_t step, const sparsum_error *own)
{
    int32_t ranks = team->links.ranks;
    note notes[SPARSUM_MAX_PROCESSES] = {0};
    notes[team->links.rank] = (note){step, own ? own->line : 0, own ? own->status : SPARSUM_OK};
    team_bounds bounds = even_bounds(ranks, ranks);
    gather(team, notes, &bounds, sizeof *notes);
    if (team->failure.status != SPARSUM_OK)
        return;
    int32_t teller = -1;
    bool all_failed = true;
    bool in_step = true;
    for (int32_t rank = 0; rank < ranks; rank++) {
        if (notes[rank].status != SPARSUM_OK && (teller < 0 || comes_before(&notes[rank], &notes[teller])))
            teller = rank;
        all_failed &= notes[rank].status != SPARSUM_OK;
        in_step &= notes[rank].step == step;
    }
    if (teller < 0 && !in_step)
        error_set(&team->failure, SPARSUM_BAD_DATA, NULL, 0,
                  "the ranks differ; give them all the same files, options and version of sparsum");
    if (teller < 0)
        return;
    sparsum_error told = own ? *own : (sparsum_error){0};
    size_t length = strlen(told.message);
    if (!all_failed && teller > 0 && told.line == 0)
        snprintf(told.message + length, sizeof told.message - length, " (on rank %d)", teller);
    bounds = bounds_of_one(ranks, teller);
    gather(team, &told, &bounds, sizeof told);
    if (team->failure.status == SPARSUM_OK)
        team->failure = told;
}

void team_begin(sparsum_context *context)
{
    team_state *team = context->team;
    if (team && team->depth++ == 0) {
        context->rank = team->links.rank;
        context->ranks = team->links.ranks;
    }
}

static void find_peaks(const sparsum_context *context, team_state *team)
{
    uint64_t peaks[SPARSUM_MAX_PROCESSES][SPACES] = {0};
    peaks[context->rank][ON_HOST] = system_peak_memory();
    peaks[context->rank][ON_GPU] = context->usage.peak_device_bytes;
    team_bounds bounds = even_bounds(context->ranks, context->ranks);
    gather(team, peaks, &bounds, sizeof *peaks);
    for (int32_t rank = 0; rank < context->ranks; rank++) {
        team->peak_host_bytes =
            (uint64_t)larger((int64_t)team->peak_host_bytes, (int64_t)peaks[rank][ON_HOST]);
        team->peak_device_bytes =
            (uint64_t)larger((int64_t)team->peak_device_bytes, (int64_t)peaks[rank][ON_GPU]);
    }
}

sparsum_status team_end(sparsum_context *context, sparsum_status status, sparsum_error *error)
{
    team_state *team = context->team;
    if (!team || --team->depth > 0 || context->ranks == 1)
        return status;
    sparsum_error own = {.status = status, .message = "a rank has failed"};
    if (error && status != SPARSUM_OK)
        own = *error;
    own.status = status;
    compare_notes(team, ENDING, status == SPARSUM_OK ? NULL : &own);
    find_peaks(context, team);
    free_buffers(team);
    context->rank = 0;
    context->ranks = 1;
    return outcome(team, error);
}

sparsum_status sparsum_context_agree(sparsum_context *context, sparsum_status status, sparsum_error *error)
{
    if (!context)
        return fail_null(error);
    team_begin(context);
    return team_end(context, status, error);
}

sparsum_status team_require_same(sparsum_context *context, uint64_t number, sparsum_error *error)
{
    if (context->ranks == 1)
        return SPARSUM_OK;
    compare_notes(context->team, number, NULL);
    return outcome(context->team, error);
}

sparsum_status team_exchange(sparsum_context *context, const sparsum_parcel *sent,
                             const sparsum_parcel *received, sparsum_error *error)
{
    if (context->ranks == 1)
        return SPARSUM_OK;
    compare_notes(context->team, 0, NULL);
    exchange(context->team, sent, received);
    return outcome(context->team, error);
}

/* An array of a step, and its place on the host. */
typedef struct staged {
    sparsum_context *context;
    char *array, *on_host;
    size_t bytes;
} staged;

/* Starts a step. Of an array on a GPU, the bytes from `begin` to `end` come to the host. */
static sparsum_status stage(staged *job, memory_space space, size_t begin, size_t end, sparsum_error *error)
{
    team_state *team = job->context->team;
    sparsum_status status = SPARSUM_OK;
    if (space == ON_GPU)
        status = memory_reserve(&team->staging, (int64_t)job->bytes, 1, error);
    job->on_host = space == ON_GPU ? team->staging : job->array;
    if (status == SPARSUM_OK && space == ON_GPU)
        status = gpu_download(job->context, job->on_host + begin, job->array + begin, end - begin, error);
    return status == SPARSUM_OK ? team_require_same(job->context, job->bytes, error) : status;
}

static sparsum_status bring_back(const staged *job, size_t begin, size_t end, sparsum_error *error)
{
    sparsum_status status = outcome(job->context->team, error);
    return status == SPARSUM_OK && job->on_host != job->array
               ? gpu_upload(job->context, job->array + begin, job->on_host + begin, end - begin, error)
               : status;
}

sparsum_status team_gather(sparsum_context *context, memory_space space, void *array,
                           const team_bounds *bounds, size_t size, sparsum_error *error)
{
    if (context->ranks == 1)
        return SPARSUM_OK;
    staged job = {context, array, NULL, (size_t)bounds->at[context->ranks] * size};
    size_t begin = (size_t)bounds->at[context->rank] * size;
    size_t end = (size_t)bounds->at[context->rank + 1] * size;
    sparsum_status status = stage(&job, space, begin, end, error);
    if (status != SPARSUM_OK)
        return status;
    gather(context->team, job.on_host, bounds, size);
    status = bring_back(&job, (size_t)bounds->at[0] * size, begin, error);
    return status == SPARSUM_OK ? bring_back(&job, end, job.bytes, error) : status;
}

sparsum_status team_gather_each(sparsum_context *context, void *array, size_t size, sparsum_error *error)
{
    team_bounds bounds = even_bounds(context->ranks, context->ranks);
    return team_gather(context, ON_HOST, array, &bounds, size, error);
}

sparsum_status team_follow(sparsum_context *context, memory_space space, void *array, size_t bytes,
                           sparsum_error *error)
{
    team_bounds bounds = bounds_of_one(context->ranks, 0);
    return team_gather(context, space, array, &bounds, bytes, error);
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them
#define MERGE_EACH(Number, merged)                                                                           \
    for (size_t at = 0; at < bytes / sizeof(Number); at++) {                                                 \
        Number a = ((Number *)to)[at];                                                                       \
        Number b = ((const Number *)from)[at];                                                               \
        ((Number *)to)[at] = (Number)(merged);                                                               \
    }                                                                                                        \
    return
// NOLINTEND(bugprone-macro-parentheses)

/* Integers add without a sign, as a link that has failed leaves any bytes behind. */
static void merge(team_rule rule, void *to, const void *from, size_t bytes)
{
    switch (rule) {
    case ANY_BYTE:
        MERGE_EACH(uint8_t, a | b);
    case SUM_INT32:
        MERGE_EACH(uint32_t, a + b);
    case SUM_INT64:
        MERGE_EACH(uint64_t, a + b);
    case LEAST_INT64:
        MERGE_EACH(int64_t, smaller(a, b));
    case SUM_FLOAT:
        MERGE_EACH(float, a + b);
    case SUM_DOUBLE:
        MERGE_EACH(double, a + b);
    }
}

/* Each rank merges a slice, and hands it round. */
sparsum_status team_merge(sparsum_context *context, memory_space space, void *array, int64_t count,
                          team_rule rule, sparsum_error *error)
{
    if (context->ranks == 1)
        return SPARSUM_OK;
    team_state *team = context->team;
    size_t size = RULE_BYTES[rule];
    team_bounds bounds = even_bounds(context->ranks, count);
    staged job = {context, array, NULL, (size_t)count * size};
    sparsum_status status = memory_reserve(&team->inbox, count + context->ranks, size, error);
    if (status == SPARSUM_OK)
        status = stage(&job, space, 0, job.bytes, error);
    if (status != SPARSUM_OK)
        return status;
    sparsum_parcel own = parcel_of(job.on_host, &bounds, context->rank, size);
    sparsum_parcel sent[SPARSUM_MAX_PROCESSES];
    sparsum_parcel received[SPARSUM_MAX_PROCESSES];
    for (int32_t rank = 0; rank < context->ranks; rank++) {
        sent[rank] = parcel_of(job.on_host, &bounds, rank, size);
        received[rank] = (sparsum_parcel){team->inbox + (size_t)rank * own.bytes, own.bytes};
    }
    exchange(team, sent, received);
#pragma omp parallel for num_threads(context_threads(context, (int64_t)own.bytes, THREAD_BYTES))
    for (int64_t at = 0; at < (int64_t)own.bytes; at += THREAD_BYTES) {
        size_t bytes = (size_t)smaller(THREAD_BYTES, (int64_t)own.bytes - at);
        char *merged = (char *)own.data + at;
        if (context->rank > 0) {
            memcpy((char *)received[context->rank].data + at, merged, bytes);
            memcpy(merged, team->inbox + at, bytes);
        }
        for (size_t rank = 1; rank < (size_t)context->ranks; rank++)
            merge(rule, merged, team->inbox + rank * own.bytes + at, bytes);
    }
    gather(team, job.on_host, &bounds, size);
    return bring_back(&job, 0, job.bytes, error);
}

sparsum_status team_pass(sparsum_context *context, memory_space space, void *array, size_t bytes,
                         int32_t distance, sparsum_error *error)
{
    team_state *team = context->team;
    staged job = {context, array, NULL, bytes};
    sparsum_status status = memory_reserve(&team->inbox, (int64_t)bytes, 1, error);
    if (status == SPARSUM_OK)
        status = stage(&job, space, 0, bytes, error);
    if (status != SPARSUM_OK)
        return status;
    sparsum_parcel sent[SPARSUM_MAX_PROCESSES] = {0};
    sparsum_parcel received[SPARSUM_MAX_PROCESSES] = {0};
    sent[(context->rank + distance) % context->ranks] = (sparsum_parcel){job.on_host, bytes};
    received[(context->rank + context->ranks - distance) % context->ranks] =
        (sparsum_parcel){team->inbox, bytes};
    exchange(team, sent, received);
    memcpy(job.on_host, team->inbox, bytes);
    return bring_back(&job, 0, bytes, error);
}
