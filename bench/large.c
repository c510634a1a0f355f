/* Checks communities and factor on a table with more than 2^31 entries, whose answers are known.
 *
 *   large CLIQUES DEVICE...
 *
 * The table has cliques of 1,024 vertices on its diagonal. 2,100 of them make 2.2 billion entries, and take
 * about 100 GB of host memory. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "sparsum.h"

enum { CLIQUE = 1024 };

static sparsum_error error;

static void require(bool condition, const char *complaint)
{
    if (condition)
        return;
    fprintf(stderr, "large: %s\n", complaint);
    exit(EXIT_FAILURE);
}

static void check(sparsum_status status)
{
    require(status == SPARSUM_OK, error.message);
}

/* Of the rows from `first` on. */
static sparsum_table *make_table(sparsum_context *context, int32_t first, int32_t vertices)
{
    int64_t count = (int64_t)(vertices - first) * CLIQUE;
    int64_t *offsets = calloc((size_t)vertices + 1, sizeof *offsets);
    int32_t *columns = malloc((size_t)count * sizeof *columns);
    float *values = malloc((size_t)count * sizeof *values);
    require(offsets && columns && values, "out of memory");
#pragma omp parallel for
    for (int32_t row = first; row < vertices; row++) {
        int64_t begin = (int64_t)(row - first) * CLIQUE;
        offsets[row + 1] = begin + CLIQUE;
        for (int32_t at = 0; at < CLIQUE; at++) {
            int32_t value = 1 + row / CLIQUE % 3 + (row & at & 1);
            columns[begin + at] = row / CLIQUE * CLIQUE + at;
            values[begin + at] = (float)value;
        }
    }
    sparsum_entries entries;
    sparsum_entries_init(&entries, sizeof entries);
    entries.rows = entries.columns = vertices;
    entries.count = count;
    entries.row_offsets = offsets;
    entries.column_numbers = columns;
    entries.values = values;
    sparsum_table *table;
    check(sparsum_table_from_entries(context, &entries, &table, &error));
    free(offsets);
    free(columns);
    free(values);
    return table;
}

/* Every vertex must be with its clique's first, and there must be as many communities as cliques. */
static void cluster(sparsum_context *context, sparsum_table *table, int32_t cliques)
{
    sparsum_communities_options options;
    sparsum_communities_options_init(&options, sizeof options);
    options.effort = SPARSUM_EFFORT_FAST;
    sparsum_partition found;
    sparsum_partition_init(&found, sizeof found);
    sparsum_result *result;
    check(sparsum_communities(context, table, &options, &found, &result, &error));
    require(found.communities == cliques, "the number of communities is wrong");
    int32_t label = 0;
    for (int64_t rows = 1, vertex = 0; rows > 0;) {
        check(sparsum_result_next(result, &rows, &error));
        const int32_t *labels = sparsum_result_column(result, 1)->values;
        for (int64_t row = 0; row < rows; row++, vertex++) {
            label = vertex % CLIQUE ? label : labels[row];
            require(labels[row] == label, "a clique is split");
        }
    }
    sparsum_result_free(result);
    printf("communities: the %d cliques, with %lld edges", cliques, (long long)found.edges);
}

static void keep_iteration(void *data, const sparsum_iteration *iteration)
{
    *(sparsum_iteration *)data = *iteration;
}

/* The values have rank 1 beside the biases. The test is the last clique, which lies beyond 2^31. */
static void factor(sparsum_context *context, sparsum_table *table, const sparsum_table *test)
{
    sparsum_iteration last = {0};
    sparsum_factor_options options;
    sparsum_factor_options_init(&options, sizeof options);
    options.rank = 4;
    options.lambda = 0.001;
    options.iterations = 4;
    options.test = test;
    options.keep_seen = true;
    options.on_iteration = keep_iteration;
    options.iteration_data = &last;
    sparsum_model *model;
    check(sparsum_factor(context, table, &options, &model, &error));
    sparsum_model_free(model);
    printf("factor: RMSE %.4f, and %.4f on the last clique", last.train_rmse, last.test_rmse);
    require(last.train_rmse < 0.05 && last.test_rmse < 0.05, "the fit is poor");
}

static double say_time(const char *device, double since)
{
    printf(", on %s in %.1f s\n", device, omp_get_wtime() - since);
    fflush(stdout);
    return omp_get_wtime();
}

int main(int argc, char **argv)
{
    long cliques = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    require(cliques > 1 && cliques < INT32_MAX / CLIQUE, "usage: large CLIQUES DEVICE...");
    int32_t vertices = (int32_t)cliques * CLIQUE;
    sparsum_context *context;
    check(sparsum_context_new(NULL, &context, &error));
    double began = omp_get_wtime();
    sparsum_table *table = make_table(context, 0, vertices);
    sparsum_table *test = make_table(context, vertices - CLIQUE, vertices);
    sparsum_context_free(context);
    printf("made %lld entries", (long long)sparsum_table_get_summary(table)->records);
    began = say_time("cpu", began);
    for (int at = 2; at < argc; at++) {
        sparsum_context_options options;
        sparsum_context_options_init(&options, sizeof options);
        options.device = argv[at];
        check(sparsum_context_new(&options, &context, &error));
        cluster(context, table, (int32_t)cliques);
        began = say_time(argv[at], began);
        factor(context, table, test);
        began = say_time(argv[at], began);
        sparsum_context_free(context);
    }
    sparsum_table_free(test);
    sparsum_table_free(table);
    return EXIT_SUCCESS;
}
