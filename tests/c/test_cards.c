/* The choice of a card, on made-up machines: the CUDA runtime's calls are replaced, so this needs no GPU. */
#include <pthread.h>
#include <stdatomic.h>

#include "base/portable.h"
#include "check.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "runtime/architectures.h"
#include "runtime/arena.h"
#include "runtime/gpu.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
bool __real_architectures_cover(const char *built_for, int capability);

bool __wrap_architectures_cover(const char *built_for, int capability)
{
    (void)built_for;
    return __real_architectures_cover("90-real", capability);
}

static void code_runs_where_it_is_compatible(void)
{
    static const struct {
        const char *built_for;
        int runs[4], fails[4];
    } CASES[] = {{"90", {90, 100, 120}, {75, 89}},
                 {"80-real", {80, 86, 89}, {75, 90}},
                 {"86-real", {86, 89}, {80, 90}},
                 {"80-virtual", {80, 120}, {75}},
                 {"90a", {90}, {100}},
                 {"100f", {100, 103}, {90, 120}},
                 {"75-real 80-real 90-real 100-real 120", {75, 87, 103, 130}, {70, 110}}};
    for (int at = 0; at < COUNT_OF(CASES); at++)
        for (int card = 0; card < 4; card++) {
            CHECK(!CASES[at].runs[card] ||
                  __real_architectures_cover(CASES[at].built_for, CASES[at].runs[card]));
            CHECK(!__real_architectures_cover(CASES[at].built_for, CASES[at].fails[card]));
        }
}

#if SPARSUM_CUDA
#include <cuda_runtime_api.h>
#include <unistd.h>

enum { RANKS = 2, FREE_BYTES = 1000, PROHIBITED_CARD = 2 };

static const int CAPABILITIES[] = {61, 86, 90, 90, 90};

/* The cards that a process is shown, as CUDA_VISIBLE_DEVICES does it. */
typedef struct view {
    int count, cards[COUNT_OF(CAPABILITIES)];
} view;

static const view ALL_CARDS = {5, {0, 1, 2, 3, 4}};
static _Thread_local const view *shown = &ALL_CARDS;
static _Thread_local int current;
static atomic_uint opened; /* a bit for each card that has a context */

static cudaError_t open_current(void)
{
    atomic_fetch_or(&opened, 1U << shown->cards[current]);
    return cudaSuccess;
}

/* Some of the runtime's names are macros. */
#define JOINED(first, second) first##second
#define WRAPPED(name) JOINED(__wrap_, name)

static int driver = CUDART_VERSION;

cudaError_t WRAPPED(cudaDriverGetVersion)(int *version)
{
    *version = driver;
    return cudaSuccess;
}

cudaError_t WRAPPED(cudaGetDeviceCount)(int *count)
{
    *count = shown->count;
    return driver < CUDART_VERSION ? cudaErrorInsufficientDriver : cudaSuccess;
}

cudaError_t WRAPPED(cudaGetDeviceProperties)(struct cudaDeviceProp *properties, int number)
{
    int card = shown->cards[number];
    *properties = (struct cudaDeviceProp){.name = "a card",
                                          .uuid.bytes = {1, (char)card},
                                          .major = CAPABILITIES[card] / 10,
                                          .minor = CAPABILITIES[card] % 10};
    return cudaSuccess;
}

cudaError_t WRAPPED(cudaDeviceGetAttribute)(int *value, enum cudaDeviceAttr attribute, int number)
{
    CHECK(attribute == cudaDevAttrComputeMode);
    *value = shown->cards[number] == PROHIBITED_CARD ? cudaComputeModeProhibited : cudaComputeModeDefault;
    return cudaSuccess;
}

cudaError_t WRAPPED(cudaSetDevice)(int number)
{
    current = number;
    return open_current();
}

cudaError_t WRAPPED(cudaMemGetInfo)(size_t *available, size_t *total)
{
    *available = *total = FREE_BYTES;
    return open_current();
}

cudaError_t WRAPPED(cudaStreamCreateWithFlags)(cudaStream_t *stream, unsigned flags)
{
    (void)flags;
    *stream = NULL;
    return open_current();
}

#define WRAP_CLEAN_UP(name)                                                                                  \
    cudaError_t WRAPPED(name)(void *thing)                                                                   \
    {                                                                                                        \
        (void)thing;                                                                                         \
        return open_current();                                                                               \
    }

