/* Loading a model. Nothing in the file is trusted: checksums catch accidents, and every offset, index and
 * number is checked as well, so that no file can make a later call read out of bounds. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "io/model/model_file.h"
#include "io/text/raw_file.h"

enum { LONGEST_HEADER = 16 << 20 };

typedef struct loader {
    sparsum_context *context;
    const char *path;
    int descriptor;
    int64_t data_begin, data_bytes;
    json_t *header, *metadata;
    sparsum_model *model;
} loader;

static sparsum_status damaged(const loader *job, const char *part, const char *fault)
{
    return fail_at(job->context->error, job->path, 0, "the model is damaged: %s %s; copy or fit it again",
                   part, fault);
}

static const char *metadata_text(const loader *job, const char *key)
{
    const char *text = json_string_value(json_object_get(job->metadata, key));
    return text ? text : "";
}

static sparsum_status read_header(loader *job)
{
    struct stat file;
    sparsum_error *error = job->context->error;
    if (job->descriptor < 0 || fstat(job->descriptor, &file) != 0)
        return fail_errno(error, job->path, "open it");
    char start[LENGTH_BYTES + 2];
    if (!S_ISREG(file.st_mode))
        return fail_at(error, job->path, 0, "a model must be a regular file, not a folder or a pipe");
    if (read(job->descriptor, start, sizeof start) != sizeof start || !starts_like_model(start, sizeof start))
        return fail_at(
            error, job->path, 0,
            "this is not a sparsum model, or it is damaged or still packed; `sparsum fit` makes one");
    int64_t length;
    memcpy(&length, start, sizeof length);
    job->data_begin = LENGTH_BYTES + length;
    job->data_bytes = file.st_size - job->data_begin;
    if (length > LONGEST_HEADER || job->data_bytes < 0)
        return damaged(job, "its header", "is cut short");
    char *text = memory_new(length, 1, error);
    if (!text)
        return SPARSUM_NO_MEMORY;
    read_in_parallel(job->context, job->descriptor, job->path, text, LENGTH_BYTES, length);
    errno = 0; /* jansson reports a lack of memory as bad syntax */
    job->header = json_loadb(text, (size_t)length, JSON_REJECT_DUPLICATES, NULL);
    if (!job->header && errno == ENOMEM)
        error_set(error, SPARSUM_NO_MEMORY, NULL, 0, "out of memory while loading %s", job->path);
    memory_free(text);
    job->metadata = json_object_get(job->header, METADATA_KEY);
    return job->header ? error->status : damaged(job, "its header", "is not JSON");
}

static sparsum_status check_metadata(const loader *job)
{
    if (strcmp(metadata_text(job, "format"), "sparsum") != 0)
        return fail_at(job->context->error, job->path, 0,
                       "this safetensors file is not a sparsum model, or it is damaged");
    int64_t version = text_to_count(text_of(metadata_text(job, "version")));
    if (version > MODEL_VERSION)
        return fail_at(job->context->error, job->path, 0,
                       "the model has format version %s, from a newer sparsum; this one reads up to version "
                       "%d, so upgrade it",
                       phrase_count(version).text, MODEL_VERSION);
    checksum sum;
    if (version < 1 || !checksum_of_metadata(job->metadata, &sum) ||
        strcmp(sum.text, metadata_text(job, "crc32")) != 0)
        return damaged(job, "its header", "fails its checksum");
    return SPARSUM_OK;
}

/* Appending a model to a file would otherwise leave the earlier one in use. */
static sparsum_status check_end(const loader *job)
{
    int64_t last = 0;
    for (void *entry = json_object_iter(job->header); entry;
         entry = json_object_iter_next(job->header, entry)) {
        const json_t *offsets = json_object_get(json_object_iter_value(entry), "data_offsets");
        last = larger(last, json_integer_value(json_array_get(offsets, 1)));
    }
    return last < job->data_bytes ? damaged(job, "the file", "goes on after its last array") : SPARSUM_OK;
}

