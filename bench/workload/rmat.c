/* An R-MAT graph with Graph500's odds, as a list of edges with repeats and loops, in no order. */
#include <inttypes.h>
#include <stdio.h>

#include "workload.h"

typedef struct rmat {
    uint64_t seed, vertices;
} rmat;

/* Each bit of the two ends comes from a quadrant. The ends are then scrambled. */
static int edge_line(char *to, const void *data, int64_t edge)
{
    static const double UP_TO_QUADRANT[] = {0.57, 0.76, 0.95};
    const rmat *graph = data;
    uint64_t stream = stream_for(graph->seed, QUADRANTS, edge);
    uint64_t ends[2] = {0, 0};
    for (uint64_t reached = 1; reached < graph->vertices; reached *= 2) {
        double drawn = next_uniform(&stream);
        unsigned quadrant = 0;
        while (quadrant < 3 && drawn >= UP_TO_QUADRANT[quadrant])
            quadrant++;
        ends[0] = ends[0] << 1 | quadrant >> 1;
        ends[1] = ends[1] << 1 | (quadrant & 1);
    }
    return snprintf(to, LINE_ROOM, "%" PRIu64 " %" PRIu64 "\n", ends[0] * SCRAMBLER % graph->vertices,
                    ends[1] * SCRAMBLER % graph->vertices);
}

void make_rmat(int scale, int64_t edges_a_vertex, uint64_t seed, destination to)
{
    write_lines(create(to, "", ".txt"), edges_a_vertex << scale, edge_line,
                &(rmat){seed, (uint64_t)1 << scale});
}