WRAP_CLEAN_UP(cudaStreamDestroy)
WRAP_CLEAN_UP(cudaFree)
WRAP_CLEAN_UP(cudaFreeHost)

static void plan(sparsum_context *context, const void *bytes)
{
    plan_bytes(context, ON_GPU, context->space == ON_GPU ? *(const double *)bytes : 0);
}

static const job_needs LARGE_JOB = {"it", "", 1e6, plan, &(const double){600}, false};

static sparsum_status open_context(const char *device, const sparsum_collectives *links,
                                   sparsum_context **context)
{
    DEFAULT_OPTIONS(context);
    options.device = device;
    options.collectives = links;
    return sparsum_context_new(&options, context, links ? NULL : &last_error);
}

static void *clean_up(void *data)
{
    sparsum_context *context = data;
    gpu_free(context, NULL);
    current = 0;
    gpu_free_on(context->gpu_number, NULL);
    current = 0;
    sparsum_context_free(context);
    return NULL;
}

static void only_the_first_usable_card_is_opened(void)
{
    for (int asked = 0; asked < 2; asked++) {
        opened = 0;
        sparsum_context *context;
        CHECK_OK(open_context(asked ? "cuda" : "auto", NULL, &context));
        for (int function = 0; function < 2; function++)
            CHECK_OK(device_choose(context, &LARGE_JOB));
        CHECK(strcmp(sparsum_context_usage(context)->device, "cuda:3") == 0);
        pthread_t other;
        CHECK(pthread_create(&other, NULL, clean_up, context) == 0 && pthread_join(other, NULL) == 0);
        CHECK(opened == 1U << 3);
    }
}

static unsigned opened_by_reading(const char *device, bool starts_gpu, off_t bytes)
{
    const char *path = test_file("%%MatrixMarket nonsense\n", 24);
    CHECK(truncate(path, bytes) == 0);
    opened = 0;
    sparsum_context *context;
    sparsum_table *table;
    CHECK_OK(open_context(device, NULL, &context));
    DEFAULT_OPTIONS(read);
    options.starts_gpu = starts_gpu;
    CHECK(sparsum_table_read(context, path, &options, &table, &last_error) == SPARSUM_BAD_DATA);
    sparsum_context_free(context);
    return opened;
}

static void only_a_large_file_for_a_method_starts_the_card_early(void)
{
    CHECK(opened_by_reading("auto", true, 600 << 20) == 1U << 3);
    CHECK(opened_by_reading("auto", true, 100 << 20) == 0);
    CHECK(opened_by_reading("auto", false, 600 << 20) == 0);
    CHECK(opened_by_reading("cpu", true, 600 << 20) == 0);
}

/* Where `cuda` is refused with the first words, `auto` takes the CPU, with the second as its reason. */
static void check_only_the_cpu_serves(const char *refusal, const char *reason)
{
    sparsum_context *context;
    CHECK_FAILS(open_context("cuda", NULL, &context), SPARSUM_DEVICE_FAILED, refusal);
    CHECK_OK(open_context("auto", NULL, &context));
    CHECK_OK(device_choose(context, &LARGE_JOB));
    const sparsum_usage *usage = sparsum_context_usage(context);
    CHECK(strcmp(usage->device, "cpu") == 0 && strstr(usage->device_reason, reason));
    job_needs small = LARGE_JOB;
    small.core_seconds = 0;
    job_counts after_the_large = context->jobs;
    CHECK_OK(device_choose(context, &small));
    device_report_since(context, after_the_large);
    CHECK(strstr(sparsum_context_usage(context)->device_reason, "too small"));
    device_report_since(context, (job_counts){0, 0}); /* as a call that was made of both */
    CHECK(strstr(sparsum_context_usage(context)->device_reason, reason));
    sparsum_context_free(context);
}

static void a_card_without_code_is_never_opened(void)
{
    static const view OTHER_CARD = {1, {1}};
    shown = &OTHER_CARD;
    opened = 0;
    check_only_the_cpu_serves("SPARSUM_ARCHITECTURES=86", "no code");
    CHECK(opened == 0);
    shown = &ALL_CARDS;
}

static void an_old_driver_leaves_the_cpu_and_is_named(void)
{
    driver = 10020;
    check_only_the_cpu_serves("driver is for CUDA 10.2", " or later");
    driver = CUDART_VERSION;
}