/* An array whose type or number of dimensions this version doesn't know is taken as plain bytes: its checksum
 * is still checked, and whatever needs it will find its shape wrong. */
static array_shape shape_of(json_t *description, int64_t bytes)
{
    const char *type_name = json_string_value(json_object_get(description, "dtype"));
    json_t *sizes = json_object_get(description, "shape");
    json_int_t length = -1;
    json_int_t width = 1;
    bool matrix = json_array_size(sizes) == 2;
    bool known = type_name && (matrix ? json_unpack(sizes, "[II!]", &length, &width)
                                      : json_unpack(sizes, "[I!]", &length)) == 0;
    for (element_type type = 0; type < ELEMENT_TYPES && known && length >= 0 && width >= 0; type++) {
        int64_t needed;
        if (strcmp(ELEMENT_NAMES[type], type_name) == 0 && !__builtin_mul_overflow(length, width, &needed) &&
            !__builtin_mul_overflow(needed, element_size(type), &needed) && needed == bytes)
            return (array_shape){type, length, matrix ? width : VECTOR};
    }
    return (array_shape){ELEMENT_U8, bytes, VECTOR};
}

static sparsum_status load_array(loader *job, const char *name, const char *expected)
{
    phrase quoted = phrase_quoted(text_of(name));
    json_t *description = json_object_get(job->header, name);
    json_int_t begin = -1;
    json_int_t end = -1;
    if (json_unpack(description, "{s:[II!]}", "data_offsets", &begin, &end) != 0 || begin < 0 || end < begin)
        return damaged(job, quoted.text, "is missing");
    if (end > job->data_bytes)
        return damaged(job, quoted.text, "is cut short");
    array_shape shape = shape_of(description, end - begin);
    void *data;
    if (model_add_array(job->model, name, shape, &data, job->context->error) == SPARSUM_OK)
        read_in_parallel(job->context, job->descriptor, job->path, data, job->data_begin + begin,
                         end - begin);
    if (!context_ok(job->context))
        return context_status(job->context);
    checked_bytes whole = check_bytes(job->context, data, end - begin);
    if (strcmp(checksum_of_array(description, &whole, 1).text, expected) != 0)
        return damaged(job, quoted.text, "fails its checksum");
    if (!array_is_finite(job->context, shape, data))
        return damaged(job, quoted.text, "holds NaN or an infinity");
    return context_progress(job->context, "loading", (double)end / (double)larger(1, job->data_bytes));
}

/* The metadata lists the model's arrays, by their checksums. Others in the file are not ours. */
static sparsum_status load_contents(loader *job)
{
    sparsum_status status =
        model_new(job->path, metadata_text(job, "kind"), &job->model, job->context->error);
    for (void *entry = json_object_iter(job->metadata); entry && status == SPARSUM_OK;
         entry = json_object_iter_next(job->metadata, entry)) {
        const char *key = json_object_iter_key(entry);
        const char *value = metadata_text(job, key);
        if (strncmp(key, OPTION_PREFIX, strlen(OPTION_PREFIX)) == 0)
            status = model_add_property(job->model, key + strlen(OPTION_PREFIX), value, job->context->error);
        else if (strncmp(key, CHECKSUM_PREFIX, strlen(CHECKSUM_PREFIX)) == 0)
            status = load_array(job, key + strlen(CHECKSUM_PREFIX), value);
    }
    return status;
}

/* A vector of this type, and whatever length it has. */
static sparsum_status require_vector(const loader *job, const char *name, element_type type, void *data,
                                     int64_t *length)
{
    const named_array *array = model_find_array(job->model, name);
    *length = array ? array->shape.length : 0;
    return model_require_array(job->model, name, (array_shape){type, *length, VECTOR}, data,
                               job->context->error);
}

