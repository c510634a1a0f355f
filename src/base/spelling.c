#include "base/spelling.h"

#include <ctype.h>
#include <stdio.h>

#include "base/portable.h"

enum { LONGEST = 40, SHORTEST_START = 3, LETTERS_AN_EDIT = 3 };

static bool same_letter(char one, char other)
{
    return tolower((unsigned char)one) == tolower((unsigned char)other);
}

void spelling_consider(spelling *guess, sparsum_text known)
{
    sparsum_text typed = guess->typed;
    if (typed.length > LONGEST || known.length > LONGEST)
        return;
    /* The edits between all starts of the two. Swapping two neighbours is one. */
    int64_t table[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= typed.length; i++)
        for (size_t j = 0; j <= known.length; j++) {
            table[i][j] =
                i == 0 || j == 0
                    ? (int64_t)(i + j)
                    : smaller(smaller(table[i - 1][j], table[i][j - 1]) + 1,
                              table[i - 1][j - 1] + !same_letter(typed.data[i - 1], known.data[j - 1]));
            if (i > 1 && j > 1 && same_letter(typed.data[i - 1], known.data[j - 2]) &&
                same_letter(typed.data[i - 2], known.data[j - 1]))
                table[i][j] = smaller(table[i][j], table[i - 2][j - 2] + 1);
        }
    bool is_start = typed.length >= SHORTEST_START && typed.length < known.length &&
                    table[typed.length][typed.length] == 0;
    int edits = is_start ? 1 : (int)table[typed.length][known.length];
    if (edits <= (int)typed.length / LETTERS_AN_EDIT && (!guess->nearest.length || edits < guess->edits))
        *guess = (spelling){typed, known, edits};
}

phrase spelling_question(const spelling *guess)
{
    phrase question = {""};
    if (guess->nearest.length)
        snprintf(question.text, sizeof question.text, "; did you mean %.*s?", (int)sizeof question.text / 2,
                 phrase_quoted(guess->nearest).text);
    return question;
}
