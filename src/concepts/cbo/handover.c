#include "concepts/cbo/handover.h"

#include <string.h>

#include "base/memory.h"

/* One warp passes over a node's rows for each quad and each 32 addable columns, and can't be stopped. */
enum { MOST_NODE_STEPS = 1 << 16, MOST_ROWS = UINT16_MAX };
static const int64_t BATCH_BYTES = 32 << 20;

/* Any array could take all of the batch's bytes. They never move, so that walkers can fill them side by side,
 * and only the pages that are filled take memory. */
void handover_open(handover *link, sparsum_context *context)
{
    uint64_t limit = context->memory_limit;
    link->room = limit ? smaller((int64_t)(limit / 4), BATCH_BYTES) : BATCH_BYTES;
    int64_t tables = link->room / (int64_t)sizeof(mask_table);
    link->batch.tables = memory_new(tables, sizeof(mask_table), context->error);
    link->legend_starts = memory_new(tables, sizeof(int64_t), context->error);
    link->batch.masks = memory_new(link->room, 1, context->error);
    link->batch.weights = memory_new(link->room, 1, context->error);
    link->legends = memory_new(link->room, 1, context->error);
}

/* Gives the table its places and returns its number, or -1 if the batch has no room for it. */
static int32_t claim(handover *link, mask_table *table, int64_t legend_words, int64_t stack_words)
{
    table_batch *batch = &link->batch;
    int32_t quads = (table->rows + 2) * table->quads;
    if (16LL * (batch->quads + quads) + 4 * (link->legend_words + legend_words + batch->rows + table->rows) +
            (batch->count + 1) * (int64_t)sizeof *table >
        link->room) {
        __atomic_store_n(&link->full, batch->count > 0, __ATOMIC_RELAXED);
        return -1;
    }
    table->first_quad = batch->quads;
    table->first_weight = batch->rows;
    link->legend_starts[batch->count] = link->legend_words;
    batch->quads += quads;
    batch->rows += table->rows;
    link->legend_words += legend_words;
    batch->most_stack_words = larger(batch->most_stack_words, stack_words);
    batch->most_rows = (int32_t)larger(batch->most_rows, table->rows);
    batch->most_quads = (int32_t)larger(batch->most_quads, table->quads);
    batch->most_addable = (int32_t)larger(batch->most_addable, table->addable);
    return batch->count++;
}

/* Each level of the search adds a column that some row has, and all but the first lose a row. */
static int64_t greatest_depth(const node *made, const uint64_t *addable)
{
    int32_t most_added = 0;
    for (int64_t row = 0; row < made->rows; row++) {
        int32_t added = 0;
        for (int32_t word = 0; word < made->words; word++)
            added += __builtin_popcountll(made->masks[row * made->words + word] & addable[word]);
        most_added = (int32_t)larger(most_added, added);
    }
    return smaller(most_added, made->rows) + 2;
}

/* Writes the union in whole quads, and returns its end. */
static uint64_t *put_mask(uint64_t *to, const uint64_t *mask, const uint64_t *more, int32_t words)
{
    for (int32_t word = 0; word < words + words % 2; word++)
        *to++ = word < words ? mask[word] | more[word] : 0;
    return to;
}

static void put_rows(const table_batch *batch, const mask_table *table, const node *made,
                     const uint64_t *intent, const uint64_t *addable)
{
    uint64_t *to = put_mask(batch->masks + 2LL * table->first_quad, intent, intent, made->words);
    to = put_mask(to, intent, addable, made->words);
    for (int64_t row = 0; row < made->rows; row++) {
        const uint64_t *mask = made->masks + row * made->words;
        to = put_mask(to, mask, mask, made->words);
        batch->weights[table->first_weight + row] = made->weights[row];
    }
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
    handover *link = own->job->handover;
    int64_t legend_words = (int64_t)sizeof *names / 4 + names->count + names->common;
    int64_t stack_words = greatest_depth(made, addable) * frame_words(&table);
    pthread_mutex_lock(&link->lock);
    int32_t number = claim(link, &table, legend_words, stack_words);
    pthread_mutex_unlock(&link->lock);
    if (number < 0)
        return false;
    link->batch.tables[number] = table;
    memcpy(link->legends + link->legend_starts[number], names, (size_t)legend_words * 4);
    put_rows(&link->batch, &table, made, intent, addable);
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