static sparsum_status load_range(const loader *job, const id_names *names, sparsum_ids **ids)
{
    const int32_t *range;
    array_shape pair = {ELEMENT_I32, 2, VECTOR};
    if (model_require_array(job->model, names->range, pair, &range, job->context->error) != SPARSUM_OK)
        return context_status(job->context);
    if (range[0] < 0 || range[1] < 0)
        return damaged(job, names->range, "is negative");
    return ids_new_range(range[0], range[1], ids, job->context->error);
}

static sparsum_status load_ids(const loader *job, const id_names *names, sparsum_ids **ids)
{
    if (strcmp(metadata_text(job, names->type), "range") == 0)
        return load_range(job, names, ids);
    if (strcmp(metadata_text(job, names->type), "text") != 0)
        return fail_at(job->context->error, job->path, 0,
                       "its ids are of a type that needs a newer sparsum; upgrade this one");
    const int64_t *offsets = NULL;
    const char *bytes = NULL;
    int64_t offset_count;
    int64_t byte_count = 0;
    sparsum_status status =
        UNTIL_FAILURE(require_vector(job, names->offsets, ELEMENT_I64, &offsets, &offset_count),
                      require_vector(job, names->bytes, ELEMENT_U8, &bytes, &byte_count));
    if (status != SPARSUM_OK)
        return status;
    if (offset_count < 1 || offset_count - 1 > INT32_MAX)
        return damaged(job, names->offsets, "has the wrong shape");
    status = ids_new_stored(offsets, (int32_t)(offset_count - 1), bytes, byte_count, job->context->threads,
                            ids, job->context->error);
    if (status != SPARSUM_BAD_DATA)
        return status;
    error_clear(job->context->error);
    return damaged(job, names->offsets, "gives impossible or repeated ids");
}

static sparsum_status load_history(const loader *job, sparsum_ids *const ids[2])
{
    csr history = {.rows = ids[SPARSUM_ROWS]->count, .columns = ids[SPARSUM_COLUMNS]->count};
    array_shape offsets = {ELEMENT_I64, (int64_t)history.rows + 1, VECTOR};
    sparsum_status status = UNTIL_FAILURE(
        model_require_array(job->model, HISTORY_OFFSETS, offsets, &history.offsets, job->context->error),
        require_vector(job, HISTORY_COLUMNS, ELEMENT_I32, &history.indices, &history.entries));
    if (status != SPARSUM_OK)
        return status;
    if (!csr_is_valid(job->context, &history))
        return damaged(job, "its history", "is out of order or out of range");
    model_set_data(job->model, ids, &history);
    model_restore_symbols(job->model);
    return SPARSUM_OK;
}

sparsum_status sparsum_model_load(sparsum_context *context, const char *path, sparsum_model **model,
                                  sparsum_error *error)
{
    if (!context || !path || !model)
        return fail_null(error);
    call own = call_begin(context, PHASE_READ, error);
    loader job = {
        .context = context, .path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    sparsum_ids *ids[2] = {NULL, NULL};
    UNTIL_FAILURE(read_header(&job), check_metadata(&job), load_contents(&job), check_end(&job));
    for (int axis = 0; axis < 2 && context_ok(context); axis++) {
        char key[32];
        snprintf(key, sizeof key, ID_TYPE_PREFIX "%s", ID_NAMES[axis].type);
        if (load_ids(&job, &ID_NAMES[axis], &ids[axis]) == SPARSUM_OK)
            snprintf(ids[axis]->type, ID_TYPE_ROOM, "%s", metadata_text(&job, key));
    }
    if (ids[SPARSUM_ROWS] && ids[SPARSUM_COLUMNS])
        load_history(&job, ids);
    *model = job.model;
    ids_free(ids[SPARSUM_ROWS]);
    ids_free(ids[SPARSUM_COLUMNS]);
    json_decref(job.header);
    if (job.descriptor >= 0)
        close(job.descriptor);
    return model_finish(call_end(own), model);
}
