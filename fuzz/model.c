/* The model file, and every use of a model that opens. All checksums are 0 here, or no mutation would pass.
 */
#include <stdlib.h>
#include <string.h>

#include "support.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name
unsigned long __wrap_crc32_z(unsigned long crc, const unsigned char *bytes, size_t count)
{
    (void)crc, (void)bytes, (void)count;
    return 0;
}

static const char *put_with_zero_checksums(const uint8_t *data, size_t size)
{
    char *copy = calloc(size + 1, 1);
    require(copy != NULL, "memory");
    char *end = mempcpy(copy, data, size);
    for (char *at = copy; (at = memmem(at, (size_t)(end - at), "\"crc32", 6)); at++) {
        char *value = memmem(at, (size_t)(end - at), "\":\"", 3);
        if (value && end - value > 11)
            memset(value + 3, '0', 8);
    }
    const char *path = put_file("model", copy, size);
    free(copy);
    return path;
}

static void use(sparsum_context *context, const sparsum_model *model, sparsum_table *table)
{
    const sparsum_style style = SPARSUM_STYLE_TSV;
    sparsum_result *result;
    sparsum_recommend_options newcomers;
    sparsum_recommend_options_init(&newcomers, sizeof newcomers);
    newcomers.history = table;
    newcomers.explain = true;
    write_out(sparsum_model_describe(context, model, &result, &error), &result, style);
    write_out(sparsum_predict(context, model, table, &result, &error), &result, style);
    write_out(sparsum_recommend(context, model, NULL, &result, &error), &result, style);
    write_out(sparsum_recommend(context, model, &newcomers, &result, &error), &result, style);
    sparsum_evaluate_options judging;
    sparsum_evaluate_options_init(&judging, sizeof judging);
    judging.keep_seen = true;
    write_out(sparsum_evaluate(context, model, table, &judging, NULL, &result, &error), &result, style);
    write_out(sparsum_export(context, model, NULL, &result, &error), &result, style);
    write_out(sparsum_model_neighbors(context, model, NULL, &result, &error), &result, style);
    write_out(sparsum_components(context, model, NULL, &result, &error), &result, style);
    write_out(sparsum_transform(context, model, table, NULL, &result, &error), &result, style);
    succeeded(sparsum_model_save(context, model, "/dev/null", &error));
    sparsum_model *updated;
    if (succeeded(sparsum_update(context, model, table, NULL, &updated, &error)))
        sparsum_model_free(updated);
    sparsum_model *without_users;
    if (succeeded(sparsum_model_forget_users(context, model, &without_users, &error))) {
        write_out(sparsum_recommend(context, without_users, &newcomers, &result, &error), &result, style);
        sparsum_model_free(without_users);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sparsum_table *table = small_table(false);
    sparsum_model *model;
    if (succeeded(sparsum_model_load(the_context(), put_with_zero_checksums(data, size), &model, &error))) {
        use(the_context(), model, table);
        sparsum_model_free(model);
    }
    return 0;
}
