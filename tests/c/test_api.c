/* The promises of the public header: options that grow, checked arguments, cancelling, limits and fork. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "samples.h"

static sparsum_context *context;
static sample_table cells;
static sparsum_table *table;

static sparsum_factor_options quick_options(void)
{
    sparsum_factor_options options;
    sparsum_factor_options_init(&options, sizeof options);
    options.rank = 5;
    options.iterations = 2;
    return options;
}

static void options_of_an_older_caller(void)
{
    sparsum_factor_options options;
    memset(&options, 0x55, sizeof options); /* what lies past its struct */
    sparsum_factor_options_init(&options, offsetof(sparsum_factor_options, lambda));
    CHECK(((unsigned char *)&options)[offsetof(sparsum_factor_options, lambda)] == 0x55);
    options.rank = 2;
    options.iterations = 1;
    sparsum_model *model;
    CHECK_OK(sparsum_factor(context, table, &options, &model, &last_error));
    CHECK(strcmp(sparsum_model_property(model, "rank"), "2") == 0);
    CHECK(strcmp(sparsum_model_property(model, "bias"), "yes") == 0);
    sparsum_model_free(model);
}

static void options_of_a_newer_caller(void)
{
    struct {
        sparsum_factor_options known;
        int64_t later;
    } options = {.later = 7};
    sparsum_factor_options_init(&options.known, sizeof options);
    options.known.iterations = options.known.rank = 1;
    sparsum_model *model;
    CHECK_OK(sparsum_factor(context, table, &options.known, &model, &last_error));
    sparsum_model_free(model);
    options.later = 1;
    CHECK_FAILS(sparsum_factor(context, table, &options.known, &model, &last_error), SPARSUM_BAD_ARGUMENT,
                "later");
    CHECK(!model);
}

static void bad_arguments(void)
{
    sparsum_model *model;
    sparsum_factor_options options = {0};
    CHECK_FAILS(sparsum_factor(context, table, &options, &model, &last_error), SPARSUM_BAD_ARGUMENT, "_init");
    CHECK_FAILS(sparsum_factor(context, NULL, NULL, &model, &last_error), SPARSUM_BAD_ARGUMENT, "NULL");
    options = quick_options();
    options.rank = SPARSUM_MAX_RANK + 1;
    CHECK_FAILS(sparsum_factor(context, table, &options, &model, &last_error), SPARSUM_BAD_ARGUMENT, "1,024");
    options = quick_options();
    options.lambda = NAN;
    CHECK(sparsum_factor(context, table, &options, &model, NULL) == SPARSUM_BAD_ARGUMENT);
    sparsum_model_free(NULL);
    sparsum_table_free(NULL);
    sparsum_result_free(NULL);
    sparsum_context_free(NULL);
}

static void a_header_gives_roles(void)
{
    enum { FIELDS = 6 };
    sparsum_text names[FIELDS] = {{"id", 2},    {"film", 4},   {"User ID", 7},
                                  {"price", 5}, {"rating", 6}, {"rating", 6}};
    const sparsum_role wanted[FIELDS] = {SPARSUM_ROLE_NONE,  SPARSUM_ROLE_COLUMN_IDS, SPARSUM_ROLE_ROW_IDS,
                                         SPARSUM_ROLE_SPARE, SPARSUM_ROLE_VALUES,     SPARSUM_ROLE_VALUES};
    sparsum_role roles[FIELDS];
    sparsum_clue clues[FIELDS];
    sparsum_header header;
    sparsum_header_init(&header, sizeof header);
    header.names = names;
    header.count = FIELDS;
    header.unique_first = true;
    CHECK_OK(sparsum_header_roles(&header, roles, clues, &last_error));
    CHECK(header.two_kinds_of_id && !header.rows_may_be_keys);
    CHECK(memcmp(roles, wanted, sizeof roles) == 0);
    CHECK(clues[1] == SPARSUM_CLUE_LESS_USUAL_NAME && clues[2] == SPARSUM_CLUE_USUAL_NAME);
    CHECK(clues[3] == SPARSUM_CLUE_NONE);
    names[3].data = NULL;
    CHECK_FAILS(sparsum_header_roles(&header, roles, clues, &last_error), SPARSUM_BAD_ARGUMENT, "names");
}

static void foreign_arrays_are_checked(void)
{
    int32_t rows[] = {0, 1};
    int32_t columns[] = {1, 0};
    float values[] = {1, NAN};
    sparsum_text names[] = {{"tea", 3}, {"tea", 3}};
    sparsum_entries entries;
    sparsum_entries_init(&entries, sizeof entries);
    entries.rows = entries.columns = 2;
    entries.count = 2;
    entries.row_numbers = rows;
    entries.column_numbers = columns;
    entries.values = values;
    sparsum_table *made;
    CHECK_FAILS(sparsum_table_from_entries(context, &entries, &made, &last_error), SPARSUM_BAD_DATA,
                "entry 1 holds NaN");
    values[1] = 2;
    rows[0] = 2;
    CHECK_FAILS(sparsum_table_from_entries(context, &entries, &made, &last_error), SPARSUM_BAD_DATA,
                "outside 2 x 2");
    rows[0] = 0;
    entries.column_ids = names;
    CHECK_FAILS(sparsum_table_from_entries(context, &entries, &made, &last_error), SPARSUM_BAD_DATA, "twice");
    names[1] = (sparsum_text){"jam", 3};
    CHECK_OK(sparsum_table_from_entries(context, &entries, &made, &last_error));
    CHECK(sparsum_ids_find(sparsum_table_ids(made, SPARSUM_COLUMNS), names[1]) == 1);
    CHECK(sparsum_ids_find(sparsum_table_ids(made, SPARSUM_ROWS), (sparsum_text){"1", 1}) == 1);
    CHECK(sparsum_ids_find(sparsum_table_ids(made, SPARSUM_ROWS), (sparsum_text){"01", 2}) == -1);
    sparsum_table_free(made);
}

