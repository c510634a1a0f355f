/* Makes one allocation fail, and counts those that are held. The linker routes the library's calls here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether jansson's allocations count too. */
void faults_in_json(bool included);

/* Lets so many allocations succeed, on the host or the GPU, and fails the next one. */
void faults_arm(int64_t successes);

/* Returns whether one has failed. */
bool faults_disarm(void);

/* As if other programs had taken all of the GPU but this. */
void faults_leave_on_gpu(int64_t bytes);

int64_t faults_held(void);
