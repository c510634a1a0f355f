#include "io/arrow/cells.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/digits.h"

__extension__ typedef __int128 wide_integer;
__extension__ typedef unsigned __int128 wide_count;

enum { MOST_SCALE = 38, VIEW_BYTES = 16, INLINE_VIEW_BYTES = 12, UUID_BYTES = 16 };

static cell_type integer_type(const char *format)
{
    static const char CODES[] = "cCsSiIlL";
    const char *code = format[0] && !format[1] ? strchr(CODES, format[0]) : NULL;
    return !code ? (cell_type){0}
                 : (cell_type){.kind = (code - CODES) % 2 ? CELL_UNSIGNED : CELL_SIGNED,
                               .bytes = 1 << (code - CODES) / 2};
}

/* "d:PRECISION,SCALE[,BITS]". Of 256 bits, a precision up to 38 fills only the lower half. */
static cell_type decimal_type(const char *format)
{
    char *end;
    long precision = strtol(format + 2, &end, 10);
    long scale = *end == ',' ? strtol(end + 1, &end, 10) : -1;
    long bits = *end == ',' ? strtol(end + 1, &end, 10) : 128;
    bool known = precision <= MOST_SCALE && scale >= 0 && scale <= MOST_SCALE &&
                 (bits == 32 || bits == 64 || bits == 128 || bits == 256);
    return known ? (cell_type){CELL_DECIMAL, (int32_t)bits / 8, .scale = (int32_t)scale} : (cell_type){0};
}

static cell_type time_type(const char *format)
{
    static const char UNITS[] = "smun";
    if (strcmp(format, "tdD") == 0)
        return (cell_type){CELL_TIMESTAMP, 4, .seconds = 86400};
    const char *unit = format[1] && format[2] && strchr("dstD", format[1]) ? strchr(UNITS, format[2]) : NULL;
    if (!unit)
        return (cell_type){0};
    return (cell_type){format[1] == 'd' || format[1] == 's' ? CELL_TIMESTAMP : CELL_DURATION,
                       format[1] == 't' && unit < UNITS + 2 ? 4 : 8, 3 * (int32_t)(unit - UNITS),
                       .seconds = 1};
}

static cell_type value_type(const char *format)
{
    static const struct {
        const char *format;
        cell_kind kind;
        int32_t bytes;
    } PLAIN[] = {{"n", CELL_NULL, 0},        {"b", CELL_BOOLEAN, 0},     {"e", CELL_FLOAT, 2},
                 {"f", CELL_FLOAT, 4},       {"g", CELL_FLOAT, 8},       {"u", CELL_TEXT, 4},
                 {"z", CELL_TEXT, 4},        {"U", CELL_TEXT, 8},        {"Z", CELL_TEXT, 8},
                 {"vu", CELL_TEXT_VIEW, 16}, {"vz", CELL_TEXT_VIEW, 16}, {"_pli128", CELL_DECIMAL, 16}};
    for (int at = 0; at < COUNT_OF(PLAIN); at++)
        if (strcmp(format, PLAIN[at].format) == 0)
            return (cell_type){
                .kind = PLAIN[at].kind, .bytes = PLAIN[at].bytes, .binary = strpbrk(format, "zZ") != NULL};
    int64_t width = strncmp(format, "w:", 2) == 0 ? text_to_count(text_of(format + 2)) : -1;
    if (width > 0 && width <= INT32_MAX)
        return (cell_type){.kind = CELL_FIXED_TEXT, .bytes = (int32_t)width, .binary = true};
    return strncmp(format, "d:", 2) == 0 ? decimal_type(format)
           : format[0] == 't'            ? time_type(format)
                                         : integer_type(format);
}

/* Metadata is a count, and then each key and value after its length. */
static bool is_uuid(const arrow_schema *field)
{
    const char *at = field->metadata;
    int32_t count = 0;
    if (at && strcmp(field->format, "w:16") == 0)
        memcpy(&count, at, sizeof count);
    for (int32_t length = 0; count > 0; count--) {
        sparsum_text pair[2];
        for (int side = 0; side < 2; side++) {
            at += sizeof length + (size_t)length;
            memcpy(&length, at, sizeof length);
            pair[side] = (sparsum_text){at + sizeof length, (size_t)length};
        }
        if (text_spells(pair[0], "ARROW:extension:name"))
            return text_spells(pair[1], "arrow.uuid");
    }
    return false;
}

