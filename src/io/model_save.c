/* Saving a model. */
#include "base/error.h"
#include "base/memory.h"
#include "base/portable.h"
#include "io/model_file.h"
#include "io/output.h"

enum { COMMON_ARRAYS = 6, PIECE_BYTES = 32 << 20 };

typedef struct contents {
    named_array *arrays;
    int32_t count;
    int32_t ranges[2][2];
    int64_t bytes;
} contents;

static void list_vector(contents *file, const char *name, element_type type, int64_t length, const void *data)
{
    file->arrays[file->count++] = (named_array){name, {type, length, VECTOR}, data};
}

static void list_arrays(const sparsum_model *model, contents *file)
{
    const csr *history = &model->history;
    list_vector(file, HISTORY_OFFSETS, ELEMENT_I64, (int64_t)history->rows + 1, history->offsets);
    list_vector(file, HISTORY_COLUMNS, ELEMENT_I32, history->entries, history->indices);
    for (int axis = 0; axis < 2; axis++) {
        const sparsum_ids *ids = model->ids[axis];
        if (ids->offsets) {
            list_vector(file, ID_NAMES[axis].offsets, ELEMENT_I64, (int64_t)ids->count + 1, ids->offsets);
            list_vector(file, ID_NAMES[axis].bytes, ELEMENT_U8, ids->offsets[ids->count], ids->bytes);
        } else {
            file->ranges[axis][0] = ids->first_number;
            file->ranges[axis][1] = ids->count;
            list_vector(file, ID_NAMES[axis].range, ELEMENT_I32, 2, file->ranges[axis]);
        }
    }
    /* A loaded model also has the arrays above among its own. */
    for (int32_t index = 0, common = file->count; index < model->array_count; index++) {
        bool listed = false;
        for (int32_t other = 0; other < common; other++)
            listed |= strcmp(file->arrays[other].name, model->arrays[index].name) == 0;
        if (!listed)
            file->arrays[file->count++] = model->arrays[index];
    }
    /* The widest elements come first, so that every array is aligned with no gap before it. */
    for (int32_t index = 1; index < file->count; index++)
        for (named_array *array = &file->arrays[index];
             array > file->arrays && element_size(array[-1].shape.type) < element_size(array->shape.type);
             array--) {
            named_array narrower = array[-1];
            array[-1] = *array;
            *array = narrower;
        }
}

static bool set_text(json_t *object, const char *prefix, const char *name, const char *value)
{
    char key[LONGEST_KEY];
    snprintf(key, sizeof key, "%s%s", prefix, name);
    return json_object_set_new(object, key, json_string(value)) == 0;
}

static json_t *describe_array(const named_array *array, json_int_t offset)
{
    json_int_t length = array->shape.length;
    json_t *shape = array->shape.width == VECTOR ? json_pack("[I]", length)
                                                 : json_pack("[II]", length, (json_int_t)array->shape.width);
    return json_pack("{s:s, s:o, s:[II]}", "dtype", ELEMENT_NAMES[array->shape.type], "shape", shape,
                     "data_offsets", offset, offset + shape_bytes(array->shape));
}

/* NULL when memory runs out. */
static char *make_header(const sparsum_context *context, const sparsum_model *model, contents *file)
{
    char version[16];
    snprintf(version, sizeof version, "%d", MODEL_VERSION);
    json_t *header = json_pack("{s:{s:s, s:s, s:s}}", METADATA_KEY, "format", "sparsum", "version", version,
                               "kind", model->summary.kind);
    json_t *metadata = json_object_get(header, METADATA_KEY);
    bool whole = metadata != NULL;
    for (int axis = 0; axis < 2 && whole; axis++)
        whole = set_text(metadata, "", ID_NAMES[axis].type, model->ids[axis]->offsets ? "text" : "range") &&
                (!*model->ids[axis]->type ||
                 set_text(metadata, ID_TYPE_PREFIX, ID_NAMES[axis].type, model->ids[axis]->type));
    for (int32_t index = 0; index < model->property_count && whole; index++)
        whole =
            set_text(metadata, OPTION_PREFIX, model->properties[index].name, model->properties[index].value);
    for (int32_t index = 0; index < file->count && whole; index++) {
        const named_array *array = &file->arrays[index];
        json_t *description = describe_array(array, file->bytes);
        int64_t bytes = shape_bytes(array->shape);
        whole = json_object_set_new(header, array->name, description) == 0 &&
                set_text(metadata, CHECKSUM_PREFIX, array->name,
                         checksum_of_array(context, description, array->data, bytes).text);
        file->bytes += bytes;
    }
    checksum sum;
    whole = whole && checksum_of_metadata(metadata, &sum) && set_text(metadata, "", "crc32", sum.text);
    char *text = whole ? json_dumps(header, JSON_COMPACT) : NULL;
    json_decref(header);
    return text;
}

static sparsum_status write_header(output *to, const char *header, sparsum_error *error)
{
    size_t length = strlen(header);
    uint64_t padded = (length + 7) / 8 * 8;
    sparsum_status status = output_write(to, &padded, LENGTH_BYTES, error);
    if (status == SPARSUM_OK)
        status = output_write(to, header, length, error);
    return status == SPARSUM_OK ? output_write(to, "        ", padded - length, error) : status;
}

static sparsum_status write_arrays(sparsum_context *context, output *to, const contents *file,
                                   sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    int64_t written = 0;
    for (int32_t index = 0; index < file->count; index++) {
        int64_t bytes = shape_bytes(file->arrays[index].shape);
        for (int64_t at = 0; at < bytes && status == SPARSUM_OK; at += PIECE_BYTES) {
            int64_t piece = smaller(PIECE_BYTES, bytes - at);
            written += piece;
            status = output_write(to, (const char *)file->arrays[index].data + at, (size_t)piece, error);
            if (status == SPARSUM_OK)
                status = context_progress(context, "saving", (double)written / (double)file->bytes, error);
        }
    }
    return status;
}

sparsum_status sparsum_model_save(sparsum_context *context, const sparsum_model *model, const char *path,
                                  sparsum_error *error)
{
    if (!context || !model || !path)
        return fail_null(error);
    contents file = {.arrays = memory_new(model->array_count + COMMON_ARRAYS, sizeof(named_array), error)};
    if (!file.arrays)
        return SPARSUM_NO_MEMORY;
    phase before = context_enter(context, PHASE_WRITE);
    list_arrays(model, &file);
    char *header = make_header(context, model, &file);
    output to;
    sparsum_status status = output_open(path, &to, error);
    to.durable = true;
    if (status == SPARSUM_OK)
        status = header ? write_header(&to, header, error)
                        : fail(error, SPARSUM_NO_MEMORY, "out of memory while saving %s", path);
    if (status == SPARSUM_OK)
        status = write_arrays(context, &to, &file, error);
    status = output_close(&to, status, error);
    free(header);
    memory_free(file.arrays);
    context_enter(context, before);
    return status;
}
