/* A graph that ranks share. Each has the rows of a run of vertices, and all have every vertex's state.
 * Between them they do just what one would, so the result is the same. */
#pragma once

#include "communities/engine.h"

/* These two make a level's rows and edges on the host, with this rank's vertices complete. Release it in any
 * case. The first gives strengths too, and has no limit on the entries. */
graph_level share_build(graph_device *device, const graph_source *source);

/* From a level on the device in which each rank has contracted its own rows. */
graph_level share_contracted(graph_device *device, const graph_level *parts);
void share_level_release(graph_level *level);

/* For a sweep, between a batch's choices and its moves: makes the other ranks' claims and moves here too. */
void share_moves(graph_device *device, const graph_work *work);

/* After a sweep: adds up its result, and what it has left active. */
sweep_result share_sweep(graph_device *device, const graph_work *work, sweep_result own);

/* Joins in the forest `groups` what the other ranks have joined in theirs. Spoils `before`. */
void share_pieces(graph_device *device, const graph_work *work);
