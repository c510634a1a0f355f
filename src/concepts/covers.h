/* The concepts of a table down to a support, and which lie right below which. */
#pragma once

#include "concepts/cbo/collect.h"
#include "concepts/runaway.h"

typedef struct lattice {
    concept_list concepts; /* sorted */
    int64_t count;         /* of pairs, by the upper concept and then the lower */
    int32_t *lowers, *uppers;
    double room; /* from room_now */
} lattice;

/* Fails unless there is room for the lattice, the arenas and `more` bytes. */
void lattice_require(const sparsum_context *context, const lattice *made, int64_t more);

/* Needs crosses_index. Release the lattice whether or not this succeeds. */
void lattice_make(sparsum_context *context, const crosses *all, int32_t min_support, lattice *made);
void lattice_release(lattice *made);

/* In suborder.c. The `top` best concepts, and which lie right below which among them. */
void lattice_of_best(sparsum_context *context, const crosses *all, int32_t min_support, int32_t top,
                     sparsum_concept_order sort, lattice *made);

/* In lattice.c; it needs crosses_index. */
size_at size_of_lattice;

/* In diagram.c. Fails unless the lattice is small enough to be read. */
void diagram_check(sparsum_context *context, const crosses *all, int32_t min_support, int32_t top);

/* `of_few` says that it is no whole lattice. `names` is a file of them, or NULL. */
void diagram_draw(sparsum_context *context, const crosses *all, const lattice *drawn, bool of_few,
                  const char *names, sparsum_result **result);
