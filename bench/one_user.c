/* Prints the mean seconds that one user's top 10 takes from a loaded model, on one core.
 *
 *   one_user MODEL */
#include <omp.h>
#include <stdio.h>

#include "sparsum.h"

enum { USERS = 2000 };

static sparsum_status serve(sparsum_context *context, const sparsum_model *model, int64_t turn,
                            sparsum_error *error)
{
    const sparsum_ids *users = sparsum_model_ids(model, SPARSUM_ROWS);
    sparsum_id_buffer buffer;
    sparsum_text user = sparsum_ids_get(users, (int32_t)(turn * sparsum_ids_count(users) / USERS), &buffer);
    sparsum_recommend_options options;
    sparsum_recommend_options_init(&options, sizeof options);
    options.users = &user;
    options.user_count = 1;
    sparsum_result *result = NULL;
    int64_t rows;
    sparsum_status status = sparsum_recommend(context, model, &options, &result, error);
    if (status == SPARSUM_OK)
        status = sparsum_result_next(result, &rows, error);
    sparsum_result_free(result);
    return status;
}

int main(int argc, char **argv)
{
    sparsum_error error = {.message = "usage: one_user MODEL"};
    sparsum_context_options options;
    sparsum_context_options_init(&options, sizeof options);
    options.device = "cpu";
    options.threads = 1;
    sparsum_context *context = NULL;
    sparsum_model *model = NULL;
    sparsum_status status =
        argc == 2 ? sparsum_context_new(&options, &context, &error) : SPARSUM_BAD_ARGUMENT;
    if (status == SPARSUM_OK)
        status = sparsum_model_load(context, argv[1], &model, &error);
    double began = omp_get_wtime();
    for (int turn = 0; turn < USERS && status == SPARSUM_OK; turn++)
        status = serve(context, model, turn, &error);
    if (status == SPARSUM_OK)
        printf("%g\n", (omp_get_wtime() - began) / USERS);
    else
        fprintf(stderr, "%s\n", error.message);
    sparsum_model_free(model);
    sparsum_context_free(context);
    return status != SPARSUM_OK;
}