static int cancel_when_spent(void *calls_left, const sparsum_progress *progress)
{
    CHECK(progress->fraction <= 1 && strlen(progress->stage) > 0);
    return --*(int *)calls_left == 0;
}

/* Under the sanitizers this also shows that no way out leaks. */
static void cancel_at_every_point(sparsum_factor_solver solver)
{
    int calls_left;
    sparsum_context_options running = test_options();
    running.on_progress = cancel_when_spent;
    running.progress_data = &calls_left;
    sparsum_context *watched = test_context_with(running);
    sparsum_factor_options options = quick_options();
    options.solver = solver;
    sparsum_model *model;
    int point = 0;
    do
        calls_left = ++point;
    while (sparsum_factor(watched, table, &options, &model, &last_error) == SPARSUM_CANCELLED && !model);
    CHECK(model && point > (solver == SPARSUM_FACTOR_CCD ? options.rank : 2) * options.iterations);
    sparsum_model_free(model);

    calls_left = -1;
    sparsum_context_cancel(watched);
    CHECK_FAILS(sparsum_factor(watched, table, &options, &model, &last_error), SPARSUM_CANCELLED,
                "cancelled");
    CHECK_OK(sparsum_factor(watched, table, &options, &model, &last_error));
    sparsum_model_free(model);
    sparsum_context_free(watched);
}

static void cancelling_at_every_point(void)
{
    cancel_at_every_point(SPARSUM_FACTOR_CCD);
    cancel_at_every_point(SPARSUM_FACTOR_ALS);
}

static void keep_or_refuse_limits(sparsum_factor_solver solver)
{
    sparsum_factor_options options = quick_options();
    options.solver = solver;
    int fits = 0;
    int refusals = 0;
    for (uint64_t limit = 1 << 18; limit <= 1 << 27; limit *= 2) {
        sparsum_context_options running = test_options();
        running.memory_limit = limit;
        sparsum_context *limited = test_context_with(running);
        sparsum_model *model;
        sparsum_status status = sparsum_factor(limited, table, &options, &model, &last_error);
        if (status != SPARSUM_OK)
            CHECK_FAILS(status, SPARSUM_NO_MEMORY, "--memory-limit");
        CHECK(sparsum_context_usage(limited)->peak_device_bytes <= limit);
        fits += status == SPARSUM_OK;
        refusals += status != SPARSUM_OK;
        sparsum_model_free(model);
        sparsum_context_free(limited);
    }
    CHECK(fits >= 3 && refusals >= 3);
}

static void memory_limit_is_kept_or_refused(void)
{
    keep_or_refuse_limits(SPARSUM_FACTOR_CCD);
    keep_or_refuse_limits(SPARSUM_FACTOR_ALS);
}

typedef struct served {
    const sparsum_model *model;
    double score_sum;
} served;

static void *serve(void *data)
{
    served *job = data;
    sparsum_context_options running = test_options();
    sparsum_context *own;
    sparsum_result *result;
    CHECK(sparsum_context_new(&running, &own, NULL) == SPARSUM_OK);
    CHECK(sparsum_recommend(own, job->model, NULL, &result, NULL) == SPARSUM_OK);
    for (int64_t rows; sparsum_result_next(result, &rows, NULL) == SPARSUM_OK && rows > 0;)
        for (int64_t row = 0; row < rows; row++)
            job->score_sum += ((const float *)sparsum_result_column(result, 3)->values)[row];
    sparsum_result_free(result);
    sparsum_context_free(own);
    return NULL;
}

static void threads_share_a_model(void)
{
    sparsum_factor_options options = quick_options();
    sparsum_model *model;
    CHECK_OK(sparsum_factor(context, table, &options, &model, &last_error));
    served jobs[3] = {{model, 0}, {model, 0}, {model, 0}};
    pthread_t threads[3];
    for (int index = 0; index < 3; index++)
        CHECK(pthread_create(&threads[index], NULL, serve, &jobs[index]) == 0);
    for (int index = 0; index < 3; index++)
        CHECK(pthread_join(threads[index], NULL) == 0 && jobs[index].score_sum > 0 &&
              jobs[index].score_sum == jobs[0].score_sum);
    sparsum_model_free(model);
}

/* The parent has used OpenMP, and CUDA if that is the device. Neither survives a fork. */
static void works_in_a_forked_child(void)
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(60);
        sparsum_factor_options options = quick_options();
        sparsum_model *model;
        if (strcmp(test_options().device, "cpu") != 0) {
            CHECK_FAILS(sparsum_factor(context, table, &options, &model, &last_error), SPARSUM_DEVICE_FAILED,
                        "forked");
            CHECK_OK(sparsum_context_new(NULL, &context, &last_error));
        }
        CHECK_OK(sparsum_factor(context, table, &options, &model, &last_error));
        _exit(strcmp(sparsum_context_usage(context)->device, "cpu") != 0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0);
}

int main(void)
{
    context = test_context(3);
    cells = sample_make((sample_shape){.rows = 3000, .columns = 500, .row_entries = 50}, 2);
    table = sample_to_table(context, &cells);
    RUN(options_of_an_older_caller);
    RUN(options_of_a_newer_caller);
    RUN(bad_arguments);
    RUN(a_header_gives_roles);
    RUN(foreign_arrays_are_checked);
    RUN(cancelling_at_every_point);
    RUN(memory_limit_is_kept_or_refused);
    RUN(threads_share_a_model);
    RUN(works_in_a_forked_child);
    sparsum_table_free(table);
    sample_free(&cells);
    sparsum_context_free(context);
    return 0;
}
