#include "io/roles.h"

#include "base/portable.h"

enum { LONGEST_NAME = 24 };

/* Each list has a space before and after each word. */
static const char *const PREFERRED[ROLES] = {" user ", " item ", " rating ", " timestamp "};
static const char *const USUAL[ROLES] = {" order invoice basket transaction ", " product ", "",
                                         " time datetime date "};
/* Of a graph or a matrix. In other tables these words mean other things. */
static const char *const ABSTRACT[ROLES] = {" source row from src node1 ", " target column col to dst node2 ",
                                            " value weight ", ""};
static const char *const HINTS[ROLES] = {
    (" user customer client member visitor reader reviewer shopper buyer listener viewer rater player order "
     "invoice basket transaction receipt "),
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

static const char *const ID_ENDING[] = {"id", NULL};

role usual_role(sparsum_text name)
{
    const char *const *const lists[] = {PREFERRED, USUAL, ABSTRACT};
    role meaning = ROLE_NONE;
    for (int at = 0; at < COUNT_OF(lists) && meaning == ROLE_NONE; at++)
        meaning = find_role(name, lists[at], ID_ENDING);
    return meaning;
}

role hinted_role(sparsum_text name)
{
    static const char *const ENDINGS[] = {"id", "no", "nr", "number", "code", "key", "name", "title", NULL};
    return usual_role(name) == ROLE_NONE ? find_role(name, HINTS, ENDINGS) : ROLE_NONE;
}

role likely_role(sparsum_text name)
{
    return (role)larger(usual_role(name), hinted_role(name));
}

static void add_claim(claims *found, int32_t position)
{
    if (found->first < 0)
        found->first = position;
    else if (found->second < 0)
        found->second = position;
}

/* A NULL list stands for the hints. */
static claims claims_in(const sparsum_text *names, int32_t count, const char *const *lists, role meaning)
{
    claims found = NO_CLAIMS;
    for (int32_t at = 0; at < count; at++)
        if ((lists ? find_role(names[at], lists, ID_ENDING) : hinted_role(names[at])) == meaning)
            add_claim(&found, at);
    return found;
}

static bool names_both_ids(const sparsum_text *names, int32_t count)
{
    bool named[2] = {false, false};
    for (int32_t at = 0; at < count; at++)
        for (int axis = 0; axis < 2; axis++)
            named[axis] |= likely_role(names[at]) == axis;
    return named[0] && named[1];
}

claims usual_claims(const sparsum_text *names, int32_t count, role meaning)
{
    claims preferred = claims_in(names, count, PREFERRED, meaning);
    if (preferred.first >= 0)
        return preferred;
    claims usual = claims_in(names, count, USUAL, meaning);
    claims abstract = claims_in(names, count, ABSTRACT, meaning);
    bool is_graph = claims_in(names, count, ABSTRACT, ROLE_ROW).first >= 0 &&
                    claims_in(names, count, ABSTRACT, ROLE_COLUMN).first >= 0;
    int32_t hinted = is_graph ? -1 : claims_in(names, count, NULL, meaning).first;
    if (usual.first >= 0) {
        add_claim(&usual, is_graph ? abstract.first : -1);
        return usual;
    }
    if (hinted >= 0 && meaning != ROLE_VALUE)
        return names_both_ids(names, count) ? NO_CLAIMS : abstract;
    if (abstract.first >= 0)
        add_claim(&abstract, hinted);
    return abstract;
}

bool heads_ids(sparsum_text name)
{
    if (name.length <= 2 || !text_ends_with(name, "id"))
        return false;
    char before = name.data[name.length - 3];
    return name.data[name.length - 2] == 'I' || before == '_' || before == ' ' ||
           hinted_role(name) != ROLE_NONE;
}

static bool is_among(sparsum_text name, const char *words)
{
    return find_role(name, (const char *const[ROLES]){words, "", "", ""}, ID_ENDING) != ROLE_NONE;
}

bool heads_vertices(sparsum_text name)
{
    return find_role(name, ABSTRACT, ID_ENDING) != ROLE_NONE;
}

bool heads_sessions(sparsum_text name)
{
    return is_among(name, " session ");
}

bool heads_bare_ids(sparsum_text name)
{
    return text_ends_with(name, "id") &&
           is_among(name, " session shop store category tag genre account device e ");
}

bool heads_measures(sparsum_text name)
{
    return !heads_ids(name) && (hinted_role(name) == ROLE_VALUE || is_among(name, " price cost total n "));
}

int heads_names(sparsum_text name)
{
    if (!text_ends_with(name, "title") && !text_ends_with(name, "name"))
        return 0;
    return 1 + (hinted_role(name) == ROLE_COLUMN || is_among(name, " name title "));
}

int heads_items(sparsum_text name)
{
    if (usual_role(name) == ROLE_COLUMN || text_spells(name, "sku"))
        return 4;
    if (text_ends_with(name, "id"))
        return 2 + (hinted_role(name) == ROLE_COLUMN);
    return hinted_role(name) == ROLE_COLUMN && !heads_names(name);
}

bool names_line_numbers(sparsum_text name)
{
    static const char *const names[] = {"", "index", "#", "no", "no.", "Unnamed: 0"};
    for (int index = 0; index < COUNT_OF(names); index++)
        if (text_spells(name, names[index]))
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
