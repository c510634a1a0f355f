#include "io/schema/vocabulary.h"

#include <stdio.h>

#include "base/portable.h"

typedef struct known_names {
    name_kind kind;
    int rank;
    bool usual;
    const char *words; /* with a space before and after each */
} known_names;

static const known_names KNOWN[] = {
    {NAME_USER, RANK_FIRST, true, " user "},
    {NAME_USER, RANK_HINT, false,
     " customer cust client member visitor reader reviewer shopper buyer listener "},
    {NAME_USER, RANK_HINT, false, " viewer rater player uid "},
    {NAME_USER, 0, false, " users person student actor author patient voter doc document cell sample "},
    {NAME_USER, 0, false, " respondent participant "},
    {NAME_BASKET, RANK_BASKET, true, " order invoice basket transaction "},
    {NAME_BASKET, RANK_VAGUE, false, " receipt bill "},
    {NAME_ITEM, RANK_FIRST, true, " item "},
    {NAME_ITEM, RANK_SECOND, true, " product "},
    {NAME_ITEM, RANK_CODE, false, " sku stockcode isbn asin "},
    {NAME_ITEM, RANK_HINT, false, " article movie film book song track iid parentasin "},
    {NAME_ITEM, 0, false,
     " items stock artist album anime app beer business course drug game gene hotel joke "},
    {NAME_ITEM, 0, false, " news page paper recipe repo restaurant subreddit term venue video word "},
    {NAME_SOURCE, RANK_LONE, true, " source row from src node1 fromnode "},
    {NAME_TARGET, RANK_LONE, true, " target column col to dst node2 tonode "},
    {NAME_PEER, 0, false, " friend follower followee followed following follows neighbor neighbour trustee "},
    {NAME_PEER, 0, false, " other contact partner recipient receiver mentioned similar related alsobought "},
    {NAME_RATING, RANK_FIRST, true, " rating "},
    {NAME_RATING, RANK_HINT, false, " stars overall bookrating userrating "},
    {NAME_VALUE, RANK_HINT, true, " value weight "},
    {NAME_VALUE, RANK_HINT, false, " score grade points combinedscore similarity prediction "},
    {NAME_VALUE, RANK_VAGUE, false, " label "},
    {NAME_QUANTITY, RANK_HINT, false, " quantity qty "},
    {NAME_AMOUNT, RANK_HINT, false, " count plays playcount listencount clicks "},
    {NAME_AMOUNT, RANK_BASKET, false, " amount "},
    {NAME_AMOUNT, RANK_VAGUE, false, " n total freq frequency minutes hours "},
    {NAME_TIME, RANK_FIRST, true, " timestamp "},
    {NAME_TIME, RANK_SECOND, true, " time datetime date "},
    {NAME_TIME, RANK_HINT, false,
     " t ts when day week step sequence invoicedate orderdate purchasedate createdat eventtime "},
    {NAME_TIME, RANK_VAGUE, false, " month updatedat dateupdated "},
    {NAME_MEASURE, 0, false, " price unitprice cost paid bid discount tax revenue age position rank valid "},
    {NAME_DETAIL, 0, false,
     " key year category genre genres tag brand shop store session account device channel "},
    {NAME_DETAIL, 0, false,
     " country city zip zipcode gender sex url born dob birthday birthdate releasedate "},
    {NAME_DETAIL, 0, false, " shipdate signupdate "},
    {NAME_REMARK, 0, false, " type kind event action relation interaction status note comment review text "},
    {NAME_LOCUS, 0, false, " chr chrom chromosome seqnames start end strand length width "},
    {NAME_TITLE, 0, false, " name title description "},
    {NAME_KEY, 0, false, " id "},
    {NAME_LINE_NUMBERS, 0, false, " index # no unnamed level0 indexlevel0 "}};

role role_of(name_kind kind)
{
    return kind == NAME_USER || kind == NAME_BASKET || kind == NAME_SOURCE ? ROLE_ROW
           : kind == NAME_ITEM || kind == NAME_TARGET                      ? ROLE_COLUMN
           : kind >= NAME_VALUE && kind <= NAME_AMOUNT                     ? ROLE_VALUE
           : kind == NAME_TIME                                             ? ROLE_TIME
                                                                           : ROLE_NONE;
}

const char *role_name(role which)
{
    static const char *const NAMES[ROLES] = {"row id", "column id", "value", "time"};
    return NAMES[which];
}

/* Spells the name up to a remark such as "(1-5)" or ":float", and returns where its last word starts. Of a
 * long name, the end stays. */