cell_type cell_type_of(const arrow_schema *field)
{
    if (is_uuid(field))
        return (cell_type){.kind = CELL_UUID, .bytes = UUID_BYTES};
    if (!field->dictionary)
        return value_type(field->format);
    cell_type index = integer_type(field->format);
    cell_type type =
        index.kind && !field->dictionary->dictionary ? value_type(field->dictionary->format) : (cell_type){0};
    type.index_bytes = type.kind ? index.bytes : 0;
    type.signed_index = index.kind == CELL_SIGNED;
    return type;
}

const char *cell_type_name(const cell_type *type)
{
    static const char *const INTEGERS[] = {"uint8", "uint16", "uint32", "uint64"};
    if (type->kind == CELL_SIGNED || type->kind == CELL_UNSIGNED)
        return INTEGERS[__builtin_ctz((unsigned)type->bytes)] + (type->kind == CELL_SIGNED);
    return type->kind == CELL_FLOAT                         ? (type->bytes == 8 ? "float64" : "float32")
           : type->kind == CELL_DECIMAL && type->scale == 0 ? "int"
           : type->kind == CELL_UUID                        ? "UUID"
           : type->binary                                   ? "bytes"
                                                            : "";
}

bool array_suits(const cell_type *type, const arrow_array *array)
{
    if (type->index_bytes && (array->n_buffers != 2 || !array->dictionary))
        return false;
    const arrow_array *values = type->index_bytes ? array->dictionary : array;
    return type->kind <= CELL_NULL ||
           values->n_buffers >= 2 + (type->kind == CELL_TEXT || type->kind == CELL_TEXT_VIEW);
}

static bool has_bit(const void *bits, int64_t at)
{
    return ((const uint8_t *)bits)[at >> 3] >> (at & 7) & 1;
}

/* Buffers need not be aligned. */
ALWAYS_INLINE int64_t integer_at(const void *buffer, int64_t at, int32_t bytes, bool is_signed)
{
    const char *from = (const char *)buffer + at * bytes;
    uint64_t value = 0;
    if (bytes == 8)
        memcpy(&value, from, 8);
    else if (bytes == 4)
        memcpy(&value, from, 4);
    else
        memcpy(&value, from, (size_t)bytes);
    int spare = 64 - 8 * bytes;
    return is_signed ? (int64_t)(value << spare) >> spare : (int64_t)value;
}

static double float_at(const cell_type *type, arrow_cell cell)
{
    uint64_t bits = (uint64_t)integer_at(cell.array->buffers[1], cell.at, type->bytes, false);
    double number;
    memcpy(&number, &bits, sizeof number);
    if (type->bytes > 2)
        return type->bytes == 8 ? number : float_from_bits((uint32_t)bits);
    int exponent = (int)(bits >> 10 & 31);
    int fraction = (int)(bits & 1023);
    number = exponent == 31 ? (fraction ? NAN : INFINITY)
                            : ldexp(fraction + (exponent ? 1024 : 0), (int)larger(exponent, 1) - 25);
    return bits >> 15 ? -number : number;
}

static wide_integer decimal_at(const cell_type *type, arrow_cell cell)
{
    if (type->bytes <= 8)
        return integer_at(cell.array->buffers[1], cell.at, type->bytes, true);
    wide_integer value;
    memcpy(&value, (const char *)cell.array->buffers[1] + cell.at * type->bytes, sizeof value);
    return value;
}

ALWAYS_INLINE bool is_null(const arrow_array *array, int64_t at)
{
    return array->null_count != 0 && array->buffers[0] && !has_bit(array->buffers[0], at);
}

arrow_cell cell_at(const cell_type *type, const arrow_array *array, int64_t row)
{
    arrow_cell cell = {array, array->offset + row};
    if (type->kind <= CELL_NULL || is_null(array, cell.at))
        return (arrow_cell){0};
    if (type->index_bytes) {
        int64_t index = integer_at(array->buffers[1], cell.at, type->index_bytes, type->signed_index);
        if ((uint64_t)index >= (uint64_t)array->dictionary->length)
            return (arrow_cell){0};
        cell = (arrow_cell){array->dictionary, array->dictionary->offset + index};
        if (is_null(cell.array, cell.at))
            return (arrow_cell){0};
    }
    return type->kind == CELL_FLOAT && isnan(float_at(type, cell)) ? (arrow_cell){0} : cell;
}

