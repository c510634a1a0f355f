/* What saving and loading a model share. docs/formats.md specifies the file: the safetensors layout, with
 * the kind, version, options and checksums in its metadata. */
#pragma once

#include <jansson.h>

#include "model/model.h"

enum { MODEL_VERSION = 1, LENGTH_BYTES = 8, LONGEST_KEY = 256 };

#define METADATA_KEY "__metadata__"
#define OPTION_PREFIX "option."
#define ID_TYPE_PREFIX "type."
#define CHECKSUM_PREFIX "crc32."
#define HISTORY_OFFSETS "history.offsets"
#define HISTORY_COLUMNS "history.columns"

/* The keys and arrays that hold one axis's ids. */
typedef struct id_names {
    const char *type, *offsets, *bytes, *range;
} id_names;

extern const id_names ID_NAMES[2];
extern const char *const ELEMENT_NAMES[ELEMENT_TYPES];

/* Eight hexadecimal digits. */
typedef struct checksum {
    char text[16];
} checksum;

/* The CRC-32 of some bytes. */
typedef struct checked_bytes {
    uint64_t crc;
    int64_t bytes;
} checked_bytes;

checked_bytes check_bytes(const sparsum_context *context, const void *data, int64_t bytes);

/* Over the type and shape in the array's description, then its bytes, which come in parts. */
checksum checksum_of_array(const json_t *description, const checked_bytes *parts, int32_t count);

/* Over every key and value but its own, in any order. False if a value is not a string. */
bool checksum_of_metadata(json_t *metadata, checksum *sum);

/* Whether these first bytes of a file are a header's length and the start of its JSON. */
bool starts_like_model(const char *bytes, size_t count);
