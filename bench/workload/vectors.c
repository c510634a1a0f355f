/* Dense vectors around the centres of clusters. Later dimensions spread less, like principal components. */
#include <math.h>
#include <stdlib.h>

#include "workload.h"

void make_vectors(int64_t count, int64_t dimensions, int64_t clusters, uint64_t seed, destination to)
{
    float *vectors = allocate(count * dimensions, sizeof *vectors);
#pragma omp parallel for
    for (int64_t vector = 0; vector < count; vector++) {
        uint64_t own = stream_for(seed, POINTS, vector);
        uint64_t centre = stream_for(seed, CENTRES, (int64_t)(next_bits(&own) % (uint64_t)clusters));
        for (int64_t dimension = 0; dimension < dimensions; dimension++) {
            double place = 2 * next_normal(&centre);
            place += next_normal(&own);
            vectors[vector * dimensions + dimension] = (float)(place / sqrt(1 + (double)dimension / 4));
        }
    }
    save_words(vectors, count * dimensions, to, ".f32");
    free(vectors);
}
