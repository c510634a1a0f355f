/* Benchmark workloads: what the generators share. The output is the same for any thread count, and published
 * figures rest on it, so no change may alter a random draw or the order of two. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef struct destination {
    const char *prefix;
    bool text; /* Matrix Market as well */
    bool log;  /* for ratings: only the training set, as a log of events */
} destination;

void make_ratings(int64_t rows, int64_t columns, int64_t entries, uint64_t seed, destination to);
void make_graph(int64_t vertices, double degree, double mixing, uint64_t seed, destination to);
void make_rmat(int scale, int64_t edges_a_vertex, uint64_t seed, destination to);
void make_cells(int64_t cells, int64_t genes, double depth, uint64_t seed, destination to);
void make_vectors(int64_t count, int64_t dimensions, int64_t clusters, uint64_t seed, destination to);

/* Multiplying by it makes an id say nothing of its number. */
static const uint32_t SCRAMBLER = 2654435761U;

/* Each purpose and index has its own stream of random numbers. */
typedef enum purpose {
    ITEMS = 1,
    ACTIVITY,
    USERS,
    SPLIT,
    STRUCTURE,
    EDGES,
    ORDER,
    QUADRANTS,
    LEVELS,
    MARKERS,
    CELLS,
    POINTS,
    CENTRES
} purpose;

uint64_t stream_for(uint64_t seed, purpose use, int64_t index);
uint64_t next_bits(uint64_t *stream);
double next_uniform(uint64_t *stream);
double next_normal(uint64_t *stream);

/* An index in [low, high), drawn by the weights whose running sums are `sums`. */
int32_t next_weighted(uint64_t *stream, const double *sums, int64_t low, int64_t high);

/* Zeroed. Like the functions that write, it ends the program on failure. */
void *allocate(int64_t count, size_t size);
void sort_ascending(int32_t *numbers, int64_t count);

typedef struct triplets {
    int64_t rows, columns, count;
    int32_t *row, *column;
    float *value;
} triplets;

triplets triplets_new(int64_t rows, int64_t columns, int64_t room);
void triplets_add(triplets *matrix, int64_t row, int32_t column, float value);

/* Writes PREFIX PART .bin, and .mtx if asked; then frees the matrix. */
void triplets_save(triplets *matrix, destination to, const char *part, bool symmetric);
/* Shuffles the entries, and writes them to PREFIX.csv as a year of events with text ids; then frees the
 * matrix. */
void triplets_save_log(triplets *matrix, destination to, uint64_t stream);
void triplets_free(triplets *matrix);
/* Integers or floats of 32 bits. */
void save_words(const void *words, int64_t count, destination to, const char *ending);

enum { LINE_ROOM = 48 };

/* Writes a line, or none, and returns its length. */
typedef int line_writer(char *to, const void *data, int64_t at);

FILE *create(destination to, const char *part, const char *ending);
/* Closes the file. */
void write_lines(FILE *file, int64_t count, line_writer *write_line, const void *data);
