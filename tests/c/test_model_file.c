/* A saved model comes back whole, and no flipped byte or cut goes unnoticed. */
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

enum { FILE_ROOM = 1 << 14 };

static sparsum_context *context;
static char saved[FILE_ROOM];
static size_t saved_bytes;

static size_t save(const sparsum_model *model, char *bytes)
{
    const char *path = test_file("", 0);
    CHECK_OK(sparsum_model_save(context, model, path, &last_error));
    FILE *file = fopen(path, "rb");
    CHECK(file);
    size_t count = fread(bytes, 1, FILE_ROOM, file);
    CHECK(fclose(file) == 0 && count < FILE_ROOM);
    return count;
}

static void fit_and_save(void)
{
    static const char text[] = "ann,tea,5\nann,a much longer id,3\nbob,tea,4\ncy,oil,1\n";
    sparsum_table *table;
    sparsum_model *model;
    sparsum_factor_options options;
    sparsum_factor_options_init(&options, sizeof options);
    options.rank = 3;
    CHECK_OK(sparsum_table_read(context, test_file(text, strlen(text)), NULL, &table, &last_error));
    CHECK_OK(sparsum_factor(context, table, &options, &model, &last_error));
    sparsum_table_free(table);
    saved_bytes = save(model, saved);
    sparsum_model_free(model);
}

static void loading_and_saving_changes_nothing(void)
{
    sparsum_model *model;
    CHECK(sparsum_is_model_file(test_file(saved, saved_bytes)));
    CHECK_OK(sparsum_model_load(context, test_file(saved, saved_bytes), &model, &last_error));
    CHECK(sparsum_ids_find(sparsum_model_ids(model, SPARSUM_COLUMNS),
                           (sparsum_text){"a much longer id", 16}) == 1);
    static char again[FILE_ROOM];
    CHECK(save(model, again) == saved_bytes && memcmp(again, saved, saved_bytes) == 0);
    sparsum_model_free(model);
}

static void every_flipped_byte_is_refused(void)
{
    for (size_t at = 0; at < saved_bytes; at++) {
        char original = saved[at];
        saved[at] = (char)(original ^ 1 << at % 8);
        sparsum_model *model;
        CHECK_FAILS(sparsum_model_load(context, test_file(saved, saved_bytes), &model, &last_error),
                    SPARSUM_BAD_DATA, "model");
        CHECK(!model);
        saved[at] = original;
    }
}

static void every_cut_is_refused(void)
{
    for (size_t length = 0; length < saved_bytes; length++) {
        sparsum_model *model;
        CHECK_FAILS(sparsum_model_load(context, test_file(saved, length), &model, &last_error),
                    SPARSUM_BAD_DATA, "damaged");
    }
}

int main(void)
{
    context = test_context(2);
    fit_and_save();
    RUN(loading_and_saving_changes_nothing);
    RUN(every_flipped_byte_is_refused);
    RUN(every_cut_is_refused);
    sparsum_context_free(context);
    return 0;
}
