#include "communities/footprint.h"

#include <math.h>

int64_t coarse_vertex_bytes(int64_t vertices, int32_t sides, bool potts)
{
    return vertices * (20 + 8LL * sides * (1 + potts)) + 8LL * MOST_LEVELS * ALIGNMENT;
}

/* A share can exceed the mean by a row, and empty rows count as entries when it is cut. */
static int64_t own_entries(int32_t ranks, const graph_source *source)
{
    return smaller(source->entries, source->entries / ranks + 3LL * source->vertices);
}

static footprint unlimited(int32_t ranks, const graph_source *source, const clustering_plan *plan)
{
    int64_t entries = own_entries(ranks, source);
    int64_t a_vertex = 45 + 8 * source->sides * (2 + plan->potts) + (ranks > 1 ? (int)sizeof(proposal) : 0);
    /* What the coarse levels of most graphs fit in. */
    int64_t coarse_edges = (plan->refine ? 7 : 3) * entries * coarse_words_for(source);
    return (footprint){.finest_vertices = source->vertices * a_vertex + 20LL * ALIGNMENT,
                       .finest_edges = 4 * entries * source->words,
                       .slab =
                           coarse_edges + coarse_vertex_bytes(source->vertices, source->sides, plan->potts)};
}

footprint footprint_of(const sparsum_context *context, const graph_source *source,
                       const clustering_plan *plan)
{
    footprint sizes = unlimited(context->ranks, source, plan);
    if (context->streaming) {
        /* Free memory is not all usable, and a limit is. */
        int64_t spare = (int64_t)(context->spare_bytes * (context->memory_limit ? 1 : 0.95));
        sizes.pins_finest = spare < sizes.finest_edges;
        spare -= sizes.pins_finest ? 0 : sizes.finest_edges;
        spare -= spare % ALIGNMENT; /* or it could add a unit that the plan rounded away */
        sizes.slab =
            smaller(sizes.slab, spare + coarse_vertex_bytes(source->vertices, source->sides, plan->potts));
    }
    sizes.slab -= sizes.slab % ALIGNMENT;
    return sizes;
}

static bool is_large(const sparsum_context *context, const graph_source *source)
{
    return source->entries / 2 >= context->block_entries;
}

bool builds_on_host(const sparsum_context *context, const graph_source *source)
{
    return context->ranks > 1 || context->streaming ||
           (context->space == ON_GPU && is_large(context, source));
}

void footprint_plan(sparsum_context *context, const graph_source *source, const clustering_plan *plan)
{
    int32_t words = coarse_words_for(source);
    graph_device device = graph_device_in(context, context->space);
    device.steps->start(&device, source->vertices, source->entries, words);
    footprint sizes = footprint_of(context, source, plan);
    double vertices = source->vertices;
    double labels = 8 * vertices;
    double built = (double)sizes.finest_edges + 32 * vertices;
    double exchanged =
        context->ranks > 1 ? 8.0 * words * (double)own_entries(context->ranks, source) + 56 * vertices : 0;
    bool on_gpu = context->space == ON_GPU;
    bool copies_list = on_gpu && !builds_on_host(context, source);
    double list = copies_list ? (double)source->edges.count * (source->edges.weights ? 12 : 8) : 0;
    plan_bytes(context, context->space, (double)sizes.finest_vertices + fmax((double)sizes.slab, list));
    plan_bytes(context, sizes.pins_finest ? ON_HOST : context->space, (double)sizes.finest_edges);
    plan_bytes(context, ON_HOST, labels + (on_gpu && !copies_list ? fmax(built, exchanged) : exchanged));
    if (context->streaming) /* the coarse levels that spill */
        plan_bytes(context, ON_HOST, (double)unlimited(context->ranks, source, plan).slab);
}
