#include "concepts/cbo/walker.h"

#include <string.h>

#include "base/memory.h"

#define ADVICE "fewer " OPT(threads) " or a higher " OPT(min_support) " take less"

void buffer_release(walker *own, buffer *memory)
{
    __atomic_sub_fetch(&own->job->held, memory->bytes, __ATOMIC_RELAXED);
    memory_free(memory->data);
    *memory = (buffer){0};
}

void *buffer_renew(walker *own, buffer *memory, int64_t bytes)
{
    const sparsum_context *context = own->job->context;
    buffer_release(own, memory);
    memory->bytes = bytes + bytes / 4 + 256;
    double total =
        context->held[ON_HOST] + (double)__atomic_add_fetch(&own->job->held, memory->bytes, __ATOMIC_RELAXED);
    if (context->memory_limit && context->space == ON_HOST && total > (double)context->memory_limit)
        error_set(&own->error, SPARSUM_NO_MEMORY, NULL, 0,
                  "the search needs at least %s, and %s are available "
                  "under " OPT(memory_limit) "; " ADVICE, phrase_bytes(total).text,
                               phrase_bytes((double)context->memory_limit).text);
    memory->data = memory_new(memory->bytes, 1, &own->error);
    if (!memory->data)
        buffer_release(own, memory);
    return memory->data;
}

buffer *walker_add_level(walker *own)
{
    if (memory_reserve(&own->levels, own->level_count + 1, sizeof *own->levels, &own->error) != SPARSUM_OK)
        return NULL;
    own->levels[own->level_count] = (buffer){0};
    return &own->levels[own->level_count++];
}

bool walker_grow_found(walker *own, int64_t more)
{
    if (own->found.intents.count + more > own->found_room && own->error.status == SPARSUM_OK) {
        more += own->found_room;
        concepts_reserve(&own->found, more, 0, &own->error);
        own->found_room = own->error.status == SPARSUM_OK ? own->found.intents.count + more : 0;
    }
    return own->error.status == SPARSUM_OK;
}

/* Where the members of a concept go that is to be listed; else NULL. */
static int32_t *start_concept(walker *own, const legend *names, int32_t count, int32_t support)
{
    set_list *intents = &own->found.intents;
    if (names->common + count < own->job->min_size)
        return NULL;
    own->count++;
    if (!own->job->listing ||
        concepts_reserve(&own->found, 1, names->common + count, &own->error) != SPARSUM_OK)
        return NULL;
    int32_t *members = intents->members + sets_members(intents);
    intents->offsets[intents->count + 1] = sets_members(intents) + names->common + count;
    own->found.supports[intents->count++] = support;
    return memcpy(members, names->columns + names->count, (size_t)names->common * sizeof *members);
}

void walker_emit_numbers(walker *own, const legend *names, const int32_t *numbers, int32_t count,
                         int32_t support)
{
    int32_t *members = start_concept(own, names, count, support);
    for (int32_t at = 0; members && at < count; at++)
        members[names->common + at] = names->columns[numbers[at]];
    if (members)
        sort_members(members, names->common + count);
}

void walker_emit_mask(walker *own, const legend *names, const uint64_t *intent, int32_t words,
                      int32_t support)
{
    set_list *intents = &own->found.intents;
    int32_t count = count_bits(intent, words);
    if (!intents->words) {
        int32_t *members = start_concept(own, names, count, support);
        if (members)
            sort_members(members,
                         names->common + list_bits(intent, words, names->columns, members + names->common));
    } else if (count >= own->job->min_size) {
        own->count++;
        if (own->job->listing && walker_grow_found(own, 1)) {
            memcpy(intents->bits + intents->count * intents->words, intent,
                   (size_t)intents->words * sizeof *intent);
            own->found.supports[intents->count++] = support;
        }
    }
}

void walker_release(walker *own)
{
    for (int32_t level = 0; level < own->level_count; level++)
        buffer_release(own, &own->levels[level]);
    buffer_release(own, &own->names);
    buffer_release(own, &own->tallies);
    buffer_release(own, &own->scratch);
    memory_free(own->levels);
    concepts_release(&own->found);
}
