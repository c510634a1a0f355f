#include "communities/tallies_cpu.h"

void tallies_start_cpu(graph_device *device, int32_t vertices, int64_t entries, int32_t words)
{
    (void)entries;
    (void)words;
    cpu_state *state = arena_take(&device->memory, 1, sizeof *state);
    tallies *threads = arena_take(&device->memory, device->context->threads, sizeof *threads);
    int32_t *run_moves = arena_take(&device->memory, vertices / FEWEST_RUN_VERTICES + 1, sizeof(int32_t));
    if (context_ok(device->context)) {
        *state = (cpu_state){threads, run_moves};
        device->state = state;
    }
}

void tallies_stop_cpu(graph_device *device)
{
    const cpu_state *state = device->state;
    for (int thread = 0; state && thread < device->context->threads; thread++) {
        memory_free(state->threads[thread].slots);
        memory_free(state->threads[thread].used);
    }
}

void tallies_check(graph_device *device, int threads)
{
    const cpu_state *state = device->state;
    for (int thread = 0; thread < threads; thread++)
        if (state->threads[thread].failed)
            error_set(device->context->error, SPARSUM_NO_MEMORY, NULL, 0,
                      "out of memory; try fewer " OPT(threads));
}
