/* A model of any kind: ids, the history that it was fitted to, options as text, and named arrays.
 * Nothing here knows what a kind's arrays mean. */
#pragma once

#include "runtime/options.h"
#include "table/csr.h"
#include "table/ids/ids.h"

typedef enum element_type { ELEMENT_U8, ELEMENT_I32, ELEMENT_I64, ELEMENT_F32, ELEMENT_TYPES } element_type;

/* A vector has a `width` of VECTOR; a matrix is stored row by row. */
enum { VECTOR = -1 };

typedef struct array_shape {
    element_type type;
    int64_t length, width;
} array_shape;

typedef struct named_array {
    const char *name;
    array_shape shape;
    const void *data;
    bool partial; /* like the history: `data` has only this rank's entries, and the shape is that of all */
} named_array;

typedef struct property {
    const char *name, *value;
} property;

/* What serving works out from the arrays when it is first needed. It is never saved. */
typedef enum derived_array { CODED_VECTORS, LISTING_BIASES, DERIVED_ARRAYS } derived_array;

struct sparsum_model {
    char *name; /* for messages */
    sparsum_model_summary summary;
    sparsum_ids *ids[2];
    csr history; /* a pattern; if it is partial, the model cannot recommend */
    property *properties;
    int32_t property_count;
    named_array *arrays;
    int32_t array_count;
    void *derived[DERIVED_ARRAYS];
    struct head_start *head_start; /* on its file, or NULL */
    void (*end_head_start)(struct head_start *own);
};

/* An empty model, to be given properties and arrays, and then its data. */
sparsum_status model_new(const char *name, const char *kind, sparsum_model **model, sparsum_error *error);

/* Shares the ids and the matrix's pattern. */
void model_set_data(sparsum_model *model, sparsum_ids *const ids[2], const csr *history);
sparsum_status model_add_property(sparsum_model *model, const char *name, const char *value,
                                  sparsum_error *error);

sparsum_status model_add_number(sparsum_model *model, const char *name, float value, sparsum_error *error);

/* Records the options that it was fitted with. The `listed` properties, up to one without a name, come first;
 * one without a value is the option of that name. */
sparsum_status model_record_options(sparsum_model *model, const option_table *table, const void *options,
                                    const property *listed, sparsum_error *error);

/* Ends the making of a model: frees it and leaves NULL unless `status`, which it returns, is fine. */
sparsum_status model_finish(sparsum_status status, sparsum_model **model);

/* Adds a zeroed array, with ID_SLACK spare bytes after it, and points `*data` at it to be filled. */
sparsum_status model_add_array(sparsum_model *model, const char *name, array_shape shape, void *data,
                               sparsum_error *error);

/* Adds a whole array of another model, with no copy. */
sparsum_status model_share_array(sparsum_model *model, const named_array *array, sparsum_error *error);

/* A method's array: what it is called, and the address of the pointer to it. */
typedef struct array_place {
    const char *name;
    array_shape shape;
    void *pointer;
} array_place;

sparsum_status model_add_arrays(sparsum_model *model, const array_place *places, int count,
                                sparsum_error *error);
sparsum_status model_require_arrays(const sparsum_model *model, const array_place *places, int count,
                                    sparsum_error *error);

/* Makes the symbols of the columns' ids an array, which is saved; and gives them back to the ids of a loaded
 * model. */
sparsum_status model_keep_symbols(sparsum_model *model, sparsum_error *error);
void model_restore_symbols(sparsum_model *model);

/* Shares the values of the history, for a model that serves from them. */
sparsum_status model_keep_ratings(sparsum_model *model, const float *values, sparsum_error *error);

/* The history with those values, which are NULL if the model kept none. */
csr model_ratings(const sparsum_model *model);

/* How many entries each column has. Every recommender keeps them. */
static inline array_place popularity_place(const sparsum_model *model, void *pointer)
{
    array_place place = {"column_entries", {ELEMENT_I32, model->summary.columns, VECTOR}, pointer};
    return place;
}

/* NULL if there is none. */
const named_array *model_find_array(const sparsum_model *model, const char *name);

/* Points `*data` at the array, or calls the model damaged if it has none of this name and shape. */
sparsum_status model_require_array(const sparsum_model *model, const char *name, array_shape shape,
                                   void *data, sparsum_error *error);

/* NULL until one is kept. Threads may race to make it, and all then get the first that was kept. */
const void *model_derived(const sparsum_model *model, derived_array which);
const void *model_keep_derived(const sparsum_model *model, derived_array which, void *made);

/* A file with NaN or an infinity would not load. */
bool array_is_finite(const sparsum_context *context, array_shape shape, const void *data);

static inline size_t element_size(element_type type)
{
    return type == ELEMENT_U8 ? 1 : type == ELEMENT_I64 ? 8 : 4;
}

static inline int64_t shape_elements(array_shape shape)
{
    return shape.width == VECTOR ? shape.length : shape.length * shape.width;
}

static inline int64_t shape_bytes(array_shape shape)
{
    return shape_elements(shape) * (int64_t)element_size(shape.type);
}
