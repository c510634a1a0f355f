/* Vertices with so many edges that one block would keep the whole card waiting. GIANT_PARTS blocks share each
 * one's edges, and then the slots of its table in global memory; a launch ends each such step. */
#pragma once

#include "communities/cuda/gather_tasks.cuh"

enum { GIANT_THREADS = 512 };

typedef struct giant_wave {
    const int32_t *listed;
    int32_t first; /* in that list */
    int32_t *tables;
    int64_t room; /* for each table, in slots */
    giant_sums *sums;
    counters *found;
} giant_wave;

/* A block's share of a giant. */
template <typename Sum> struct giant_part {
    int32_t place, vertex;
    int part;
    giant_sums *sums;
    tallies<Sum> table;
};

template <typename Sum>
static __device__ void take_step(mover, int step, const graph_work &work, counters *,
                                 const giant_part<Sum> &own)
{
    if (!mover::may_move(work, own.vertex)) {
        if (step == 0 && own.part == 0 && threadIdx.x == 0)
            work.numbers[own.place] = work.groups[own.vertex];
    } else if (step == 0) {
        Sum at_home = mover::add<GIANT_THREADS>(work, own.vertex, own.table, own.part, GIANT_PARTS);
        if (threadIdx.x == 0)
            atomic_add_64(&own.sums->total, (int64_t)at_home);
    } else if (step == 1) {
        choice best = mover::choose<GIANT_THREADS>(work, own.vertex, own.table.share(own.part, GIANT_PARTS),
                                                   mover::stay(work, own.vertex, own.sums->total));
        if (threadIdx.x == 0)
            own.sums->choices[own.part] = best;
    } else if (own.part == 0 && threadIdx.x < WARP) {
        choice best = mover::best_of_all<WARP>(own.sums->choices[threadIdx.x]);
        if (threadIdx.x > 0)
            return;
        choice_claim(&work, batch_of(&work, own.vertex), own.vertex, best,
                     mover::stay(work, own.vertex, own.sums->total).gain);
        work.numbers[own.place] = best.group;
    }
}

template <typename Sum>
static __device__ void take_step(contractor, int step, const graph_work &work, counters *found,
                                 const giant_part<Sum> &own)
{
    tallies<Sum> share = own.table.share(own.part, GIANT_PARTS);
    if (step == 0) {
        contractor::add<GIANT_THREADS>(work, own.vertex, own.table, own.part, GIANT_PARTS);
    } else if (step == 1) {
        add_over_block(&own.sums->total, share.template count<GIANT_THREADS>());
    } else if (step == 3) {
        contractor::write_edges<GIANT_THREADS>(work, share, &own.sums->next);
    } else if (own.part == 0 && threadIdx.x == 0) {
        own.sums->next = atomic_add_64(&found->used, own.sums->total);
        work.coarse.rows[own.vertex] = {own.sums->next, own.sums->next + own.sums->total};
    }
}

template <typename Task, typename Sum>
static __global__ __launch_bounds__(GIANT_THREADS) void step_giants(graph_work work, giant_wave wave,
                                                                    int step)
{
    int32_t giant = blockIdx.x / GIANT_PARTS;
    int32_t vertex = wave.listed[wave.first + giant];
    uint32_t slots = slots_for<Task>(work, vertex);
    tallies<Sum> table(wave.tables + giant * wave.room * tallies<Sum>::SLOT_WORDS, slots, slots);
    take_step(Task(), step, work, wave.found,
              giant_part<Sum>{wave.first + giant, vertex, (int)(blockIdx.x % GIANT_PARTS), wave.sums + giant,
                              table});
}

/* Those from `first` to `end` of the list, as many at a time as there are tables of `room` slots. */
template <typename Task, typename Sum>
static void serve_giants(graph_device *device, const graph_work *work, int32_t first, int32_t end,
                         int64_t room)
{
    const gpu_state *state = (const gpu_state *)device->state;
    giant_wave wave = {state->listed, first, state->tables, room, state->giants, state->found};
    while (wave.first < end) {
        int64_t tables = larger(state->table_words / (room * tallies<Sum>::SLOT_WORDS), 1);
        int64_t count = smaller(smaller(tables, MOST_GIANTS), end - wave.first);
        gpu_clear(device->context, wave.sums, count * sizeof *wave.sums);
        for (int step = 0; step < Task::GIANT_STEPS; step++)
            launch(device->context, {count * GIANT_PARTS, GIANT_THREADS, 0}, step_giants<Task, Sum>, *work,
                   wave, step);
        wave.first += (int32_t)count;
    }
}
