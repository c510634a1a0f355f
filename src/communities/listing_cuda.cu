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

void list_edges_cuda(sparsum_context *context, const edge_listing *job)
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
    gpu_download(context, job->from, own.from, count * sizeof *own.from);
    gpu_download(context, job->to, own.to, job->places ? count * sizeof *own.to : 0);
    gpu_download(context, job->weights, own.weights, count * sizeof *own.weights);
    arena_release(&memory);
}