static void a_list_may_name_a_card_twice(void)
{
    sparsum_context *context;
    CHECK_OK(open_context("cuda:3,4", NULL, &context));
    CHECK_OK(device_choose(context, &LARGE_JOB));
    sparsum_context_free(context);
    CHECK_OK(open_context("cuda:3,4,4", NULL, &context));
    CHECK_FAILS(AS_CALL(context, device_choose(context, &LARGE_JOB)), SPARSUM_NO_MEMORY, "500 bytes");
    sparsum_context_free(context);
}

typedef struct rank_run {
    int32_t rank;
    const char *device;
    view cards;
    double share;
    job_counts jobs;
} rank_run;

static pthread_barrier_t meeting;
static const sparsum_parcel *outboxes[RANKS];

static int exchange(void *data, const sparsum_parcel *sent, const sparsum_parcel *received)
{
    int32_t rank = ((rank_run *)data)->rank;
    outboxes[rank] = sent;
    pthread_barrier_wait(&meeting);
    if (received[!rank].bytes > 0)
        memcpy(received[!rank].data, outboxes[!rank][rank].data, received[!rank].bytes);
    pthread_barrier_wait(&meeting);
    return 0;
}

static void *run_rank(void *data)
{
    rank_run *run = data;
    shown = &run->cards;
    sparsum_collectives links = {sizeof links, run->rank, RANKS, run->rank, RANKS, exchange, run};
    sparsum_context *context;
    CHECK_OK(open_context(run->device, &links, &context));
    job_needs job = LARGE_JOB;
    job.data = &(double){1};
    call own = comm_call_begin(context, PHASE_IDLE, &last_error);
    device_choose(context, &job);
    run->jobs = context->jobs;
    CHECK_OK(comm_call_end(own));
    run->share = context->space == ON_GPU ? device_free_share(context) : 0;
    sparsum_context_free(context);
    return NULL;
}

/* A share of 0 stands for the CPU. */
static void check_shares(const char *device, view first, view second, double expected)
{
    rank_run runs[RANKS] = {{0, device, first, 0, {0, 0}}, {1, device, second, 0, {0, 0}}};
    pthread_t threads[RANKS];
    for (int rank = 0; rank < RANKS; rank++)
        CHECK(pthread_create(&threads[rank], NULL, run_rank, &runs[rank]) == 0);
    for (int rank = 0; rank < RANKS; rank++) {
        CHECK(pthread_join(threads[rank], NULL) == 0);
        CHECK_NEAR(runs[rank].share, expected, 0);
        CHECK(runs[rank].jobs.on_gpu == (expected > 0) && runs[rank].jobs.refused == (expected == 0));
    }
}

static void ranks_share_a_card_only_if_it_is_the_same(void)
{
    CHECK(pthread_barrier_init(&meeting, NULL, RANKS) == 0);
    static const char *const DEVICES[] = {"auto", "cuda", "cuda:0"};
    for (int at = 0; at < COUNT_OF(DEVICES); at++) {
        check_shares(DEVICES[at], (view){1, {3}}, (view){1, {4}}, FREE_BYTES);
        check_shares(DEVICES[at], (view){1, {3}}, (view){1, {3}}, FREE_BYTES / 2.0);
    }
    check_shares("auto", ALL_CARDS, ALL_CARDS, FREE_BYTES);
    check_shares("auto", (view){1, {3}}, (view){1, {1}}, 0); /* the second card has no code */
    check_shares("auto", (view){2, {1, 3}}, (view){2, {1, 3}}, FREE_BYTES / 2.0);
    check_shares("auto", (view){2, {3, 4}}, (view){2, {4, 3}}, FREE_BYTES / 2.0);
}
#endif
// NOLINTEND(bugprone-reserved-identifier)

int main(void)
{
    RUN(code_runs_where_it_is_compatible);
#if SPARSUM_CUDA
    RUN(only_the_first_usable_card_is_opened);
    RUN(only_a_large_file_for_a_method_starts_the_card_early);
    RUN(a_card_without_code_is_never_opened);
    RUN(an_old_driver_leaves_the_cpu_and_is_named);
    RUN(a_list_may_name_a_card_twice);
    RUN(ranks_share_a_card_only_if_it_is_the_same);
#endif
    return 0;
}
