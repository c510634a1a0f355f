/* One thread's walk through the search, and the two forms that a node's table takes. */
#pragma once

#include "concepts/cbo/concept_list.h"

enum { MOST_WORDS = 64 };

/* Memory that is used again and again. Once it is shared, its next use takes other memory. */
typedef struct buffer {
    void *data;
    int64_t bytes;
    bool shared;
} buffer;

/* What a table's numbers mean: the column of each, followed by the columns that all its rows have. */
typedef struct legend {
    int32_t count, common;
    int32_t columns[];
} legend;

/* It lies at the start of one buffer with all its arrays. Only `next` changes, so threads can share it. */
typedef struct node {
    int32_t next, children;
    int32_t rows;
    int32_t words; /* of a row's mask; 0 for lists */

    /* Masks, in the terms of the walker's legend. A row stands for as many as its weight. */
    uint64_t *masks;
    int32_t *weights;
    uint64_t *branches; /* for each child: a `branch`, its intent, and the columns that it may add */

    /* Lists, in which the children are the last numbers, and a child may add those after its own. */
    const legend *names;
    const int32_t *row_offsets, *items;
    const int32_t *child_offsets, *child_rows;
} node;

typedef struct __attribute__((may_alias)) branch {
    int32_t bit, rows, support, unused;
} branch;
enum { BRANCH_WORDS = sizeof(branch) / 8 };

/* What the walkers of a search have in common. */
typedef struct walk {
    sparsum_context *context;
    const crosses *all;
    int32_t min_support; /* at least 1 */
    int32_t min_size;
    bool listing;
    const struct mask_steps *steps;
    struct handover *handover; /* takes tables to the GPU; or NULL */
    int64_t held;              /* in buffers */
} walk;

typedef struct __attribute__((aligned(64))) walker {
    walk *job;
    buffer *levels; /* the nodes, from the shallowest */
    int32_t depth, level_count;
    buffer names;   /* the legend of the masks */
    buffer tallies; /* for lists; zero between uses */
    buffer scratch;
    int64_t count;       /* of concepts */
    concept_list found;  /* when listing */
    int64_t found_room;  /* of a list of bits */
    sparsum_error error; /* after a failure, the walker does nothing */
} walker;

void *buffer_renew(walker *own, buffer *memory, int64_t bytes);
void buffer_release(walker *own, buffer *memory);

/* NULL after a failure. The contents are lost if the buffer grows, and are then zero. */
static inline void *buffer_fit(walker *own, buffer *memory, int64_t bytes)
{
    return bytes <= memory->bytes && !memory->shared ? memory->data : buffer_renew(own, memory, bytes);
}

buffer *walker_add_level(walker *own);

/* The place below the deepest node, with `bytes` after it. The node counts once `depth` is raised. */
static inline node *walker_next_node(walker *own, int64_t bytes)
{
    buffer *level = own->depth < own->level_count ? &own->levels[own->depth] : walker_add_level(own);
    return level ? buffer_fit(own, level, (int64_t)sizeof(node) + bytes) : NULL;
}

/* With room for `rows` masks and weights, and one more, and for `branches`. */
ALWAYS_INLINE node *walker_next_masks(walker *own, int32_t words, int32_t rows, int32_t branches)
{
    int64_t mask_words = (rows + 1LL) * words;
    int64_t branch_words = branches * (BRANCH_WORDS + 2LL * words);
    node *made = walker_next_node(own, 8 * (mask_words + branch_words) + 4 * (rows + 1LL));
    if (made) {
        made->words = words;
        made->masks = (uint64_t *)(made + 1);
        made->branches = made->masks + mask_words;
        made->weights = (int32_t *)(made->branches + branch_words);
    }
    return made;
}

/* Counts and lists a concept, unless it is too small. Its intent is `names`' common columns and those of
 * the given numbers, or of a mask's bits. */
void walker_emit_numbers(walker *own, const legend *names, const int32_t *numbers, int32_t count,
                         int32_t support);
void walker_emit_mask(walker *own, const legend *names, const uint64_t *intent, int32_t words,
                      int32_t support);

/* Whether a list of bits has room for `more` concepts, or has been given it. */
bool walker_grow_found(walker *own, int64_t more);
void walker_release(walker *own);

/* In lists.c. Each emits a concept, and leaves its node on the stack if it has children. */
void enter_top(walker *own);
void enter_list(walker *own, const node *parent, int32_t child);

/* In masks_simd.c. */
typedef struct mask_steps {
    /* For the next node, whose rows are filled and whose own concept is out: emits its children. */
    void (*open)(walker *own, node *made, const uint64_t *intent, const uint64_t *addable, int32_t support);
    void (*enter)(walker *own, const node *parent, int32_t child);
} mask_steps;

SIMD_DECLARE(mask_steps, mask_steps);
