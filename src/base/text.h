/* Small operations on text that has a length and no terminator. */
#pragma once

#include <string.h>
#include <strings.h>

#include "sparsum.h"

static inline sparsum_text text_of(const char *string)
{
    return (sparsum_text){string, strlen(string)};
}

static inline bool is_digit(char byte)
{
    return (unsigned char)(byte - '0') < 10;
}

static inline bool is_capital(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

/* Any byte of a character beyond ASCII counts. */
static inline bool is_letter(char byte)
{
    return (unsigned char)((byte | ' ') - 'a') < 26 || (unsigned char)byte >= 0x80;
}

static inline bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

static inline bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static inline bool text_has_digit(sparsum_text text)
{
    for (size_t at = 0; at < text.length; at++)
        if (is_digit(text.data[at]))
            return true;
    return false;
}

static inline bool text_equals(sparsum_text a, sparsum_text b)
{
    return a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

static inline bool text_equals_ignoring_case(sparsum_text a, sparsum_text b)
{
    return a.length == b.length && strncasecmp(a.data, b.data, a.length) == 0;
}

/* In any case. */
static inline bool text_spells(sparsum_text text, const char *word)
{
    return text_equals_ignoring_case(text, text_of(word));
}

/* In any case. */
static inline bool text_ends_with(sparsum_text text, const char *ending)
{
    size_t length = strlen(ending);
    return text.length >= length && strncasecmp(text.data + text.length - length, ending, length) == 0;
}

static inline sparsum_text text_trimmed(sparsum_text text)
{
    while (text.length > 0 && is_blank(text.data[text.length - 1]))
        text.length--;
    while (text.length > 0 && is_blank(text.data[0]))
        text = (sparsum_text){text.data + 1, text.length - 1};
    return text;
}

/* The value of 1 to 18 decimal digits; -1 for any other text. */
static inline int64_t text_to_count(sparsum_text text)
{
    if (text.length == 0 || text.length > 18)
        return -1;
    int64_t value = 0;
    for (size_t at = 0; at < text.length; at++) {
        if (!is_digit(text.data[at]))
            return -1;
        value = value * 10 + (text.data[at] - '0');
    }
    return value;
}

/* Moves past it. Empty at the end of the line. */
static inline sparsum_text take_word(sparsum_text *line)
{
    *line = text_trimmed(*line);
    size_t length = 0;
    while (length < line->length && !is_blank(line->data[length]))
        length++;
    sparsum_text word = {line->data, length};
    *line = (sparsum_text){line->data + length, line->length - length};
    return word;
}
