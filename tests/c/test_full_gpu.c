/* A GPU that other programs have filled, or nearly. */
#include <stdio.h>

#include "base/portable.h"
#include "check.h"
#include "faults.h"
#include "runtime/context.h"
#include "samples.h"

typedef sparsum_status method(sparsum_context *context, sparsum_table *table, int variant);

enum { CENTERED = 1, OF_COLUMNS = 2, KEPT = 4 }; /* the variants of a search */

static uint32_t listed; /* the checksum of the last search that succeeded */

static sparsum_status neighbors(sparsum_context *context, sparsum_table *table, int variant)
{
    DEFAULT_OPTIONS(neighbors);
    options.of = variant & OF_COLUMNS ? SPARSUM_COLUMNS : SPARSUM_ROWS;
    options.center = variant & CENTERED;
    if (variant & KEPT)
        CHECK_OK(sparsum_table_keep_on_device(table, &last_error));
    sparsum_result *result = NULL;
    sparsum_status status = sparsum_neighbors(context, table, &options, &result, &last_error);
    if (status == SPARSUM_OK) {
        const char *path = test_file("", 0);
        CHECK_OK(sparsum_result_write(result, path, NULL, &last_error));
        listed = test_checksum(path);
    }
    sparsum_result_free(result);
    return status;
}

static sparsum_status factor(sparsum_context *context, sparsum_table *table, int solver)
{
    DEFAULT_OPTIONS(factor);
    options.solver = solver;
    options.iterations = 2;
    sparsum_model *model = NULL;
    sparsum_status status = sparsum_factor(context, table, &options, &model, &last_error);
    sparsum_model_free(model);
    return status;
}

/* It ends after a few iterations, but is planned for many. */
static sparsum_status nmf(sparsum_context *context, sparsum_table *table, int rank)
{
    DEFAULT_OPTIONS(nmf);
    options.rank = rank;
    options.restarts = 3;
    options.tolerance = 0.5;
    sparsum_model *model = NULL;
    sparsum_status status = sparsum_nmf(context, table, &options, &model, &last_error);
    sparsum_model_free(model);
    return status;
}

/* Whether it ran. If not, it must have been refused by an estimate, and not by an allocation. */
static bool runs_in(int64_t room, const sample_table *sample, method *run, int variant)
{
    sparsum_context *context = test_context(2);
    sparsum_table *table = sample_to_table(context, sample);
    faults_leave_on_gpu(room);
    sparsum_status status = run(context, table, variant);
    faults_leave_on_gpu(INT64_MAX);
    if (status != SPARSUM_OK && !strstr(last_error.message, "available on the GPU"))
        check_failed(__FILE__, __LINE__, "variant %d in %lld bytes: %s", variant, (long long)room,
                     last_error.message);
    sparsum_table_free(table);
    sparsum_context_free(context);
    return status == SPARSUM_OK;
}

static void squeeze(const sample_table *sample, method *run, int variant, int64_t enough)
{
    int64_t room = 128 << 20;
    CHECK(runs_in(INT64_MAX, sample, run, variant));
    uint32_t expected = listed;
    for (; runs_in(room, sample, run, variant); room -= room / 8)
        CHECK(listed == expected || (run == neighbors && variant & CENTERED));
    CHECK(room < enough);
}

/* One cell in twenty is filled, so a search with room for it makes a dense copy. */
static void a_job_that_begins_has_room_to_end(void)
{
    sample_table sample = sample_make((sample_shape){.rows = 10000, .columns = 1000, .row_entries = 50}, 1);
    const int searches[] = {0, CENTERED, OF_COLUMNS, KEPT};
    for (int at = 0; at < COUNT_OF(searches); at++)
        squeeze(&sample, neighbors, searches[at], 8 << 20);
    squeeze(&sample, factor, SPARSUM_FACTOR_ALS, 40 << 20);
    squeeze(&sample, factor, SPARSUM_FACTOR_CCD, 80 << 20);
    squeeze(&sample, nmf, 16, 16 << 20);
    sample_free(&sample);
}

static void auto_takes_the_cpu(void)
{
    enum { RANK_FOR_A_GPU = 1024 };
    sample_table sample = sample_make((sample_shape){.rows = 16, .columns = 16, .row_entries = 6}, 1);
    CHECK(!runs_in(0, &sample, nmf, RANK_FOR_A_GPU));
    sparsum_context_options options = test_options();
    options.device = "auto";
    sparsum_context *context = test_context_with(options);
    sparsum_table *table = sample_to_table(context, &sample);
    faults_leave_on_gpu(0);
    CHECK_OK(nmf(context, table, RANK_FOR_A_GPU));
    CHECK(context->space == ON_HOST && strstr(context->device_reason, "available on the GPU"));
    sparsum_table_free(table);
    sparsum_context_free(context);
    sample_free(&sample);
}

int main(void)
{
    RUN(auto_takes_the_cpu);
    RUN(a_job_that_begins_has_room_to_end);
    return 0;
}
