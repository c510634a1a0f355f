#include "io/text/times.h"

#include <math.h>

#include "io/text/numbers.h"
#include "io/text/scanner.h"

static bool accept_digits(scanner *text, int fewest, int most, int highest, int *value)
{
    int count = 0;
    for (*value = 0; count < most && at_digit(text); count++)
        *value = *value * 10 + (*text->at++ - '0');
    return count >= fewest && *value <= highest;
}

/* Counting years from March puts the leap day last, and makes the months 153 days in every five. */
static int days_since_1970(int year, int month, int day)
{
    const int days_from_year_0 = 719468;
    year -= month <= 2;
    int day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return 365 * year + year / 4 - year / 100 + year / 400 + day_of_year - days_from_year_0;
}

static bool is_day(int year, int month, int day)
{
    return month >= 1 && month <= 12 && day >= 1 &&
           days_since_1970(year, month, day) < days_since_1970(year + month / 12, month % 12 + 1, 1);
}

/* From 1, or 0 if there is no English name or its first three letters. */
static int accept_month(scanner *text)
{
    static const char *const MONTHS[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    for (int month = 0; month < COUNT_OF(MONTHS); month++) {
        const char *name = MONTHS[month];
        if (accept_word(text, name) || accept_word(text, (char[]){name[0], name[1], name[2], '\0'}))
            return month + 1;
    }
    return 0;
}

/* As they stand. A month's name has no digits. */
typedef struct date_parts {
    int numbers[3];
    ptrdiff_t digits[3];
} date_parts;

/* Changes the order where the date shows its own. */
static bool accept_parts(scanner *text, date_parts *parts, sparsum_date_order *order)
{
    bool spaces = false;
    for (int part = 0; part < 3; part++) {
        if (part > 0 && accept(text, '.'))
            *order = *order == SPARSUM_DATES_AUTO ? SPARSUM_DATES_DMY : *order;
        else if (part > 0 && !accept(text, '-') && !accept(text, '/') &&
                 !(spaces = accept(text, ' ') || accept_word(text, ", ")))
            return false;
        const char *begin = text->at;
        if (accept_digits(text, 1, 4, 9999, &parts->numbers[part]))
            parts->digits[part] = text->at - begin;
        else if (part == 2 || !(parts->numbers[part] = accept_month(text)))
            return false;
    }
    if (spaces && parts->digits[0] && parts->digits[1])
        return false;
    if (!parts->digits[0] || (!parts->digits[1] && (*order != SPARSUM_DATES_YMD || parts->digits[2] == 4)))
        *order = parts->digits[0] ? SPARSUM_DATES_DMY : SPARSUM_DATES_MDY;
    return parts->digits[0] || parts->digits[1];
}

static bool accept_date(scanner *text, sparsum_date_order order, double *time)
{
    date_parts parts = {0};
    if (!accept_parts(text, &parts, &order))
        return false;
    bool year_first = parts.digits[0] == 4 || order == SPARSUM_DATES_YMD;
    if (parts.digits[1] > 2 || parts.digits[year_first ? 2 : 0] > 2 || parts.digits[year_first ? 0 : 2] % 2 ||
        (!year_first && order == SPARSUM_DATES_AUTO))
        return false;
    int year = parts.numbers[year_first ? 0 : 2];
    year += parts.digits[year_first ? 0 : 2] == 4 ? 0 : year < 69 ? 2000 : 1900; /* as POSIX has it */
    bool month_first = !year_first && order == SPARSUM_DATES_MDY;
    int month = parts.numbers[!month_first];
    int day = parts.numbers[year_first ? 2 : month_first];
    *time = 86400.0 * days_since_1970(year, month, day);
    return is_day(year, month, day);
}

bool is_compact_date(sparsum_text text)
{
    int64_t number = text.length == 8 ? text_to_count(text) : 0;
    return number > 19000000 && number < 21000000 &&
           is_day((int)(number / 10000), (int)(number / 100 % 100), (int)(number % 100));
}

static bool parse_with_year_last(sparsum_text text, bool day_first, double *time)
{
    int64_t number = text.length == 7 || text.length == 8 ? text_to_count(text) : 0;
    int year = (int)(number % 10000);
    if (year <= 1900 || year >= 2100)
        return false;
    int parts[] = {(int)(number / 1000000), (int)(number / 10000 % 100)};
    *time = 86400.0 * days_since_1970(year, parts[day_first], parts[!day_first]);
    return is_day(year, parts[day_first], parts[!day_first]);
}

bool is_compact_date_with_year_last(sparsum_text text)
{
    double time;
    return parse_with_year_last(text, true, &time) || parse_with_year_last(text, false, &time);
}

static bool accept_clock(scanner *text, double *time)
{
    int hours;
    int minutes;
    int seconds = 0;
    if (!accept_digits(text, 1, 2, 24, &hours) || !accept(text, ':') ||
        !accept_digits(text, 2, 2, 59, &minutes) ||
        (accept(text, ':') && !accept_digits(text, 2, 2, 60, &seconds)))
        return false;
    *time += 3600 * hours + 60 * minutes + seconds;
    double unit = 1;
    if (accept(text, '.') || accept(text, ','))
        for (; at_digit(text); text->at++) {
            unit /= 10;
            *time += unit * (*text->at - '0');
        }
    accept(text, ' ');
    bool afternoon = accept_word(text, "PM");
    if (!afternoon && !accept_word(text, "AM"))
        return true;
    *time += 3600 * (hours % 12 + 12 * afternoon - hours);
    return hours >= 1 && hours <= 12;
}

static bool accept_zone(scanner *text, double *time)
{
    accept(text, ' ');
    if (text->at == text->end || accept(text, 'Z') || accept_word(text, "UTC") || accept_word(text, "GMT"))
        return true;
    int sign = accept(text, '-') ? -1 : accept(text, '+');
    int hours;
    int minutes = 0;
    if (sign == 0 || !accept_digits(text, 2, 2, 23, &hours))
        return false;
    if ((accept(text, ':') || at_digit(text)) && !accept_digits(text, 2, 2, 59, &minutes))
        return false;
    *time -= sign * (3600 * hours + 60 * minutes);
    return true;
}

bool parse_time_in_full(sparsum_text text, sparsum_date_order order, double *time)
{
    bool year_last = order == SPARSUM_DATES_DMY || order == SPARSUM_DATES_MDY;
    if (year_last && is_compact_date_with_year_last(text))
        return parse_with_year_last(text, order == SPARSUM_DATES_DMY, time);
    unsigned marks = 0;
    if (parse_number_in_full(text, &marks, time))
        return true;
    char first_day[] = "YYYY-MM-01";
    if (text.length == strlen("YYYY-MM") && text.data[4] == '-')
        text = (sparsum_text){memcpy(first_day, text.data, text.length), strlen("YYYY-MM-01")};
    scanner rest = {text.data, text.data + text.length};
    if (!accept_date(&rest, order, time))
        return false;
    if ((accept(&rest, 'T') || accept(&rest, ' ') || accept_word(&rest, ", ")) &&
        !(accept_clock(&rest, time) && accept_zone(&rest, time)))
        return false;
    return rest.at == rest.end;
}

bool is_number_or_date(sparsum_text text)
{
    double time;
    return is_number(text) || parse_time(text, SPARSUM_DATES_DMY, &time) ||
           parse_time(text, SPARSUM_DATES_MDY, &time) || parse_time(text, SPARSUM_DATES_YMD, &time);
}

exact_number exact_time_in(sparsum_text text, double time)
{
    enum { MOST_DECIMALS = 9 };
    const char *colon = memchr(text.data, ':', text.length);
    if (!colon)
        return exact_number_in(text, 0, time);
    scanner rest = {colon, text.data + text.length};
    while (accept(&rest, ':'))
        accept_digits(&rest, 2, 2, 60, &(int){0});
    const char *point = rest.at;
    int fraction = 0;
    if (!accept(&rest, '.') || !accept_digits(&rest, 1, MOST_DECIMALS, INT32_MAX, &fraction) || time < 0 ||
        time > 1e10)
        return (exact_number){0};
    int decimals = (int)(rest.at - point - 1);
    uint64_t unit = (uint64_t)llround(pow(10, decimals));
    uint64_t seconds = (uint64_t)llround(time - (double)fraction / (double)unit);
    return (exact_number){seconds * unit + (uint64_t)fraction, -decimals, .known = true};
}
