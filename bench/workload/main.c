/* The generator of benchmark workloads. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

static const char USAGE[] =
    "usage: workload ratings ROWS COLUMNS ENTRIES SEED PREFIX [text]   PREFIX.train.* and PREFIX.test.* "
    "(2%)\n"
    "       workload events ROWS COLUMNS ENTRIES SEED PREFIX           PREFIX.csv: that training set as a "
    "log\n"
    "       workload graph VERTICES DEGREE MIXING SEED PREFIX [text]   PREFIX.* and PREFIX.truth\n"
    "       workload rmat SCALE EDGES_A_VERTEX 0 SEED PREFIX           PREFIX.txt: a list of edges\n"
    "       workload cells CELLS GENES DEPTH SEED PREFIX [text]        PREFIX.* and PREFIX.truth\n"
    "       workload vectors COUNT DIMENSIONS CLUSTERS SEED PREFIX     PREFIX.f32: rows of float32\n\n"
    ".bin: int64 rows, columns, entries; int32 row[entries]; int32 column[entries]; float value[entries];\n"
    "numbered from 0, and sorted by row, then column. A graph holds both directions of each edge.\n"
    ".mtx, with `text`: Matrix Market.\n";

static int64_t whole(const char *text)
{
    return strtoll(text, NULL, 10);
}

/* False if the kind is unknown, or its numbers make no sense. */
static bool make(const char *kind, char **sizes, uint64_t seed, destination to)
{
    int64_t first = whole(sizes[0]);
    int64_t second = whole(sizes[1]);
    to.log = strcmp(kind, "events") == 0;
    if (first < 1 || second < 1)
        return false;
    if ((to.log || strcmp(kind, "ratings") == 0) && second >= 6)
        make_ratings(first, second, whole(sizes[2]), seed, to);
    else if (strcmp(kind, "graph") == 0)
        make_graph(first, strtod(sizes[1], NULL), strtod(sizes[2], NULL), seed, to);
    else if (strcmp(kind, "rmat") == 0 && first <= 31)
        make_rmat((int)first, second, seed, to);
    else if (strcmp(kind, "cells") == 0)
        make_cells(first, second, strtod(sizes[2], NULL), seed, to);
    else if (strcmp(kind, "vectors") == 0 && whole(sizes[2]) >= 1)
        make_vectors(first, second, whole(sizes[2]), seed, to);
    else
        return false;
    return true;
}

int main(int argc, char **argv)
{
    if (argc >= 7 &&
        make(argv[1], argv + 2, (uint64_t)whole(argv[5]), (destination){argv[6], argc > 7, false}))
        return 0;
    fputs(USAGE, stderr);
    return 2;
}
