#include "exhaust.h"

#include "faults.h"
#include "runtime/context.h"

const char *only_scenario;
int64_t allocation_step = 1;
int64_t gpu_refusals, pinning_refusals;
char output[] = "/tmp/sparsum-output-XXXXXX";

static void release(attempt *run)
{
    sparsum_result_free(run->result);
    sparsum_groups_free(run->groups);
    sparsum_model_free(run->model);
    sparsum_table_free(run->parts[0]);
    sparsum_table_free(run->parts[1]);
    sparsum_table_free(run->table);
}

/* A model is saved with no allocation failing; a scenario of its own does that with them. */
static sparsum_status try_once(attempt *run, scenario *steps, bool *faulted)
{
    last_error = (sparsum_error){0};
    sparsum_status status = steps(run);
    if (status == SPARSUM_OK && run->result)
        status = sparsum_result_write(run->result, output, NULL, &last_error);
    *faulted = faults_disarm();
    if (status == SPARSUM_OK && !run->result && run->model)
        CHECK_OK(sparsum_model_save(run->context, run->model, output, &last_error));
    release(run);
    return status;
}

bool succeeds(sparsum_context *context, scenario *steps, int variant)
{
    return try_once(&(attempt){.context = context, .variant = variant}, steps, &(bool){false}) == SPARSUM_OK;
}

void fail_in_turn(sparsum_context *context, scenario *steps, int variant)
{
    bool faulted;
    CHECK_OK(try_once(&(attempt){.context = context, .variant = variant}, steps, &faulted));
    uint32_t expected = test_checksum(output);
    int64_t held = faults_held();
    int64_t refusals = 0;
    for (int64_t successes = 0; faulted || successes == 0; successes += allocation_step) {
        attempt run = {.context = context, .variant = variant};
        faults_arm(successes);
        sparsum_status status = try_once(&run, steps, &faulted);
        bool refused = faulted && status == SPARSUM_NO_MEMORY && last_error.status == status &&
                       (strstr(last_error.message, "memory") || strstr(last_error.message, "GPU is full"));
        bool leaked = faults_held() > held || context->held[ON_HOST] || context->held[ON_GPU];
        bool whole = (refused && run.saves) || test_checksum(output) == expected;
        if (leaked || !whole || !(refused || status == SPARSUM_OK))
            check_failed(__FILE__, __LINE__, "variant %d, allocation %lld: %sstatus %d, \"%s\"", variant,
                         (long long)successes, leaked ? "a leak, " : "", status, last_error.message);
        refusals += refused;
        gpu_refusals += refused && strstr(last_error.message, "GPU is full");
        pinning_refusals += refused && strstr(last_error.message, "pinning");
    }
    CHECK(refusals > 0);
}

void exhaust(sparsum_context *context, const char *name, scenario *steps, int variants)
{
    if (only_scenario && strcmp(only_scenario, name) != 0)
        return;
    check_begin(name);
    for (int variant = 0; variant < variants; variant++)
        fail_in_turn(context, steps, variant);
}
