#include "concepts/cbo/handover.h"

#include <string.h>

#include "base/memory.h"

/* One warp passes over a node's rows for each quad and each 32 addable columns, and can't be stopped. */
enum { MOST_NODE_STEPS = 1 << 16, MOST_ROWS = UINT16_MAX };
static const int64_t BATCH_BYTES = 32 << 20;

static void add_mask(table_batch *batch, const uint64_t *mask, const uint64_t *more, int32_t words)
{
    uint64_t *to = batch->masks + 2LL * batch->quads;
    for (int32_t word = 0; word < words + words % 2; word++)
        to[word] = word < words ? mask[word] | more[word] : 0;
    batch->quads += (words + 1) / 2;
}

static void add_table(walker *own, mask_table table, const node *made, const uint64_t *intent,
                      const uint64_t *addable)
{
    handover *link = own->job->handover;
    table_batch *batch = &link->batch;
    const legend *names = own->names.data;
    int64_t legend_words = (int64_t)sizeof *names / 4 + names->count + names->common;
    memory_reserve(&batch->tables, batch->count + 1, sizeof table, &own->error);
    memory_reserve(&batch->masks, batch->quads + (table.rows + 2LL) * table.quads, 16, &own->error);
    memory_reserve(&batch->weights, batch->rows + table.rows, sizeof(int32_t), &own->error);
    memory_reserve(&link->legend_starts, batch->count + 1, sizeof(int64_t), &own->error);
    memory_reserve(&link->legends, link->legend_words + legend_words, sizeof(int32_t), &own->error);
    if (own->error.status != SPARSUM_OK)
        return;
    table.first_quad = batch->quads;
    table.first_weight = batch->rows;
    add_mask(batch, intent, intent, made->words);
    add_mask(batch, intent, addable, made->words);
    int32_t most_added = 0;
    for (int64_t row = 0; row < made->rows; row++) {
        const uint64_t *mask = made->masks + row * made->words;
        int32_t added = 0;
        for (int32_t word = 0; word < made->words; word++)
            added += __builtin_popcountll(mask[word] & addable[word]);
        most_added = (int32_t)larger(most_added, added);
        add_mask(batch, mask, mask, made->words);
        batch->weights[batch->rows++] = made->weights[row];
    }
    memcpy(link->legends + link->legend_words, names, (size_t)legend_words * 4);
    link->legend_starts[batch->count] = link->legend_words;
    link->legend_words += legend_words;
    batch->tables[batch->count++] = table;

    /* Each level of the search adds a column that some row has, and all but the first lose a row. */
    int64_t depth = smaller(most_added, made->rows) + 2;
    batch->most_stack_words = larger(batch->most_stack_words, depth * frame_words(&table));
    batch->most_rows = (int32_t)larger(batch->most_rows, table.rows);
    batch->most_quads = (int32_t)larger(batch->most_quads, table.quads);
    batch->most_addable = (int32_t)larger(batch->most_addable, table.addable);
    uint64_t limit = own->job->context->memory_limit;
    if (16LL * batch->quads + 4 * (batch->rows + link->legend_words) + batch->count * (int64_t)sizeof table >=
        (limit ? smaller((int64_t)(limit / 4), BATCH_BYTES) : BATCH_BYTES))
        __atomic_store_n(&link->full, true, __ATOMIC_RELAXED);
}

bool handover_take(walker *own, const node *made, const uint64_t *intent, const uint64_t *addable,
                   int32_t support)
{
    const legend *names = own->names.data;
    mask_table table = {.rows = made->rows,
                        .quads = (made->words + 1) / 2,
                        .used_words = (names->count + 31) / 32,
                        .addable = count_bits(addable, made->words),
                        .support = support,
                        .min_size = own->job->min_size - names->common};
    if (table.rows > MOST_ROWS || table.rows * divide_up(table.addable, 32) * table.quads > MOST_NODE_STEPS)
        return false;
    pthread_mutex_lock(&own->job->handover->lock);
    add_table(own, table, made, intent, addable);
    pthread_mutex_unlock(&own->job->handover->lock);
    return true;
}

void handover_run(handover *link, walker *walkers, int count)
{
    const walk *job = walkers->job;
    const gpu_concepts *found = &link->found;
    if (IS_GPU(link->gpu.memory.space) && !link->searching)
        gpu_search_start(&link->gpu, &link->batch, job->min_support, job->listing);
    if (IS_GPU(link->gpu.memory.space) && context_ok(job->context))
        gpu_search_run(&link->gpu, &link->found);
    if (!context_ok(job->context))
        return;
    walkers->count += job->listing ? 0 : found->count;
    int parts = (int)smaller(count, context_threads(job->context, found->listed, 1 << 12));
    PARALLEL_FOR(parts)
    for (int64_t part = 0; part < parts; part++)
        for (int64_t at = found->listed * part / parts; at < found->listed * (part + 1) / parts; at++)
            walker_emit_mask(&walkers[part],
                             (const legend *)(link->legends + link->legend_starts[found->tables[at]]),
                             found->intents + 2 * at * link->batch.most_quads,
                             2 * link->batch.tables[found->tables[at]].quads, found->supports[at]);
    link->searching = !link->gpu.done;
    if (link->gpu.done) {
        link->batch = (table_batch){
            .tables = link->batch.tables, .masks = link->batch.masks, .weights = link->batch.weights};
        link->legend_words = 0;
        link->full = false;
    }
}

void handover_release(handover *link)
{
    arena_release(&link->gpu.memory);
    const void *arrays[] = {link->batch.tables,   link->batch.masks,  link->batch.weights,
                            link->legend_starts,  link->legends,      link->gpu.state,
                            link->found.supports, link->found.tables, link->found.intents};
    for (int index = 0; index < COUNT_OF(arrays); index++)
        memory_free(arrays[index]);
}
