/* The thread pool, and the loops that run on it, while the system refuses or holds back threads.
 */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/portable.h"
#include "check.h"
#include "runtime/threads/parallel.h"
#include "runtime/threads/pool.h"
#include "samples.h"

enum { THREADS = 5, ITEMS = 1000, ROUNDS = 200 };

static int threads_left = INT32_MAX; /* that the system will start */
static bool holding_back;            /* new threads get no core until `released` */
static sem_t released;

typedef struct start {
    void *(*routine)(void *);
    void *data;
} start;

static void *start_late(void *data)
{
    start own = *(start *)data;
    free(data);
    while (sem_wait(&released) != 0) {
    }
    return own.routine(own.data);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *settings, void *(*routine)(void *),
                          void *data)
{
    if (threads_left == 0)
        return EAGAIN;
    threads_left--;
    if (!holding_back)
        return __real_pthread_create(thread, settings, routine, data);
    start *late = test_allocate(1, sizeof *late);
    *late = (start){routine, data};
    return __real_pthread_create(thread, settings, start_late, late);
}
// NOLINTEND(bugprone-reserved-identifier)

/* Where it has no workers yet. */
static void in_a_child(void (*test)(void))
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(120);
        test();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0);
}

static void check_loops(int threads, int items)
{
    int64_t sum = 0;
    int64_t most = 0;
    PARALLEL_FOR(threads, schedule(dynamic, 7) reduction(+ : sum) reduction(max : most))
    for (int item = -3; item < 2 * items - 3; item += 2) {
        sum += item + 4;
        most = larger(most, item + 4);
    }
    CHECK(sum == (int64_t)items * items && most == larger(2 * items - 1, 0));

    int next = 0;
    PARALLEL_FOR(threads, ordered schedule(static, 1))
    for (int item = 0; item < items; item++) {
#pragma omp ordered
        CHECK(next++ == item);
    }
    CHECK(next == items);
}

static void check_thread_numbers(int threads, int items)
{
    int visits[ITEMS] = {0};
    int busy[THREADS] = {0};
    PARALLEL_FOR(threads, schedule(dynamic, items / 9 + 1))
    for (int item = 0; item < items; item++) {
        CHECK(omp_get_thread_num() < threads && busy[omp_get_thread_num()]++ == 0);
        visits[item]++;
        busy[omp_get_thread_num()]--;
    }
    for (int item = 0; item < items; item++)
        CHECK(visits[item] == 1);
}

static void constructs_do_all_their_work_once(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        int items = round % 4 ? round % 11 : ITEMS;
        check_loops(1 + round % THREADS, items);
        check_thread_numbers(1 + round % THREADS, items);
    }
}

static void count_visit(void *data, int part)
{
    atomic_fetch_add((atomic_int *)data + part, 1);
}

static void more_parts_than_a_word_has_bits(void)
{
    atomic_int visits[130] = {0};
    CHECK(pool_reserve(130) == 130);
    for (int parts = 1; parts <= 130; parts++)
        pool_run(count_visit, visits, parts);
    for (int part = 0; part < 130; part++)
        CHECK(visits[part] == 130 - part);
}

static void check_methods(void)
{
    sparsum_context *contexts[] = {test_context(1), test_context(THREADS)};
    sample_table cells = sample_make((sample_shape){.rows = 3000, .columns = 60, .row_entries = 9}, 2);
    int64_t concepts[2];
    uint32_t models[2];
    for (int at = 0; at < 2; at++) {
        sparsum_table *table = sample_to_table(contexts[at], &cells);
        CHECK_OK(sparsum_count_concepts(contexts[at], table, NULL, &concepts[at], &last_error));
        DEFAULT_OPTIONS(factor);
        options.iterations = 2;
        sparsum_model *model;
        CHECK_OK(sparsum_factor(contexts[at], table, &options, &model, &last_error));
        const char *path = test_file("", 0);
        CHECK_OK(sparsum_model_save(contexts[at], model, path, &last_error));
        models[at] = test_checksum(path);
        sparsum_model_free(model);
        sparsum_table_free(table);
        sparsum_context_free(contexts[at]);
    }
    CHECK(concepts[0] == concepts[1] && concepts[0] > 3000 && models[0] == models[1]);
    sample_free(&cells);
}

static void a_forked_child_has_threads_of_its_own(void)
{
    int before = threads_left;
    check_methods();
    CHECK(before - threads_left == THREADS - 1);
}

static void no_thread_can_start(void)
{
    threads_left = 0;
    check_methods();
}

static void only_some_threads_can_start(void)
{
    threads_left = 2;
    constructs_do_all_their_work_once();
    check_methods();
}

static void nothing_waits_for_a_thread_without_a_core(void)
{
    CHECK(sem_init(&released, 0, 0) == 0);
    holding_back = true;
    check_loops(THREADS, ITEMS);
    check_methods();
    for (int thread = 1; thread < THREADS; thread++)
        sem_post(&released);
    constructs_do_all_their_work_once();
}

int main(void)
{
#ifdef __clang__
    return 77; /* it has its own OpenMP runtime */
#endif
    test_file("", 0); /* the children use it, and this process removes it */
    RUN(constructs_do_all_their_work_once);
    void (*const tests[])(void) = {a_forked_child_has_threads_of_its_own, no_thread_can_start,
                                   only_some_threads_can_start, nothing_waits_for_a_thread_without_a_core,
                                   more_parts_than_a_word_has_bits};
    for (int at = 0; at < COUNT_OF(tests); at++)
        in_a_child(tests[at]);
    return 0;
}
