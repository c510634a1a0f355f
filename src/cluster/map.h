/* A map of a graph whose groups are known. */
#pragma once

#include "cluster/graphs.h"

/* Fills x for all vertices, and then y. `whole` has the edges that place the groups, and `local` those that
 * place the vertices. */
void draw_map(sparsum_context *context, const listed_graph *whole, const listed_graph *local,
              labelling groups, float *places);
