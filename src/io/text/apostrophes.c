#include "io/text/apostrophes.h"

#include "io/text/numbers.h"

bool needs_apostrophe(sparsum_text text)
{
    while (text.length > 0 && text.data[0] == '\'')
        text = (sparsum_text){text.data + 1, text.length - 1};
    if (text.length == 0)
        return false;
    sparsum_text content = text_trimmed(text);
    int first = content.length > 0 ? (unsigned char)content.data[0] : ' ';
    return text.data[0] == '\t' || text.data[0] == '\r' || first == '=' || first == '@' ||
           ((first == '+' || first == '-') && !parse_plain_number(content, &(double){0}));
}

/* Options add columns after these. The files of a split have no apostrophes. */
bool is_own_csv_header(const char *line)
{
    static const char *const HEADERS[] = {"id,neighbor,similarity",
                                          "id,community",
                                          "id,factor_1",
                                          "user,rank,item,score,source",
                                          "user,item,prediction,source",
                                          "component,rank,id,weight",
                                          "support,intent",
                                          "lower,upper",
                                          "premise,conclusion,support"};
    for (int at = 0; at < COUNT_OF(HEADERS); at++) {
        size_t length = strlen(HEADERS[at]);
        if (strncmp(line, HEADERS[at], length) == 0 && (line[length] == ',' || is_line_end(line[length])))
            return true;
    }
    return false;
}
