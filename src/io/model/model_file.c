#include "io/model/model_file.h"

#include <fcntl.h>
#include <isa-l/crc.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MOST_PARTS = 64, THREAD_BYTES = 1 << 20 };

const id_names ID_NAMES[] = {{"row_ids", "row_ids.offsets", "row_ids.bytes", "row_ids.range"},
                             {"column_ids", "column_ids.offsets", "column_ids.bytes", "column_ids.range"}};
const char *const ELEMENT_NAMES[] = {"U8", "I32", "I64", "F32"};

static checksum in_hexadecimal(uLong crc)
{
    checksum sum;
    snprintf(sum.text, sizeof sum.text, "%08x", (unsigned)crc);
    return sum;
}

checked_bytes check_bytes(const sparsum_context *context, const void *data, int64_t bytes)
{
    int parts = context_threads(context, smaller(bytes / THREAD_BYTES, MOST_PARTS), 1);
    uLong crcs[MOST_PARTS];
    PARALLEL_FOR(parts)
    for (int part = 0; part < parts; part++) {
        int64_t begin = bytes * part / parts;
        crcs[part] =
            crc32_gzip_refl(0, (const uint8_t *)data + begin, (uint64_t)(bytes * (part + 1) / parts - begin));
    }
    uLong crc = 0;
    for (int part = 0; part < parts; part++)
        crc = crc32_combine(crc, crcs[part], bytes * (part + 1) / parts - bytes * part / parts);
    return (checked_bytes){crc, bytes};
}

checksum checksum_of_array(const json_t *description, const checked_bytes *parts, int32_t count)
{
    const json_t *type = json_object_get(description, "dtype");
    const json_t *sizes = json_object_get(description, "shape");
    uLong crc = crc32_z(0, (const Bytef *)json_string_value(type), json_string_length(type));
    for (size_t index = 0; index < json_array_size(sizes); index++) {
        char size[32];
        int length = snprintf(size, sizeof size, " %" JSON_INTEGER_FORMAT,
                              json_integer_value(json_array_get(sizes, index)));
        crc = crc32_z(crc, (const Bytef *)size, (size_t)length);
    }
    for (int32_t part = 0; part < count; part++)
        crc = crc32_combine(crc, parts[part].crc, parts[part].bytes);
    return in_hexadecimal(crc);
}

bool checksum_of_metadata(json_t *metadata, checksum *sum)
{
    uint32_t total = 0;
    for (void *entry = json_object_iter(metadata); entry; entry = json_object_iter_next(metadata, entry)) {
        const char *key = json_object_iter_key(entry);
        const char *value = json_string_value(json_object_iter_value(entry));
        if (!value)
            return false;
        if (strcmp(key, "crc32") != 0)
            total += (uint32_t)crc32_z(crc32_z(0, (const Bytef *)key, strlen(key) + 1), (const Bytef *)value,
                                       strlen(value));
    }
    *sum = in_hexadecimal(total);
    return true;
}

bool starts_like_model(const char *bytes, size_t count)
{
    /* No header reaches 4 GB, so the length ends in four zero bytes, which no text has. */
    return count >= LENGTH_BYTES + 2 && memcmp(bytes + 4, "\0\0\0\0{\"", 6) == 0;
}

bool sparsum_is_model_file(const char *path)
{
    struct stat file;
    if (!path || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    char start[LENGTH_BYTES + 2];
    ssize_t count = read(descriptor, start, sizeof start);
    close(descriptor);
    return count > 0 && starts_like_model(start, (size_t)count);
}
