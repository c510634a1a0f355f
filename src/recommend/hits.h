/* How many of the test's items are in the users' lists, and where. */
#pragma once

#include "recommend/judge.h"

/* Fills the metrics of the lists, and the counts of what the model doesn't know. Needs the test's view. */
void judge_lists(judge *job);
