/* What a device does for a search. Its steps are called in order. */
#pragma once

#include "neighbors/plan.h"
#include "neighbors/request.h"
#include "table/block.h"

enum { SEARCH_MOST_ENTRIES = INT32_MAX - 4096 }; /* kernels step a little past the end */

enum { USUAL_MOST_PARTS = 32 };

/* What a GPU takes for so many vectors and entries, beside what it takes for the dimensions. */
static inline double part_bytes(double vectors, double entries)
{
    return 88 * vectors + 30 * entries;
}

typedef struct search_task {
    int32_t count;
    int32_t first, end;       /* the slots to fill; `first` is a multiple of CLASS_STEP */
    const int32_t *positions; /* rising; or NULL for all */
    const int64_t *offsets;   /* count + 1: the room for each list in `keys` */
    uint64_t *keys;           /* come as zeros */
} search_task;

typedef struct search_engine {
    int lowest, highest; /* the values, in units, that it sums as integers */
    sparsum_status (*transpose)(arena *memory, const block *source, block *transposed);
    /* Fills `facts`, and `means` if the vectors are centred. The degrees and the survey are on the host. */
    sparsum_status (*measure)(search *job, const int32_t *degrees, vector_survey *survey);
    /* As plan_order. */
    sparsum_status (*order)(search *job, const int32_t *degrees);
    /* Completes the plan, builds `index` in `memory`, and releases `loaded` as soon as it can. */
    sparsum_status (*build)(search *job);
    sparsum_status (*run)(search *job, const search_task *task);
} search_engine;

struct search {
    sparsum_context *context;
    const search_engine *engine;
    int32_t k;
    double asked_share; /* of the vectors */
    bool all_at_once;
    bool needs_parts;
    int64_t pair_bytes; /* the room for two parts */
    int64_t pairs, pairs_done;
    double list_bytes;   /* of one run, on the host */
    double caller_bytes; /* that the caller will take there */
    int32_t *duplicates; /* NULL, or for each vector the one whose list it gets */
    search_plan plan;
    arena host, memory;
    arena loaded; /* holds the next two */
    block vectors;
    double *means;
    arena measured; /* holds the next, until the vectors are in order */
    vector_facts *facts;
    void *index;
};

static inline int32_t task_position(const search_task *task, int32_t slot)
{
    return task->positions ? task->positions[slot] : slot;
}

/* As context_progress. */
sparsum_status search_progress(const search *job, double fraction);

/* Sets the engine, the arenas and whether the search goes in parts. `degrees` are the dimensions'. */
sparsum_status search_choose_device(search *job, const search_request *request, const int32_t *degrees);

int64_t search_most_entries(const sparsum_context *context);

/* What is left of the device's budget. */
double search_spare_bytes(const search *job);

/* The least that one thread of the CPU engine takes. */
double search_worker_bytes(double longest_vector, double products);

extern const search_engine search_engine_cpu, search_engine_cuda;
