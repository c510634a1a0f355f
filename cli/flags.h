/* The options that a command takes, gathered from the tables. */
#pragma once

#include "command.h"

enum { MOST_FLAGS = 64 };

/* An option as one command takes it. */
typedef struct flag {
    const option_entry *entry;
    const char *heading;
    void *base; /* the struct that has its field */
    bool negated;
    char name[32];
} flag;

typedef struct flag_list {
    flag at[MOST_FLAGS];
    int count;
} flag_list;

/* Two of the headings. */
extern const char RUNNING[], READING[];

/* In the order of the help. */
flag_list flags_of(const command *chosen, arguments *parsed);

/* Empty for one that the help leaves out. */
const char *flag_help(const flag *own);
