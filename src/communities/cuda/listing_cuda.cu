#include "runtime/launch.cuh"

extern "C" {
#include "communities/listing.h"
#include "table/block.h"
}

static __global__ void list_edges(edge_listing job)
{
    if (thread_number() < job.view.entries)
        list_edge(&job, csr_row_of(&job.view, thread_number()), thread_number());
}

static void fetch(sparsum_context *context, device_cache *cache, void *to, const void *from, int64_t count)
{
    if (to && gpu_download(context, to, from, 4 * count) == SPARSUM_OK)
        device_cache_add(context, cache, to, 4 * count, from);
}

void list_edges_cuda(sparsum_context *context, const edge_listing *job, device_cache *cache)
{
    arena memory = arena_in(context, ON_GPU);
    edge_listing own = *job;
    int64_t count = job->view.entries;
    own.view = csr_mirror(&memory, &job->view);
    own.places = job->places ? mirror(&memory, job->places, job->view.rows) : nullptr;
    own.from = take<int32_t>(&memory, count);
    own.to = job->places ? take<int32_t>(&memory, count) : nullptr;
    own.weights = take<float>(&memory, count);
    launch(context, thread_each(count), list_edges, own);
    fetch(context, cache, job->from, own.from, count);
    fetch(context, cache, job->to, own.to, count);
    fetch(context, cache, job->weights, own.weights, count);
    arena_release(&memory);
}
