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
    "       workload graph VERTICES DEGREE MIXING SEED PREFIX [text]   PREFIX.* and PREFIX.truth\n\n"
    ".bin: int64 rows, columns, entries; int32 row[entries]; int32 column[entries]; float value[entries];\n"
    "numbered from 0, and sorted by row, then column. A graph holds both directions of each edge.\n"
    ".mtx, with `text`: Matrix Market.\n";

static int64_t whole(const char *text)
{
    return strtoll(text, NULL, 10);
}

int main(int argc, char **argv)
{
    bool log = argc >= 7 && strcmp(argv[1], "events") == 0;
    bool ratings = argc >= 7 && (log || strcmp(argv[1], "ratings") == 0) && whole(argv[3]) >= 6;
    bool graph = argc >= 7 && strcmp(argv[1], "graph") == 0;
    if ((!ratings && !graph) || whole(argv[2]) < 1) {
        fputs(USAGE, stderr);
        return 2;
    }
    uint64_t seed = (uint64_t)whole(argv[5]);
    destination to = {argv[6], argc > 7, log};
    if (ratings)
        make_ratings(whole(argv[2]), whole(argv[3]), whole(argv[4]), seed, to);
    else
        make_graph(whole(argv[2]), strtod(argv[3], NULL), strtod(argv[4], NULL), seed, to);
    return 0;
}
