#include "base/digits.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/portable.h"

static const uint64_t ASCII_ZEROS = 0x3030303030303030U;

/* The 8 digits of a value below 10^8, one a byte, the first in the lowest. Each step halves the
 * digits of all lanes at once, dividing by a multiplication and a shift. */
static inline uint64_t eight_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fU;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fU;
    return tens | (twos - tens * 10) << 8;
}

/* The length comes from comparisons, which are quicker than the digits, so the next field need not wait. */
static inline char *put_short(char *out, uint32_t value)
{
    if (value < 100) {
        uint16_t digits = (uint16_t)((value / 10 | value % 10 << 8 | 0x3030) >> (value < 10 ? 8 : 0));
        memcpy(out, &digits, 2);
        return out + 1 + (value >= 10);
    }
    int count =
        3 + (value >= 1000) + (value >= 10000) + (value >= 100000) + (value >= 1000000) + (value >= 10000000);
    uint64_t digits = (eight_digits(value) | ASCII_ZEROS) >> 8 * (8 - count);
    memcpy(out, &digits, 8);
    return out + count;
}

static inline char *put_eight(char *out, uint64_t value)
{
    uint64_t digits = eight_digits((uint32_t)(value % 100000000)) | ASCII_ZEROS;
    memcpy(out, &digits, 8);
    return out + 8;
}

char *digits_of_integer(char *out, int64_t value)
{
    *out = '-';
    out += value < 0;
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    if (size < 100000000)
        return put_short(out, (uint32_t)size);
    uint64_t high = size / 100000000;
    if (high < 100000000)
        return put_eight(put_short(out, (uint32_t)high), size);
    return put_eight(put_eight(put_short(out, (uint32_t)(high / 100000000)), high), size);
}

static double power_of_ten(int exponent)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23,
                                    1e24, 1e25, 1e26, 1e27, 1e28, 1e29, 1e30, 1e31, 1e32, 1e33, 1e34, 1e35,
                                    1e36, 1e37, 1e38, 1e39, 1e40, 1e41, 1e42, 1e43, 1e44, 1e45, 1e46, 1e47,
                                    1e48, 1e49, 1e50, 1e51, 1e52, 1e53, 1e54, 1e55};
    return exponent >= 0 ? powers[exponent] : 1 / powers[-exponent];
}

/* Finds digits x 10^exponent that round to `value`, which is positive. All such numbers lie between
 * the midpoints to its two neighbours, which are exact in double. Scaled to 9 or 10 digits and
 * narrowed by more than the scaling's error, that interval holds whole numbers; drop digits while it
 * still does. */
static uint64_t short_decimal(float value, int *exponent)
{
    uint32_t bits = float_bits(value);
    double below = ((double)value - float_from_bits(bits - 1)) / 2;
    double above = (bits & 0x7fffff) == 0 && bits > 0x800000 ? 2 * below : below;

    int binary = bits >= 0x800000 ? (int)(bits >> 23) - 127 : ilogbf(value);
    *exponent = (binary * 1233 >> 12) - 8; /* 1233 / 4096 is log10(2) */
    double scale = power_of_ten(-*exponent);
    double scaled = value * scale;
    int64_t outside = (int64_t)((value - below) * scale + 1e-4);
    int64_t highest = (int64_t)((value + above) * scale - 1e-4);
    int dropped = 0;
    for (; highest / 10 > outside / 10; dropped++) {
        highest /= 10;
        outside /= 10;
    }
    *exponent += dropped;
    int64_t nearest = (int64_t)(scaled / power_of_ten(dropped) + 0.5);
    return (uint64_t)(nearest > highest ? highest : nearest <= outside ? outside + 1 : nearest);
}

char *digits_of_float(char *out, float value)
{
    if (value == 0) {
        *out = '0';
        return out + 1;
    }
    *out = '-';
    out += value < 0;
    int exponent;
    int64_t digits = (int64_t)short_decimal(fabsf(value), &exponent);
    int count = 1;
    for (int64_t power = 10; power <= 1000000000; power *= 10)
        count += digits >= power;
    int before_point = count + exponent;
    bool scientific = before_point > 9 || before_point < -3;
    if (!scientific && before_point <= 0) {
        memset(out, '0', 8);
        out[1] = '.';
        return digits_of_integer(out + 2 - before_point, digits);
    }
    if (!scientific && exponent >= 0) {
        memset(digits_of_integer(out, digits), '0', 8);
        return out + before_point;
    }
    /* Written one place up; then those before the point move down. */
    char *end = digits_of_integer(out + 1, digits);
    int moved = scientific ? 1 : before_point;
    for (int at = 0; at < moved; at++) {
        out[at] = out[at + 1];
        out[at + 1] = '.';
    }
    if (!scientific)
        return end;
    end -= count == 1;
    *end = 'e';
    return digits_of_integer(end + 1, before_point - 1);
}

/* Whichever mark the locale has given it. Returns its end. */
static char *with_point(char *number)
{
    char *point = strchr(number, ',');
    if (point)
        *point = '.';
    return number + strlen(number);
}

char *digits_of_double(char *out, double value)
{
    if (fabs(value) < 1e18 && value == floor(value))
        return digits_of_integer(out, (int64_t)value);
    for (int digits = 15; digits == 15 || (digits <= 17 && strtod(out, NULL) != value); digits++)
        snprintf(out, DIGITS_ROOM, "%.*g", digits, value);
    return with_point(out);
}

char *digits_of_rough(char *out, double value)
{
    snprintf(out, DIGITS_ROOM, "%.7g", value);
    return with_point(out);
}

char *digits_of_exact(char *out, exact_number value)
{
    enum { MOST_DECIMALS = 24 };
    int decimals = -value.exponent;
    const char *sign = value.negative ? "-" : "";
    unsigned long long digits = value.digits;
    if (decimals < 0 || decimals > MOST_DECIMALS)
        return out + snprintf(out, DIGITS_ROOM, "%s%llue%d", sign, digits, value.exponent);
    char *end = out + snprintf(out, DIGITS_ROOM, "%s%0*llu", sign, decimals + 1, digits);
    memmove(end - decimals + 1, end - decimals, (size_t)decimals);
    end[-decimals] = '.';
    return end + (decimals > 0);
}
