/* Counts of genes in cells of planted types. Type t has a share of 1 / (t + 2), and raises 8% of the genes
 * eightfold. The genes' levels and the cells' depths are log-normal. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

enum { TYPES = 30 };

typedef struct tissue {
    int64_t genes;
    double depth;
    uint64_t seed;
    double shares[TYPES + 1]; /* running sums, like the levels of each type */
    double *levels;
} tissue;

static tissue make_tissue(int64_t genes, double depth, uint64_t seed)
{
    tissue made = {genes, depth, seed, {0}, allocate(TYPES * (genes + 1), sizeof(double))};
    for (int type = 0; type < TYPES; type++) {
        double *levels = made.levels + type * (genes + 1);
        made.shares[type + 1] = made.shares[type] + 1.0 / (type + 2);
        for (int64_t gene = 0; gene < genes; gene++) {
            uint64_t of_gene = stream_for(seed, LEVELS, gene);
            uint64_t of_type = stream_for(seed, MARKERS, type * genes + gene);
            double level = exp(1.7 * fmin(next_normal(&of_gene), 3));
            levels[gene + 1] = levels[gene] + (next_uniform(&of_type) < 0.08 ? 8 * level : level);
        }
    }
    return made;
}

/* Fills the count of each gene, and returns the type. */
static int32_t draw_cell(const tissue *from, int64_t cell, int32_t *counts)
{
    uint64_t stream = stream_for(from->seed, CELLS, cell);
    int32_t type = next_weighted(&stream, from->shares, 0, TYPES);
    int64_t molecules = (int64_t)(from->depth * exp(0.5 * next_normal(&stream)) + 1);
    memset(counts, 0, (size_t)from->genes * sizeof *counts);
    while (molecules-- > 0)
        counts[next_weighted(&stream, from->levels + type * (from->genes + 1), 0, from->genes)]++;
    return type;
}

/* Writes each cell's entries at its offset; or, without a matrix, their number after that. */
static void draw_cells(const tissue *from, int64_t cells, int32_t *types, int64_t *offsets,
                       const triplets *matrix)
{
#pragma omp parallel
    {
        int32_t *counts = allocate(from->genes, sizeof *counts);
#pragma omp for schedule(dynamic, 256)
        for (int64_t cell = 0; cell < cells; cell++) {
            types[cell] = draw_cell(from, cell, counts);
            triplets own = matrix ? *matrix : (triplets){0};
            own.count = matrix ? offsets[cell] : 0;
            for (int32_t gene = 0; gene < from->genes; gene++)
                if (counts[gene] && matrix)
                    triplets_add(&own, cell, gene, (float)counts[gene]);
                else if (counts[gene])
                    offsets[cell + 1]++;
        }
        free(counts);
    }
}

void make_cells(int64_t cells, int64_t genes, double depth, uint64_t seed, destination to)
{
    tissue from = make_tissue(genes, depth, seed);
    int32_t *types = allocate(cells, sizeof *types);
    int64_t *offsets = allocate(cells + 1, sizeof *offsets);
    draw_cells(&from, cells, types, offsets, NULL);
    for (int64_t cell = 0; cell < cells; cell++)
        offsets[cell + 1] += offsets[cell];
    triplets matrix = triplets_new(cells, genes, offsets[cells]);
    draw_cells(&from, cells, types, offsets, &matrix);
    matrix.count = offsets[cells];
    triplets_save(&matrix, to, "", false);
    save_words(types, cells, to, ".truth");
    free(from.levels);
    free(types);
    free(offsets);
}
