#include "common/spool.h"

#include "common/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gi18n.h>
#include <unistd.h>

typedef struct {
    int tag;
    Rows *batch;  /* without its memory while it lies in the file */
    off_t offset; /* -1 in memory */
} Entry;

struct Spool {
    GMutex lock;
    GCond changed;
    GQueue entries;
    size_t in_memory, memory_limit;
    bool closed;
    int file;
    off_t file_length;
};

static Finding *scratch_failure(int error_number)
{
    Finding *finding =
        finding_new(FINDING_SCRATCH_SPACE, _("ctsync cannot use a temporary file in %s."), g_get_tmp_dir());
    finding_advice(finding, _("Free some space there, or name another folder in TMPDIR."));
    return finding_evidence(finding, g_strerror(error_number));
}

int scratch_open(Finding **why)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "ctsync-XXXXXX", NULL);
    int file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (file < 0)
        fail(why, scratch_failure(errno));
    else
        unlink(path);
    return file;
}

Spool *spool_new(size_t memory_limit)
{
    Spool *spool = g_new0(Spool, 1);
    g_mutex_init(&spool->lock);
    g_cond_init(&spool->changed);
    spool->memory_limit = memory_limit;
    spool->file = -1;
    return spool;
}

static void entry_free(void *data)
{
    Entry *entry = data;
    rows_free(entry->batch);
    g_free(entry);
}

void spool_free(Spool *spool)
{
    if (!spool)
        return;
    g_queue_clear_full(&spool->entries, entry_free);
    if (spool->file >= 0)
        close(spool->file);
    g_cond_clear(&spool->changed);
    g_mutex_clear(&spool->lock);
    g_free(spool);
}

bool scratch_transfer(int file, bool writing, void *data, size_t length, off_t offset, Finding **why)
{
    for (size_t done = 0; done < length;) {
        char *at = (char *)data + done;
        ssize_t moved = writing ? pwrite(file, at, length - done, offset + (off_t)done)
                                : pread(file, at, length - done, offset + (off_t)done);
        if (moved <= 0)
            return fail(why, scratch_failure(moved ? errno : EIO));
        done += moved;
    }
    return true;
}

static bool transfer_entry(const Spool *spool, bool writing, const Entry *entry, Finding **why)
{
    Rows *batch = entry->batch;
    return scratch_transfer(spool->file, writing, batch->data, batch->length, entry->offset, why) &&
           scratch_transfer(spool->file, writing, batch->ends, batch->cells * sizeof *batch->ends,
                            entry->offset + (off_t)batch->length, why);
}

static bool spill(Spool *spool, Entry *entry, Finding **why)
{
    if (spool->file < 0)
        spool->file = scratch_open(why);
    entry->offset = spool->file_length;
    if (spool->file < 0 || !transfer_entry(spool, true, entry, why))
        return false;
    spool->file_length += (off_t)rows_bytes(entry->batch);
    g_clear_pointer(&entry->batch->data, g_free);
    g_clear_pointer(&entry->batch->ends, g_free);
    return true;
}

bool spool_push(Spool *spool, int tag, Rows *batch, Finding **why)
{
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){ tag, batch, -1 };

    g_mutex_lock(&spool->lock);
    bool fits = spool->in_memory + rows_bytes(batch) <= spool->memory_limit;
    spool->in_memory += fits ? rows_bytes(batch) : 0;
    g_mutex_unlock(&spool->lock);
    if (!fits && !spill(spool, entry, why)) {
        entry_free(entry);
        return false;
    }

    HOLDING(&spool->lock);
    g_queue_push_tail(&spool->entries, entry);
    g_cond_signal(&spool->changed);
    return true;
}

void spool_close(Spool *spool)
{
    HOLDING(&spool->lock);
    spool->closed = true;
    g_cond_signal(&spool->changed);
}

static Entry *take(Spool *spool)
{
    HOLDING(&spool->lock);
    while (!spool->closed && g_queue_is_empty(&spool->entries))
        g_cond_wait(&spool->changed, &spool->lock);
    Entry *entry = g_queue_pop_head(&spool->entries);
    if (entry && entry->offset < 0)
        spool->in_memory -= rows_bytes(entry->batch);
    return entry;
}

static bool read_back(const Spool *spool, const Entry *entry, Finding **why)
{
    Rows *rows = entry->batch;
    rows->data = g_malloc(rows->capacity = rows->length);
    rows->ends = g_new(uint32_t, rows->cell_capacity = rows->cells);
    return transfer_entry(spool, false, entry, why);
}

bool spool_each(Spool *spool, SpoolFunc func, void *data, Finding **why)
{
    bool well = true;
    for (Entry *entry; well && (entry = take(spool)); entry_free(entry))
        well =
            (entry->offset < 0 || read_back(spool, entry, why)) && func(entry->tag, entry->batch, data, why);
    return well;
}
