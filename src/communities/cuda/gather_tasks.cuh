/* What is done with a vertex's edges, once a group of threads has added them up by the group at their far
 * end. A task's `add` takes one of `parts` shares of the edges, and `serve` does all the work. */
#pragma once

#include "communities/cuda/thread_group.cuh"

enum { TINY_THREADS = 8, LARGE_EDGES = 4096, VAST_EDGES = 12288, MANY_EDGES = 1 << 30 };

static __device__ int size_of(int64_t edges)
{
    const int A_THREAD = SLOTS_A_THREAD / 2;
    return (edges > TINY_THREADS * A_THREAD) + (edges > WARP * A_THREAD) +
           (edges > PLAIN_THREADS * A_THREAD) + (edges > LARGE_EDGES) + (edges > VAST_EDGES) +
           (edges > HUB_EDGES);
}

/* Moving: each listed vertex's choice goes to `numbers`. */
struct mover {
    enum { GIANT_STEPS = 3 };

    static __device__ int32_t groups(const graph_work &work)
    {
        return work.level.vertices;
    }

    static __device__ int32_t edges(const graph_work &work, int32_t vertex)
    {
        span row = work.level.rows[vertex];
        return (int32_t)(row.end - row.begin);
    }

    static __device__ int bin(const graph_work &work, int32_t vertex)
    {
        return work.active[vertex] && is_own(&work.level, vertex)
                   ? batch_of(&work, vertex) * SIZES + size_of(edges(work, vertex))
                   : -1;
    }

    static __device__ bool may_move(const graph_work &work, int32_t vertex)
    {
        return !work.within || work.active[vertex];
    }

    /* Returns the weight of those edges to its own group. */
    template <int THREADS, typename Sum>
    static __device__ Sum add(const graph_work &work, int32_t vertex, const tallies<Sum> &table, int part,
                              int parts)
    {
        using own = thread_group<THREADS>;
        span row = work.level.rows[vertex];
        return own::sum(table.add_edges(
            work.level, part * THREADS + own::lane(), (int32_t)(row.end - row.begin), parts * THREADS,
            [&](int32_t at) { return row.begin + at; }, work.groups, work.groups[vertex], work.within,
            work.within ? work.within[vertex] : 0));
    }

    static __device__ choice stay(const graph_work &work, int32_t vertex, int64_t at_home)
    {
        return choice_start(&work, vertex, mass_at(work.level.masses, work.sides, vertex),
                            work.groups[vertex], at_home);
    }

    template <int THREADS> static __device__ choice best_of_all(choice best)
    {
        return thread_group<THREADS>::reduce(best,
                                             [](choice a, choice b) { return choice_beats(a, b) ? a : b; });
    }

    template <int THREADS, typename Sum>
    static __device__ choice choose(const graph_work &work, int32_t vertex, const tallies<Sum> &table,
                                    choice best)
    {
        mass weight = mass_at(work.level.masses, work.sides, vertex);
        int32_t batch = batch_of(&work, vertex);
        table.template drain<THREADS>([&](int32_t group, Sum sum) {
            choice_offer(&work, vertex, batch, weight, group, (int64_t)sum, &best);
        });
        return best_of_all<THREADS>(best);
    }

    template <int THREADS, typename Sum>
    static __device__ void serve(const graph_work &work, counters *, int32_t place, int32_t vertex,
                                 const tallies<Sum> &table)
    {
        using own = thread_group<THREADS>;
        choice best = {0, 0, work.groups[vertex]};
        if (may_move(work, vertex)) {
            Sum at_home = add<THREADS>(work, vertex, table, 0, 1);
            own::wait();
            choice start = stay(work, vertex, (int64_t)at_home);
            best = choose<THREADS>(work, vertex, table, start);
            if (own::lane() == 0)
                choice_claim(&work, batch_of(&work, vertex), vertex, best, start.gain);
        }
        if (own::lane() == 0)
            work.numbers[place] = best.group;
    }
};