ALWAYS_INLINE void fill_codes(const arrow_array *array, int64_t first, const int64_t *rows, int count,
                              int64_t *codes, int32_t bytes, bool is_signed)
{
    for (int at = 0; at < count; at++) {
        int64_t place = array->offset + first + (rows ? rows[at] : at);
        codes[at] = is_null(array, place) ? -1 : integer_at(array->buffers[1], place, bytes, is_signed);
    }
}

void cell_codes(const cell_type *type, const arrow_array *array, int64_t first, const int64_t *rows,
                int count, int64_t *codes)
{
    bool whole = type->kind == CELL_SIGNED || type->kind == CELL_UNSIGNED;
    int32_t bytes = type->index_bytes ? type->index_bytes : whole ? type->bytes : 0;
    bool is_signed = type->index_bytes ? type->signed_index : type->kind == CELL_SIGNED;
    if (bytes == 0)
        memset(codes, -1, (size_t)count * sizeof *codes);
    else if (bytes == 8)
        fill_codes(array, first, rows, count, codes, 8, true);
    else if (bytes == 4 && is_signed)
        fill_codes(array, first, rows, count, codes, 4, true);
    else
        fill_codes(array, first, rows, count, codes, bytes, is_signed);
}

static int64_t ticks_in_a_second(const cell_type *type)
{
    return (const int64_t[]){1, 1000, 1000000, 1000000000}[type->scale / 3];
}

ALWAYS_INLINE double seconds_of(int64_t whole, int64_t ticks, int32_t unit)
{
    int64_t seconds = whole / ticks;
    return (double)seconds * unit + (double)(whole % ticks) / (double)ticks;
}

double cell_number(const cell_type *type, arrow_cell cell)
{
    const void *values = cell.array->buffers[1];
    if (type->kind == CELL_FLOAT)
        return float_at(type, cell);
    if (type->kind == CELL_BOOLEAN)
        return has_bit(values, cell.at);
    if (type->kind == CELL_DECIMAL)
        return (double)decimal_at(type, cell) / pow(10, type->scale);
    int64_t whole = integer_at(values, cell.at, type->bytes, type->kind != CELL_UNSIGNED);
    if (type->kind <= CELL_UNSIGNED)
        return type->kind == CELL_SIGNED ? (double)whole : (double)(uint64_t)whole;
    return seconds_of(whole, ticks_in_a_second(type), type->seconds);
}

/* With constant ticks, it needs no division. */
ALWAYS_INLINE void fill_seconds(const int64_t *wholes, int count, int64_t ticks, double *numbers)
{
    for (int at = 0; at < count; at++)
        numbers[at] = seconds_of(wholes[at], ticks, 1);
}

bool cell_numbers(const cell_type *type, const arrow_array *array, int64_t first, int count, double *numbers)
{
    if (!has_number(type) || type->index_bytes || (array->null_count != 0 && array->buffers[0]))
        return false;
    const char *values = (const char *)array->buffers[1] + (array->offset + first) * type->bytes;
    int64_t wholes[MOST_NUMBERS];
    bool of_time = type->kind >= CELL_DURATION && type->bytes == 8;
    if (of_time || type->kind == CELL_SIGNED)
        cell_codes(&(cell_type){.kind = CELL_SIGNED, .bytes = type->bytes}, array, first, NULL, count,
                   wholes);
    if (type->kind == CELL_SIGNED || (of_time && type->scale == 0))
        fill_seconds(wholes, count, 1, numbers);
    else if (of_time && type->scale == 3)
        fill_seconds(wholes, count, 1000, numbers);
    else if (of_time && type->scale == 6)
        fill_seconds(wholes, count, 1000000, numbers);
    else if (of_time)
        fill_seconds(wholes, count, 1000000000, numbers);
    else if (type->kind == CELL_FLOAT && type->bytes == 8)
        memcpy(numbers, values, (size_t)count * sizeof *numbers);
    else if (type->kind == CELL_FLOAT && type->bytes == 4)
        for (int at = 0; at < count; at++)
            numbers[at] = float_from_bits((uint32_t)integer_at(values, at, 4, false));
    else
        for (int at = 0; at < count; at++)
            numbers[at] = cell_number(type, (arrow_cell){array, array->offset + first + at});
    int odd = 0;
    for (int at = 0; at < count; at++)
        odd |= !(fabs(numbers[at]) <= FLT_MAX);
    return !odd;
}