static size_t spell(sparsum_text name, char *to, size_t room)
{
    size_t length = 0;
    size_t last = 0;
    bool apart = false;
    for (size_t at = 0; at < name.length && !(at && (name.data[at] == '(' || name.data[at] == ':')); at++) {
        char letter = name.data[at];
        if (strchr(" \t_-./", letter)) {
            apart = true;
            continue;
        }
        if (length + 1 == room) {
            memmove(to, to + 1, --length);
            last -= last > 0;
        }
        last = apart || (at > 0 && is_capital(letter) && !is_capital(name.data[at - 1])) ? length : last;
        to[length++] = (char)(is_capital(letter) ? letter - 'A' + 'a' : letter);
        apart = false;
    }
    to[length] = '\0';
    return last;
}

static const known_names *look_up(const char *word, size_t length)
{
    char spaced[64];
    snprintf(spaced, sizeof spaced, " %.*s ", (int)length, word);
    for (int at = 0; at < COUNT_OF(KNOWN); at++)
        if (strstr(KNOWN[at].words, spaced))
            return &KNOWN[at];
    return NULL;
}

/* "user_id" is as good as "user", "InvoiceNo" nearly as good as a hint, and "product_name" a little worse.
 * "customer_email" is worse than an order, as guests have none. */
static bool read_ending(meaning *found)
{
    enum { PLAIN_ID = 3, FIRST_TITLE = 9 };
    static const struct {
        const char *word;
        int below_hint;
    } ENDINGS[] = {{"uuid", 3},   {"guid", 4}, {"email", RANK_HINT - RANK_BASKET + 3},
                   {"id", 0},     {"no", 2},   {"nr", 2},
                   {"number", 2}, {"code", 2}, {"key", 2},
                   {"name", 5},   {"title", 5}};
    for (int at = 0; at < COUNT_OF(ENDINGS); at++) {
        if (!text_ends_with(text_of(found->word), ENDINGS[at].word))
            continue;
        size_t stem = strlen(found->word) - strlen(ENDINGS[at].word);
        const known_names *known = look_up(found->word, stem);
        if (at < PLAIN_ID && !(known && role_of(known->kind) <= ROLE_COLUMN))
            continue;
        found->is_title = at >= FIRST_TITLE;
        found->is_id = at == PLAIN_ID || (known && !found->is_title);
        if (!found->is_id && !found->is_title)
            return false;
        found->word[stem] = '\0';
        bool of_the_record =
            known && found->is_id && (known->kind == NAME_RATING || known->kind == NAME_REMARK);
        found->kind = of_the_record ? NAME_KEY : NAME_UNKNOWN; /* as "review_id" */
        if (!known || role_of(known->kind) > ROLE_COLUMN || known->kind > NAME_DETAIL)
            return true;
        found->kind = known->kind;
        found->usual = known->usual && at == PLAIN_ID;
        found->rank = at == PLAIN_ID ? known->rank + !known->usual
                                     : (int)smaller(known->rank, RANK_HINT) - ENDINGS[at].below_hint;
        found->rank = known->rank ? found->rank : 0;
        return true;
    }
    return false;
}

meaning meaning_of(sparsum_text name)
{
    meaning found = {0};
    size_t last = spell(name, found.word, sizeof found.word);
    size_t length = strlen(found.word);
    const known_names *known = look_up(found.word, length);
    if (known && known->kind == NAME_MEASURE && strcmp(found.word + last, "id") == 0)
        known = NULL;                                        /* "b_id" is no bid */
    if (known || length == 0 || text_spells(name, "...1")) { /* as readr calls line numbers */
        found.kind = known ? known->kind : NAME_LINE_NUMBERS;
        found.rank = known ? known->rank : 0;
        found.usual = known && known->usual;
        return found;
    }
    /* "list_price" is a price, but "avg_rating" need not be the rating. */
    known = look_up(found.word + last, length - last);
    bool describes = known && known->kind >= NAME_MEASURE && known->kind <= NAME_REMARK;
    if ((describes && known->kind == NAME_MEASURE) || !read_ending(&found))
        found.kind = describes || (known && role_of(known->kind) == ROLE_VALUE) ? known->kind : NAME_UNKNOWN;
    found.is_bare = found.is_id && last < strlen(found.word) && name.data[name.length - 1] == 'd';
    return found;
}

bool are_siblings(sparsum_text first, sparsum_text second)
{
    size_t stem = first.length - 1;
    return first.length > 2 && second.length == first.length && memcmp(first.data, second.data, stem) == 0 &&
           strchr("1Aa", first.data[stem]) && second.data[stem] == first.data[stem] + 1;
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
