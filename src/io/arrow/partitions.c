#include "io/arrow/partitions.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Undoes escapes such as %3A. A file's name fits. */
static int32_t put_unescaped(const char *at, const char *end, char *to)
{
    int32_t length = 0;
    for (; at < end && length < 255; at++) {
        bool escaped = *at == '%' && end - at > 2 && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        to[length++] = (char)(escaped ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += escaped ? 2 : 0;
    }
    to[length] = '\0';
    return length;
}

int32_t find_partitions(const part_list *parts, int32_t part, partition found[MOST_PARTITIONS])
{
    int32_t count = 0;
    const char *begin = parts->paths[part] + parts->common_bytes;
    for (const char *end;
         (parts->count > 1 || parts->folder_bytes) && count < MOST_PARTITIONS && (end = strchr(begin, '/'));
         begin = end + 1) {
        const char *sign = memchr(begin, '=', (size_t)(end - begin));
        if (!sign || sign == begin)
            continue;
        partition *own = &found[count++];
        *own = (partition){.buffers = {NULL, own->offsets, own->value},
                           .array = {.length = 1, .n_buffers = 3, .buffers = own->buffers}};
        put_unescaped(begin, sign, own->name);
        own->offsets[1] = put_unescaped(sign + 1, end, own->value);
        if (strcmp(own->value, "__HIVE_DEFAULT_PARTITION__") == 0 || strcmp(own->value, "NULL") == 0)
            own->offsets[1] = 0;
    }
    return count;
}
