/* Random streams, and writing a workload's files. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "workload.h"

enum { PIECE_LINES = 1 << 16 };

uint64_t next_bits(uint64_t *stream)
{
    uint64_t bits = *stream += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

uint64_t stream_for(uint64_t seed, purpose use, int64_t index)
{
    uint64_t stream = seed * 1000003 + use;
    stream = next_bits(&stream) + (uint64_t)index;
    return next_bits(&stream);
}

double next_uniform(uint64_t *stream)
{
    return ((double)(next_bits(stream) >> 11) + 0.5) / 9007199254740992.0;
}

double next_normal(uint64_t *stream)
{
    double radius = sqrt(-2 * log(next_uniform(stream)));
    return radius * cos(6.283185307179586 * next_uniform(stream));
}

int32_t next_weighted(uint64_t *stream, const double *sums, int64_t low, int64_t high)
{
    double point = sums[low] + next_uniform(stream) * (sums[high] - sums[low]);
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        if (sums[middle] <= point)
            low = middle;
        else
            high = middle;
    }
    return (int32_t)low;
}

static void require(bool fine, const char *what)
{
    if (!fine) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

void *allocate(int64_t count, size_t size)
{
    void *memory = calloc(count ? (size_t)count : 1, size);
    require(memory, "calloc");
    return memory;
}

static int ascending(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

void sort_ascending(int32_t *numbers, int64_t count)
{
    qsort(numbers, (size_t)count, sizeof *numbers, ascending);
}

triplets triplets_new(int64_t rows, int64_t columns, int64_t room)
{
    return (triplets){rows,
                      columns,
                      0,
                      allocate(room, sizeof(int32_t)),
                      allocate(room, sizeof(int32_t)),
                      allocate(room, sizeof(float))};
}

void triplets_add(triplets *matrix, int64_t row, int32_t column, float value)
{
    matrix->row[matrix->count] = (int32_t)row;
    matrix->column[matrix->count] = column;
    matrix->value[matrix->count++] = value;
}

FILE *create(destination to, const char *part, const char *ending)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", to.prefix, part, ending);
    FILE *file = fopen(path, "wb");
    require(file, path);
    return file;
}

static void finish(FILE *file)
{
    require(!ferror(file) && fclose(file) == 0, "writing");
}

static int general_line(char *to, const void *data, int64_t at)
{
    const triplets *matrix = data;
    return snprintf(to, LINE_ROOM, "%d %d %d\n", matrix->row[at] + 1, matrix->column[at] + 1,
                    (int)matrix->value[at]);
}

/* A symmetric matrix is written as a pattern, below its diagonal. */
static int symmetric_line(char *to, const void *data, int64_t at)
{
    const triplets *matrix = data;
    return matrix->column[at] < matrix->row[at]
               ? snprintf(to, LINE_ROOM, "%d %d\n", matrix->row[at] + 1, matrix->column[at] + 1)
               : 0;
}

static int event_line(char *to, const void *data, int64_t at)
{
    const triplets *matrix = data;
    const int64_t start = 1700000000;
    const int64_t year = 31536000;
    return snprintf(to, LINE_ROOM, "u%08x,sku-%07d,%d,%" PRId64 "\n", (uint32_t)matrix->row[at] * SCRAMBLER,
                    (int)(matrix->column[at] * 7368787LL % 9999991), (int)matrix->value[at],
                    start + at * year / matrix->count);
}

void write_lines(FILE *file, int64_t count, line_writer *write_line, const void *data)
{
#pragma omp parallel for ordered schedule(static, 1)
    for (int64_t begin = 0; begin < count; begin += PIECE_LINES) {
        char *text = allocate(PIECE_LINES, LINE_ROOM);
        char *end = text;
        for (int64_t at = begin; at < begin + PIECE_LINES && at < count; at++)
            end += write_line(end, data, at);
#pragma omp ordered
        fwrite(text, 1, (size_t)(end - text), file);
        free(text);
    }
    finish(file);
}

void triplets_free(triplets *matrix)
{
    free(matrix->row);
    free(matrix->column);
    free(matrix->value);
}

void triplets_save_log(triplets *matrix, destination to, uint64_t stream)
{
    for (int64_t last = matrix->count - 1; last > 0; last--) {
        int64_t picked = (int64_t)(next_bits(&stream) % (uint64_t)(last + 1));
        int32_t cell[2] = {matrix->row[picked], matrix->column[picked]};
        float value = matrix->value[picked];
        matrix->row[picked] = matrix->row[last];
        matrix->column[picked] = matrix->column[last];
        matrix->value[picked] = matrix->value[last];
        matrix->row[last] = cell[0];
        matrix->column[last] = cell[1];
        matrix->value[last] = value;
    }
    FILE *file = create(to, "", ".csv");
    fputs("user,item,rating,timestamp\n", file);
    write_lines(file, matrix->count, event_line, matrix);
    triplets_free(matrix);
}

void triplets_save(triplets *matrix, destination to, const char *part, bool symmetric)
{
    const int64_t shape[] = {matrix->rows, matrix->columns, matrix->count};
    FILE *file = create(to, part, ".bin");
    fwrite(shape, sizeof shape, 1, file);
    fwrite(matrix->row, sizeof(int32_t), (size_t)matrix->count, file);
    fwrite(matrix->column, sizeof(int32_t), (size_t)matrix->count, file);
    fwrite(matrix->value, sizeof(float), (size_t)matrix->count, file);
    finish(file);
    fprintf(stderr, "%s%s: %" PRId64 " x %" PRId64 ", %" PRId64 " entries\n", to.prefix, part, shape[0],
            shape[1], shape[2]);
    if (to.text) {
        file = create(to, part, ".mtx");
        fprintf(file, "%%%%MatrixMarket matrix coordinate %s\n%" PRId64 " %" PRId64 " %" PRId64 "\n",
                symmetric ? "pattern symmetric" : "real general", matrix->rows, matrix->columns,
                symmetric ? matrix->count / 2 : matrix->count);
        write_lines(file, matrix->count, symmetric ? symmetric_line : general_line, matrix);
    }
    triplets_free(matrix);
}

void save_words(const void *words, int64_t count, destination to, const char *ending)
{
    FILE *file = create(to, "", ending);
    fwrite(words, sizeof(int32_t), (size_t)count, file);
    finish(file);
}
