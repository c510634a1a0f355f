/* From a ratings file to one user's recommendations, through the C library.
 *
 *   cc examples/recommend.c -Iinclude -Lbuild -lsparsum -Wl,-rpath,build -o recommend
 *   ./recommend examples/ratings.csv ada */
#include <stdio.h>
#include <string.h>

#include <sparsum.h>

static sparsum_status print_items(sparsum_result *result, sparsum_error *error)
{
    const sparsum_column *items = sparsum_result_column(result, 2);
    const sparsum_column *scores = sparsum_result_column(result, 3);
    sparsum_status status;
    for (int64_t rows; (status = sparsum_result_next(result, &rows, error)) == SPARSUM_OK && rows > 0;)
        for (int64_t row = 0; row < rows; row++) {
            sparsum_id_buffer buffer;
            int32_t number = ((const int32_t *)items->values)[row * items->stride];
            sparsum_text item = sparsum_ids_get(items->ids, number, &buffer);
            printf("%.*s %.2f\n", (int)item.length, item.data,
                   ((const float *)scores->values)[row * scores->stride]);
        }
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: recommend RATINGS USER\n", stderr);
        return 2;
    }
    sparsum_text user = {argv[2], strlen(argv[2])};
    sparsum_recommend_options options;
    sparsum_recommend_options_init(&options, sizeof options);
    options.count = 3;
    options.users = &user;
    options.user_count = 1;

    sparsum_error error;
    sparsum_context *context = NULL;
    sparsum_table *table = NULL;
    sparsum_model *model = NULL;
    sparsum_result *result = NULL;
    sparsum_status status = sparsum_context_new(NULL, &context, &error);
    if (status == SPARSUM_OK)
        status = sparsum_table_read(context, argv[1], NULL, &table, &error);
    if (status == SPARSUM_OK)
        status = sparsum_factor(context, table, NULL, &model, &error);
    if (status == SPARSUM_OK)
        status = sparsum_recommend(context, model, &options, &result, &error);
    if (status == SPARSUM_OK)
        status = print_items(result, &error);
    if (status != SPARSUM_OK)
        fprintf(stderr, "%s\n", error.message);
    sparsum_result_free(result);
    sparsum_model_free(model);
    sparsum_table_free(table);
    sparsum_context_free(context);
    return status != SPARSUM_OK;
}
