/* Machine code ("-real") runs on its own and the later cards of one major version, and PTX ("-virtual") on
 * all later cards. A bare number has both. An "a" ties both to one card, and an "f" to one major version. */
#include "runtime/architectures.h"

#include <stdlib.h>

#include "base/text.h"

bool architectures_cover(const char *built_for, int capability)
{
    sparsum_text rest = text_of(built_for);
    for (sparsum_text word; (word = take_word(&rest)).length > 0;) {
        char *suffix;
        long number = strtol(word.data, &suffix, 10);
        bool portable = *suffix != 'f' && !text_ends_with(word, "-real");
        if (*suffix == 'a' ? capability == number
                           : capability >= number && (portable || capability / 10 == number / 10))
            return true;
    }
    return false;
}
