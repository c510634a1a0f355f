/* Our number parsers and printers against the C library's. */
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/digits.h"
#include "check.h"
#include "io/text/numbers.h"
#include "io/text/times.h"
#include "samples.h"

enum { TRIALS = 200000 };

static void check_float(float value)
{
    char text[DIGITS_ROOM];
    *digits_of_float(text, value) = '\0';
    if (strtof(text, NULL) != value)
        check_failed(__FILE__, __LINE__, "%.9g was printed as %s", value, text);
    double parsed;
    float narrow;
    CHECK(parse_plain_number(text_of(text), &parsed) && narrow_to_float(parsed, &narrow) && narrow == value);
}

static void floats_read_back_exactly(void)
{
    uint64_t state = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint32_t bits = next_below(&state, 0x7f800000) | (uint32_t)(trial & 1) << 31;
        float value;
        memcpy(&value, &bits, sizeof value);
        check_float(value);
    }
    for (int exponent = -149; exponent < 128; exponent++) {
        float power = ldexpf(1, exponent);
        check_float(power);
        check_float(nextafterf(power, 0));
        check_float(nextafterf(power, INFINITY));
    }
    check_float(FLT_MAX);
}

static void floats_are_short(void)
{
    static const char *const texts[] = {"0",     "1",         "-2.5",   "0.1",    "0.3",
                                        "100",   "1234567",   "0.0001", "1.5e-5", "1e10",
                                        "3.125", "100000000", "1e-45",  "99.999", "0.04"};
    for (int index = 0; index < COUNT_OF(texts); index++) {
        char text[DIGITS_ROOM];
        *digits_of_float(text, strtof(texts[index], NULL)) = '\0';
        if (strcmp(text, texts[index]) != 0)
            check_failed(__FILE__, __LINE__, "%s was printed as %s", texts[index], text);
    }
}

static void integers_match_printf(void)
{
    uint64_t state = 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t bits = (uint64_t)next_below(&state, UINT32_MAX) << 32 | next_below(&state, UINT32_MAX);
        int64_t value = trial == 0 ? INT64_MIN : (int64_t)bits / ((int64_t)1 << trial % 63);
        char ours[DIGITS_ROOM] = {0};
        char theirs[DIGITS_ROOM];
        *digits_of_integer(ours, value) = '\0';
        int length = snprintf(theirs, sizeof theirs, "%" PRId64, value);
        CHECK(strcmp(ours, theirs) == 0);
        int64_t scanned;
        if (value >= 0 && length <= 18)
            CHECK(scan_digits(ours, &scanned) == ours + length && scanned == value);
    }
}

static void numbers_match_strtod(void)
{
    static const char *const formats[] = {"%.1f", "%.3f", "%.17g", "%.25e", "%+G"};
    uint64_t state = 3;
    for (int trial = 0; trial < TRIALS; trial++) {
        double value =
            ldexp((double)next_below(&state, UINT32_MAX) - 2e9, (int)next_below(&state, 160) - 110);
        char text[128];
        snprintf(text, sizeof text, formats[trial % COUNT_OF(formats)], value);
        double parsed;
        CHECK(parse_plain_number(text_of(text), &parsed));
        CHECK_NEAR(parsed, strtod(text, NULL), 2 * DBL_EPSILON * fabs(strtod(text, NULL)));
    }
}

static void other_text_is_no_number(void)
{
    static const char *const texts[] = {"",     "-",   ".",     "e5",  "1e",  "1e+",   "nan", "inf",
                                        "0x10", "1 2", "1.2.3", "3,5", "--1", "1e999", "4%"};
    for (int index = 0; index < COUNT_OF(texts); index++)
        CHECK(!parse_plain_number(text_of(texts[index]), &(double){0}));
    static const char *const badly_grouped[] = {"1,23.5",   "1234,567.5", "0,123.5",
                                                "1,2345.5", "1.5,000",    "1,,000"};
    for (int index = 0; index < COUNT_OF(badly_grouped); index++)
        CHECK(!is_number(text_of(badly_grouped[index])));
}

static void long_whole_times_match_strtod(void)
{
    uint64_t state = 5;
    for (int trial = 0; trial < 20000; trial++) {
        char text[20] = "";
        uint32_t length = 1 + next_below(&state, 15);
        for (uint32_t at = 0; at < length; at++)
            text[at] = (char)('0' + next_below(&state, 10));
        double parsed;
        CHECK(parse_time(text_of(text), SPARSUM_DATES_AUTO, &parsed) && parsed == strtod(text, NULL));
        text[next_below(&state, length)] = ":/x\xb1"[trial % 4];
        CHECK(length < 9 || !parse_time(text_of(text), SPARSUM_DATES_AUTO, &parsed));
    }
}

static void dates_match_gmtime(void)
{
    static const struct {
        const char *format;
        time_t zone;
        sparsum_date_order order;
    } styles[] = {{.format = "%Y-%m-%dT%H:%M:%SZ"},
                  {.format = "%Y-%m-%d %H:%M:%S", .order = SPARSUM_DATES_DMY},
                  {.format = "%Y/%m/%d %H:%M:%S UTC"},
                  {.format = "%Y-%m-%dT%H:%M:%S+05:30", .zone = 19800},
                  {.format = "%Y-%m-%d %H:%M:%S.000 -0800", .zone = -28800},
                  {.format = "%d.%m.%Y %H:%M:%S"},
                  {.format = "%d-%b-%Y %H:%M:%S"},
                  {.format = "%B %d, %Y %H:%M:%S"},
                  {.format = "%d/%m/%Y, %H:%M:%S", .order = SPARSUM_DATES_DMY},
                  {.format = "%m/%d/%Y %I:%M:%S %p", .order = SPARSUM_DATES_MDY}};
    uint64_t state = 4;
    for (int trial = 0; trial < TRIALS / 10; trial++) {
        time_t moment = 2 * (time_t)next_below(&state, UINT32_MAX) - 3000000000;
        time_t local = moment + styles[trial % COUNT_OF(styles)].zone;
        struct tm parts;
        char text[64];
        CHECK(strftime(text, sizeof text, styles[trial % COUNT_OF(styles)].format, gmtime_r(&local, &parts)) >
              0);
        double parsed;
        CHECK(parse_time(text_of(text), styles[trial % COUNT_OF(styles)].order, &parsed));
        CHECK_NEAR(parsed, moment, 0);
    }
    static const char *const wrong[] = {"2023-02-29",       "2024-13-01",         "2024 1 2",
                                        "May May 2024",     "01/02/2024",         "2024-01-02T",
                                        "2024-01-02 10:61", "2024-01-02 13:04 PM"};
    for (int index = 0; index < COUNT_OF(wrong); index++)
        CHECK(!parse_time(text_of(wrong[index]), SPARSUM_DATES_AUTO, &(double){0}));
}

int main(void)
{
    RUN(floats_read_back_exactly);
    RUN(floats_are_short);
    RUN(integers_match_printf);
    RUN(numbers_match_strtod);
    RUN(other_text_is_no_number);
    RUN(long_whole_times_match_strtod);
    RUN(dates_match_gmtime);
    return 0;
}