sparsum_text cell_bytes(const cell_type *type, arrow_cell cell)
{
    const void **buffers = cell.array->buffers;
    if (type->kind == CELL_BOOLEAN)
        return text_of(has_bit(buffers[1], cell.at) ? "True" : "False");
    if (type->kind == CELL_TEXT) {
        int64_t begin = integer_at(buffers[1], cell.at, type->bytes, true);
        int64_t end = integer_at(buffers[1], cell.at + 1, type->bytes, true);
        return end > begin ? (sparsum_text){(const char *)buffers[2] + begin, (size_t)(end - begin)}
                           : text_of("");
    }
    const char *value = (const char *)buffers[1] + cell.at * type->bytes;
    if (type->kind != CELL_TEXT_VIEW)
        return (sparsum_text){value, (size_t)type->bytes};
    /* A length, and then a short text itself; or its start, its buffer and its offset there. */
    int32_t view[VIEW_BYTES / 4];
    memcpy(view, value, sizeof view);
    return (sparsum_text){view[0] <= INLINE_VIEW_BYTES ? value + 4
                                                       : (const char *)buffers[2 + view[2]] + view[3],
                          (size_t)view[0]};
}

static sparsum_text spell_decimal(wide_integer value, int32_t scale, cell_room *room)
{
    char *end = room->bytes + sizeof room->bytes;
    char *begin = end;
    int32_t place = 0;
    for (wide_count rest = value < 0 ? -(wide_count)value : (wide_count)value; rest > 0 || place <= scale;
         rest /= 10) {
        if (place++ == scale && scale > 0)
            *--begin = '.';
        *--begin = (char)('0' + (int)(rest % 10));
    }
    if (value < 0)
        *--begin = '-';
    return (sparsum_text){begin, (size_t)(end - begin)};
}

/* Down to the day, the minute, the second or a thousandth of the last, whichever is exact. */
static char *spell_timestamp(const cell_type *type, int64_t value, char *out)
{
    int64_t ticks = ticks_in_a_second(type);
    int64_t rest = (value % ticks + ticks) % ticks;
    time_t seconds = (value / ticks - (value % ticks < 0)) * type->seconds;
    struct tm day;
    if (!gmtime_r(&seconds, &day))
        return digits_of_integer(out, seconds);
    out += sprintf(out, "%04d-%02d-%02d", day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
    if (rest || seconds % 86400)
        out += sprintf(out, "T%02d:%02d", day.tm_hour, day.tm_min);
    if (rest || day.tm_sec)
        out += sprintf(out, ":%02d", day.tm_sec);
    int digits = type->scale;
    for (; rest && rest % 1000 == 0; rest /= 1000)
        digits -= 3;
    return rest ? out + sprintf(out, ".%0*d", digits, (int)rest) : out;
}

static sparsum_text spell_uuid(sparsum_text bytes, cell_room *room)
{
    char *out = room->bytes;
    for (int at = 0; at < UUID_BYTES; at++) {
        if (at >= 4 && at <= 10 && at % 2 == 0)
            *out++ = '-';
        *out++ = "0123456789abcdef"[(uint8_t)bytes.data[at] >> 4];
        *out++ = "0123456789abcdef"[bytes.data[at] & 15];
    }
    return (sparsum_text){room->bytes, (size_t)(out - room->bytes)};
}

sparsum_text cell_text(const cell_type *type, arrow_cell cell, cell_room *room)
{
    if (!cell.array)
        return text_of("");
    if (type->kind == CELL_UUID)
        return spell_uuid(cell_bytes(type, cell), room);
    if (type->kind >= CELL_TEXT || type->kind == CELL_BOOLEAN)
        return cell_bytes(type, cell);
    if (type->kind == CELL_DECIMAL)
        return spell_decimal(decimal_at(type, cell), type->scale, room);
    int64_t whole = integer_at(cell.array->buffers[1], cell.at, type->bytes, type->kind != CELL_UNSIGNED);
    if (type->kind == CELL_UNSIGNED && whole < 0)
        return spell_decimal((uint64_t)whole, 0, room);
    char *out = room->bytes;
    double number = cell_number(type, cell);
    const char *end = type->kind <= CELL_UNSIGNED    ? digits_of_integer(out, whole)
                      : type->kind == CELL_TIMESTAMP ? spell_timestamp(type, whole, out)
                      : number == floor(number)
                          ? out + snprintf(out, sizeof room->bytes, "%.0f", number + 0.0)
                      : type->kind == CELL_FLOAT && type->bytes < 8 ? digits_of_float(out, (float)number)
                                                                    : digits_of_double(out, number);
    return (sparsum_text){out, (size_t)(end - out)};
}
