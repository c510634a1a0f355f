/* Stepping through the bytes of a field. */
#pragma once

#include "base/text.h"

typedef struct scanner {
    const char *at, *end;
} scanner;

static inline bool accept(scanner *text, char byte)
{
    bool found = text->at < text->end && *text->at == byte;
    text->at += found;
    return found;
}

static inline bool at_digit(const scanner *text)
{
    return text->at < text->end && is_digit(*text->at);
}

static inline bool accept_word(scanner *text, const char *word)
{
    size_t length = strlen(word);
    bool found = (size_t)(text->end - text->at) >= length && strncasecmp(text->at, word, length) == 0;
    text->at += found ? length : 0;
    return found;
}
