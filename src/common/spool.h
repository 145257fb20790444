/* A queue of batches whose producer never waits: what does not fit in memory goes to an unlinked temporary
 * file. That is how a stalled target keeps no source read open. One thread may push while another takes. */
#ifndef CTSYNC_COMMON_SPOOL_H
#define CTSYNC_COMMON_SPOOL_H
#include "common/rows.h"

typedef struct Spool Spool;

Spool *spool_new(size_t memory_limit);
void spool_free(Spool *spool); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

bool spool_push(Spool *spool, int tag, Rows *batch, Finding **why); /* takes batch */
void spool_close(Spool *spool);                                     /* nothing more will be pushed */

/* Lends each batch to func, waiting for more until the spool is closed and empty. */
typedef bool (*SpoolFunc)(int tag, const Rows *batch, void *data, Finding **why);
bool spool_each(Spool *spool, SpoolFunc func, void *data, Finding **why);

/* An unlinked private file in TMPDIR, and whole reads and writes on one. */
int scratch_open(Finding **why);
bool scratch_transfer(int file, bool writing, void *data, size_t length, off_t offset, Finding **why);
#endif
