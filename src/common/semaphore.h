/* A number of places that threads take and give back, first come, first served. */
#ifndef CTSYNC_COMMON_SEMAPHORE_H
#define CTSYNC_COMMON_SEMAPHORE_H
#include "common/cancel.h"

typedef struct Semaphore Semaphore;

Semaphore *semaphore_new(int places);
void semaphore_free(Semaphore *semaphore);
bool semaphore_take(Semaphore *semaphore, Cancel *cancel, Finding **why);
void semaphore_give(Semaphore *semaphore);
#endif
