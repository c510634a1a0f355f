#include "io/roles.h"

#include "base/portable.h"

enum { LONGEST_NAME = 24 };

/* Each list has a space before and after each word. */
static const char *const PREFERRED[ROLES] = {" user ", " item ", " rating ", " timestamp "};
static const char *const USUAL[ROLES] = {" source row from src node1 order invoice basket transaction ",
                                         " target column col to dst node2 product ", " value weight ",
                                         " time datetime date "};
static const char *const HINTS[ROLES] = {
    (" user customer client member visitor reader reviewer shopper buyer listener player order invoice "
     "basket transaction receipt "),
    " item product sku article stock movie film book song track isbn asin ",
    " quantity qty count score stars grade points amount plays playcount clicks ",
    " t ts when day week step sequence invoicedate orderdate purchasedate createdat eventtime "};

const char *role_name(role meaning)
{
    static const char *const names[ROLES] = {"row id", "column id", "value", "time"};
    return names[meaning];
}

/* In lower case between two spaces, without its own spaces and punctuation, and without one of the endings.
 */
static role find_role(sparsum_text name, const char *const lists[ROLES], const char *const *endings)
{
    char word[LONGEST_NAME + 3] = " ";
    size_t length = 1;
    for (size_t at = 0; at < name.length; at++) {
        char letter = name.data[at];
        if (length > LONGEST_NAME || letter == '\0')
            return ROLE_NONE;
        if (!is_blank(letter) && letter != '_' && letter != '-' && letter != '.')
            word[length++] = (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
    }
    while (*endings &&
           !(length > strlen(*endings) + 1 && strcmp(word + length - strlen(*endings), *endings) == 0))
        endings++;
    length -= *endings ? strlen(*endings) : 0;
    memcpy(word + length, " ", sizeof " ");
    for (role meaning = 0; meaning < ROLES; meaning++)
        if (strstr(lists[meaning], word))
            return meaning;
    return ROLE_NONE;
}

usual_name find_usual_name(sparsum_text name)
{
    static const char *const ENDINGS[] = {"id", NULL};
    role preferred = find_role(name, PREFERRED, ENDINGS);
    return preferred != ROLE_NONE ? (usual_name){preferred, true}
                                  : (usual_name){find_role(name, USUAL, ENDINGS), false};
}

role hinted_role(sparsum_text name)
{
    static const char *const ENDINGS[] = {"id", "no", "nr", "number", "code", "key", "name", NULL};
    return usual_role(name) == ROLE_NONE ? find_role(name, HINTS, ENDINGS) : ROLE_NONE;
}

int heads_items(sparsum_text name)
{
    if (usual_role(name) == ROLE_COLUMN || text_equals_ignoring_case(name, text_of("sku")))
        return 3;
    return text_ends_with(name, "id") ? 1 + (name.length > 2) : 0;
}

bool names_line_numbers(sparsum_text name)
{
    static const char *const names[] = {"", "index", "#", "no", "no.", "Unnamed: 0"};
    for (int index = 0; index < COUNT_OF(names); index++)
        if (text_equals_ignoring_case(name, text_of(names[index])))
            return true;
    return false;
}

sparsum_text stem_of(sparsum_text name)
{
    while (name.length > 0 && is_digit(name.data[name.length - 1]))
        name.length--;
    return name;
}

int64_t number_after(sparsum_text stem, sparsum_text name)
{
    return name.length > stem.length && memcmp(name.data, stem.data, stem.length) == 0
               ? text_to_count((sparsum_text){name.data + stem.length, name.length - stem.length})
               : -1;
}

int32_t sparsum_usual_field(sparsum_text name)
{
    return !name.data ? ROLE_NONE : names_line_numbers(name) ? ROLES : usual_role(name);
}

int32_t sparsum_likely_field(sparsum_text name)
{
    return !name.data ? ROLE_NONE : (int32_t)larger(usual_role(name), hinted_role(name));
}
