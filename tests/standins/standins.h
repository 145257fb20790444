/* All of the stand-ins, which replace both servers, the threads and the clock when a program links them. */
#ifndef CTSYNC_TESTS_STANDINS_H
#define CTSYNC_TESTS_STANDINS_H
#include "tests/standins/memory_target.h"
#include "tests/standins/scripted_database.h"

void standins_reset(uint32_t seed); /* empty servers, no faults, and the clock at its start */
/* A pipeline named "test" whose target is on that host, with further settings in the file's syntax. */
Config *standins_config(const char *target_host, const char *settings);
#endif
