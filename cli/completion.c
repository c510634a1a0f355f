#include "completion.h"

#include <stdio.h>
#include <string.h>

#include "flags.h"

static void put_words(const option_entry *entry)
{
    for (const option_word *each = entry->words; each->word; each++)
        printf("%s%s", each == entry->words ? "" : " ", each->word);
}

/* Within single quotes, which stand outside them for a moment. Each of `special` gets a backslash. */
static void put_quoted(const char *text, const char *special)
{
    for (; *text; text++)
        if (*text == '\n') {
            text += strspn(text + 1, " ");
            putchar(' ');
        } else {
            *text == '\'' ? printf("'\\''") : printf(strchr(special, *text) ? "\\%c" : "%c", *text);
        }
}

static void print_bash(void)
{
    puts("_sparsum() {\n  local words= before=$3\n  [ \"$3\" = = ] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "  case $COMP_CWORD:${COMP_WORDS[1]}:$before:$2 in");
    puts("    2:--completion:*) words='bash zsh fish' ;;");
    printf("    1:* | 2:help:*) words='");
    for (const command *const *each = COMMANDS; *each; each++)
        printf("%s ", (*each)->name);
    puts("--help --version --manual --completion' ;;");
    for (const command *const *each = COMMANDS; *each; each++) {
        flag_list list = flags_of(*each, &(arguments){0});
        for (const flag *own = list.at; own < list.at + list.count; own++)
            if (own->entry->type == OPTION_WORD) {
                printf("    *:%s:--%s:*) words='", (*each)->name, own->name);
                put_words(own->entry);
                puts("' ;;");
            }
        printf("    *:%s:*:-*) words='", (*each)->name);
        for (const flag *own = list.at; own < list.at + list.count; own++)
            printf(" --%s", own->name);
        puts("' ;;");
    }
    puts("  esac\n  COMPREPLY=($(compgen -W \"$words\" -- \"$2\"))\n}\ncomplete -o default -F _sparsum "
         "sparsum");
}

static void print_zsh(void)
{
    puts("#compdef sparsum\n_sparsum() {\n  if (( CURRENT == 2 )); then\n    local -a listed=(");
    for (const command *const *each = COMMANDS; *each; each++) {
        printf("      '%s:", (*each)->name);
        put_quoted((*each)->summary, "");
        puts("'");
    }
    puts("    )\n    _describe command listed\n    return\n  fi\n  shift words\n  (( CURRENT-- ))\n  case "
         "$words[1] in");
    for (const command *const *each = COMMANDS; *each; each++) {
        printf("    %s) _arguments \\\n", (*each)->name);
        flag_list list = flags_of(*each, &(arguments){0});
        for (const flag *own = list.at; own < list.at + list.count; own++) {
            option_type type = own->entry->type;
            printf("      '*--%s%s[", own->name, type >= OPTION_WORD ? "=" : "");
            put_quoted(flag_help(own), "[]:\\");
            printf("]%s", type == OPTION_WORD                          ? ": :("
                          : type == OPTION_TEXT || type == OPTION_FILE ? ": :_files"
                          : type > OPTION_WORD                         ? ": : "
                                                                       : "");
            if (type == OPTION_WORD)
                put_words(own->entry);
            printf("%s' \\\n", type == OPTION_WORD ? ")" : "");
        }
        puts("      '*:file:_files' ;;");
    }
    puts("  esac\n}\nif [[ $funcstack[1] == _sparsum ]]; then _sparsum \"$@\"; else compdef _sparsum "
         "sparsum; fi");
}

static void print_fish(void)
{
    for (const command *const *each = COMMANDS; *each; each++) {
        printf("complete -c sparsum -n __fish_use_subcommand -f -a %s -d '", (*each)->name);
        put_quoted((*each)->summary, "\\");
        puts("'");
        flag_list list = flags_of(*each, &(arguments){0});
        for (const flag *own = list.at; own < list.at + list.count; own++) {
            option_type type = own->entry->type;
            printf("complete -c sparsum -n '__fish_seen_subcommand_from %s' -l %s%s", (*each)->name,
                   own->name,
                   type == OPTION_WORD                          ? " -x -a '"
                   : type == OPTION_TEXT || type == OPTION_FILE ? " -r"
                   : type > OPTION_WORD                         ? " -x"
                                                                : "");
            if (type == OPTION_WORD)
                put_words(own->entry);
            printf("%s -d '", type == OPTION_WORD ? "'" : "");
            put_quoted(flag_help(own), "\\");
            puts("'");
        }
    }
}

bool print_completion(const char *shell)
{
    void (*print)(void) = strcmp(shell, "bash") == 0   ? print_bash
                          : strcmp(shell, "zsh") == 0  ? print_zsh
                          : strcmp(shell, "fish") == 0 ? print_fish
                                                       : NULL;
    if (print)
        print();
    return print != NULL;
}
