/* In a lattice or a chain, nearly every vertex is the best choice of its own best choice. While that holds,
 * the first cycle contracts those pairs, which is faster and leaves straighter borders. */
#pragma once

#include "communities/levels.h"

/* Leaves `depth` at the first level that has not been paired, and says whether any has. */
bool lattice_contract(clustering *job);

/* A hub has room for a part of the lattice only. A sweep would give it scattered vertices of that level, so
 * this gives it the first ones. Says whether any have moved. */
bool lattice_fill_hub(clustering *job);