/* Contracting: `totals` has the edges of each coarse vertex's members. */
struct contractor {
    enum { GIANT_STEPS = 4 };

    static __device__ int32_t groups(const graph_work &work)
    {
        return work.coarse.vertices;
    }

    static __device__ int32_t edges(const graph_work &work, int32_t parent)
    {
        return (int32_t)smaller(work.totals[parent], MANY_EDGES);
    }

    static __device__ int bin(const graph_work &work, int32_t parent)
    {
        return size_of(edges(work, parent));
    }

    template <int THREADS, typename Sum>
    static __device__ void add(const graph_work &work, int32_t parent, const tallies<Sum> &table, int part,
                               int parts)
    {
        int32_t begin = work.starts[parent];
        int32_t end = work.starts[parent + 1];
        int32_t turn = parts > 1 ? (int32_t)smaller(divide_up(end - begin, parts), THREADS) : THREADS;
        if (parts > 1 && edges(work, parent) == MANY_EDGES) /* a turn's edges are counted in 32 bits */
            turn = max(min(MANY_EDGES / 2 / work.level.vertices, turn), 1);
        for (int64_t first = begin + (int64_t)part * turn; first < end; first += parts * turn)
            add_members<THREADS>(work, parent, (int32_t)first, min(end - (int32_t)first, turn), table);
    }

    /* Takes the places for the table's edges from `used`, and returns them. */
    template <int THREADS, typename Sum>
    static __device__ span write_edges(const graph_work &work, const tallies<Sum> &table, int64_t *used)
    {
        span taken;
        int64_t at = thread_group<THREADS>::take_places(used, table.template count<THREADS>(), &taken);
        table.template drain<THREADS>([&](int32_t group, Sum sum) {
            if (taken.end <= work.coarse.entries)
                edge_set(work.coarse.edges, tallies<Sum>::SLOT_WORDS, at++, group, (int64_t)sum);
        });
        return taken;
    }

    template <int THREADS, typename Sum>
    static __device__ void serve(const graph_work &work, counters *found, int32_t, int32_t parent,
                                 const tallies<Sum> &table)
    {
        add<THREADS>(work, parent, table, 0, 1);
        span row = write_edges<THREADS>(work, table, &found->used);
        if (thread_group<THREADS>::lane() == 0)
            work.coarse.rows[parent] = row;
    }

    /* Members' rows differ in length by orders of magnitude, so their edges go to all threads in turn.
     */
    template <int THREADS, typename Sum>
    static __device__ void add_members(const graph_work &work, int32_t parent, int32_t first, int32_t members,
                                       const tallies<Sum> &table)
    {
        using own = thread_group<THREADS>;
        const int BLOCK = THREADS > PLAIN_THREADS ? THREADS : PLAIN_THREADS;
        int32_t *throughs = block_scratch<int32_t, BLOCK>() + (threadIdx.x - own::lane());
        int64_t *shifts = block_scratch<int64_t, BLOCK>() + (threadIdx.x - own::lane());
        span row = own::lane() < members ? work.level.rows[work.members[first + own::lane()]] : span{0, 0};
        int32_t through = own::sum_through((int32_t)(row.end - row.begin));
        throughs[own::lane()] = through;
        shifts[own::lane()] = row.end - through;
        own::wait();
        int32_t member = 0;
        auto edge_at = [&](int32_t at) {
            if (throughs[member] <= at)
                member = lower_bound(throughs, member + 1, members - 1, at + 1);
            return shifts[member] + at;
        };
        table.add_edges(work.level, own::lane(), throughs[members - 1], THREADS, edge_at, work.level.parents,
                        parent, nullptr, 0);
        own::wait();
    }
};

template <typename Task> static __device__ uint32_t slots_for(const graph_work &work, int32_t vertex)
{
    return 2 * (uint32_t)min(Task::edges(work, vertex), Task::groups(work));
}
