#include "engine/copy/copier.h"

#include "engine/copy/chunk.h"
#include "engine/task/pool.h"
#include "source/sqlserver/read_checks.h"

#define FIRST_CHUNK_ROWS 256

/* The engine's lock guards all that changes in these two. */
struct Copy {
    Entity *entity; /* NULL once the copy was ended */
    EntityConfig *config;
    Mapping *mapping;
    TargetTable *table;
    char *name;
    Speed speed;
    WriterOptions options;

    GQueue chunks;  /* in key order, from the first that is not written */
    GBytes *cursor; /* the next chunk comes after this key */
    bool cursor_taken, exhausted, gate_closed;
    bool limit_was_filled; /* otherwise the end is near, and one reader finds it without chasing new rows */
    int64_t limit;
    int reading, writing;
    Finding *failure;

    GBytes *copied_to;
    int64_t rows, rows_before, rows_read, began_at;
    int64_t since; /* the position when this run of it began */
    bool in_doubt;
};

struct Copier {
    Pipeline *engine;
    Config *config;
    Cancel *cancel;
    GCond changed;
    GQueue copies; /* whose turn it is, first */
    GPtrArray *threads;
    int idle_threads, writing;
    GQueue targets;
    int64_t next_read_at; /* under the rows-a-second cap */
    bool closing;
};

static void copy_clear(void *data)
{
    Copy *copy = data;
    g_queue_clear_full(&copy->chunks, (GDestroyNotify)chunk_free);
    entity_config_free(copy->config);
    mapping_unref(copy->mapping);
    target_table_unref(copy->table);
    g_free(copy->name);
    g_bytes_unref(copy->cursor);
    g_bytes_unref(copy->copied_to);
    finding_free(copy->failure);
}

static void set_key(GBytes **slot, GBytes *key)
{
    if (!key)
        return;
    g_bytes_unref(*slot);
    *slot = g_bytes_ref(key);
}

static size_t chunks_under_way(const Copy *copy)
{
    size_t count = 0;
    for (GList *link = copy->chunks.head; link; link = link->next)
        count += ((Chunk *)link->data)->stage != CHUNK_WRITTEN;
    return count;
}

static void settle(Copier *copier, Copy *copy, Finding *failure)
{
    if (failure)
        fail(&copy->failure, failure);
    for (Chunk *first; (first = g_queue_peek_head(&copy->chunks)) && first->stage == CHUNK_WRITTEN;) {
        set_key(&copy->copied_to, first->last);
        copy->rows += first->rows;
        chunk_free(g_queue_pop_head(&copy->chunks));
    }
    g_cond_broadcast(&copier->changed);
    if (copy->failure || (g_queue_is_empty(&copy->chunks) && (copy->exhausted || copy->gate_closed)))
        engine_wake(copier->engine);
}

static void release_cursor(Copier *copier, Copy *copy, GBytes *key, bool exhausted)
{
    set_key(&copy->cursor, key);
    copy->exhausted = exhausted;
    copy->cursor_taken = false;
    g_cond_broadcast(&copier->changed);
}

/* With several readers, a quick look at the keys alone fixes the chunk's end, so that the next reader need
 * not wait for its rows. It holds for any key type and any skew. */
static bool bound_chunk(Copier *copier, Copy *copy, Chunk *chunk, Source *source, Finding **why)
{
    if (!source_find_boundary(source, copy->mapping, &chunk->range, &chunk->range.up_to, why))
        return false;
    if (chunk->range.up_to) {
        chunk->range.limit = 0;
        LOCKED(copier->engine);
        release_cursor(copier, copy, chunk->range.up_to, false);
    }
    return true;
}

static bool was_last(const Chunk *chunk)
{
    return chunk->rows < chunk->range.limit;
}

static bool fetch_chunk(Copier *copier, Copy *copy, Chunk *chunk, bool shared, Source *source, Finding **why)
{
    if ((shared && !bound_chunk(copier, copy, chunk, source, why)) ||
        !chunk_read(chunk, source, copy->mapping, why) ||
        !source_confirm_unaltered(source, copy->config, copy->mapping, NULL, why))
        return false;
    g_mutex_lock(&copier->engine->lock);
    int64_t rows_read = copy->rows_read += chunk->rows;
    while (was_last(chunk) && copy->reading > 1 && copy->entity && !copy->failure) {
        g_cond_wait(&copier->changed, &copier->engine->lock);
        rows_read = copy->rows_read;
    }
    g_mutex_unlock(&copier->engine->lock);
    if (!was_last(chunk))
        return true;
    bool in_doubt;
    if (!source_confirm_copy(source, copy->config, copy->mapping, &(Scan){ rows_read, copy->since },
                             copy->rows_before > 0, &in_doubt, why))
        return false;
    LOCKED(copier->engine);
    copy->in_doubt = in_doubt;
    return true;
}

static bool may_read(const Copy *copy)
{
    return !copy->gate_closed && !copy->exhausted && !copy->cursor_taken &&
           copy->reading < copy->speed.readers &&
           chunks_under_way(copy) < (size_t)copy->speed.readers + copy->speed.writers;
}

/* Called with the lock, which it lets go of meanwhile; write_chunk likewise. */
static void read_chunk(Copier *copier, Copy *copy)
{
    Pipeline *engine = copier->engine;
    int64_t limit = copy->speed.batch_rows ? copy->speed.batch_rows : copy->limit;
    int64_t cap = copier->config->max_rows_per_second, now = g_get_monotonic_time(), delay = 0;
    if (cap > 0) {
        limit = MIN(limit, MAX(cap / 4, 1));
        delay = copier->next_read_at - now;
        copier->next_read_at = MAX(copier->next_read_at, now) + SECONDS(limit) / cap;
    }
    Chunk *chunk = chunk_new(copy->cursor, limit);
    /* While the writers have enough to do, a second reader would only cost the source its look at the keys.
     */
    bool shared = copy->speed.readers > 1 && copy->limit_was_filled &&
                  chunks_under_way(copy) < (size_t)copy->speed.writers;
    bool first = copy->rows_read == copy->rows_before && copy->reading == 0;
    g_queue_push_tail(&copy->chunks, chunk);
    copy->cursor_taken = true;
    copy->reading++;
    g_mutex_unlock(&engine->lock);

    Finding *failure = NULL;
    if (delay > 0)
        cancel_sleep(copier->cancel, delay);
    Source *source = pool_take(engine->sources, &failure);
    if (source && (!first || source_confirm_visible(source, copy->config, copy->mapping, &failure)))
        fetch_chunk(copier, copy, chunk, shared, source, &failure);
    pool_give(engine->sources, source);

    g_mutex_lock(&engine->lock);
    copy->reading--;
    if (!failure) {
        if (!chunk->range.up_to)
            release_cursor(copier, copy, chunk->last, was_last(chunk));
        copy->limit_was_filled = chunk->rows * 2 > limit;
        if (chunk->rows)
            copy->limit = chunk_next_limit(chunk);
        chunk->stage = chunk->rows ? CHUNK_READ : CHUNK_WRITTEN;
    }
    settle(copier, copy, failure);
}

static bool save_progress(Copier *copier, Copy *copy, const Chunk *own, Target *target, Finding **why)
{
    g_autoptr(GBytes) key = NULL;
    g_mutex_lock(&copier->engine->lock);
    int64_t rows = copy->rows;
    for (GList *link = copy->chunks.head; link; link = link->next) {
        const Chunk *chunk = link->data;
        if (chunk != own && chunk->stage != CHUNK_WRITTEN)
            break;
        set_key(&key, chunk->last);
        rows += chunk->rows;
    }
    g_mutex_unlock(&copier->engine->lock);
    return !key || state_save_copied(target, copier->engine->name, copy->name, key, rows, why);
}

static bool store_chunk(Copier *copier, Copy *copy, Chunk *chunk, WriterOptions options, Target *target,
                        Finding **why)
{
    g_autoptr(Writer) writer = writer_new(target, copy->mapping, copy->table, options);
    if (target_begin(target, why) && chunk_write(chunk, writer, why) &&
        save_progress(copier, copy, chunk, target, why) && lease_commit(&copier->engine->lease, target, why))
        return true;
    target_rollback(target);
    return false;
}

static Chunk *chunk_to_write(const Copier *copier, const Copy *copy)
{
    if (copy->writing >= copy->speed.writers || copier->writing >= copier->config->max_concurrency)
        return NULL;
    for (GList *link = copy->chunks.head; link; link = link->next)
        if (((Chunk *)link->data)->stage == CHUNK_READ)
            return link->data;
    return NULL;
}

static void write_chunk(Copier *copier, Copy *copy, Chunk *chunk)
{
    WriterOptions options = copy->options;
    options.method = copy->speed.copy_method;
    options.batch_rows = copy->speed.batch_rows;
    chunk->stage = CHUNK_WRITING;
    copy->writing++;
    copier->writing++;
    Target *target = g_queue_pop_head(&copier->targets);
    g_mutex_unlock(&copier->engine->lock);

    Finding *failure = NULL;
    if (!target)
        target = target_connect(&copier->config->target, "copy", copier->cancel, &failure);
    if (target && !store_chunk(copier, copy, chunk, options, target, &failure))
        g_clear_pointer(&target, target_close);

    g_mutex_lock(&copier->engine->lock);
    if (target) {
        g_queue_push_head(&copier->targets, target);
        chunk->stage = CHUNK_WRITTEN;
        if (copy->entity)
            meter_add(&copy->entity->meter, chunk->rows);
    }
    copy->writing--;
    copier->writing--;
    settle(copier, copy, failure);
}

static void *work(void *data);

static void keep_a_thread_idle(Copier *copier)
{
    if (copier->idle_threads > 0 || copier->closing)
        return;
    copier->idle_threads++;
    g_ptr_array_add(copier->threads, g_thread_new("copy", work, copier));
}

static bool do_one_task(Copier *copier)
{
    for (GList *link = copier->copies.head; link; link = link->next) {
        Copy *copy = link->data;
        Chunk *chunk = copy->failure ? NULL : chunk_to_write(copier, copy);
        if (copy->failure || (!chunk && !may_read(copy)))
            continue;
        if (!copy->speed.drain_first) {
            g_queue_unlink(&copier->copies, link);
            g_queue_push_tail_link(&copier->copies, link);
        }
        g_rc_box_acquire(copy);
        copier->idle_threads--;
        keep_a_thread_idle(copier);
        if (chunk)
            write_chunk(copier, copy, chunk);
        else
            read_chunk(copier, copy);
        copier->idle_threads++;
        g_rc_box_release_full(copy, copy_clear);
        return true;
    }
    return false;
}

static void *work(void *data)
{
    Copier *copier = data;
    LOCKED(copier->engine);
    while (!copier->closing)
        if (!do_one_task(copier))
            g_cond_wait(&copier->changed, &copier->engine->lock);
    return NULL;
}

Copier *copier_new(Pipeline *engine)
{
    Copier *copier = g_new0(Copier, 1);
    copier->engine = engine;
    copier->config = config_ref(engine->config);
    copier->cancel = cancel_ref(engine->session_stop);
    copier->threads = g_ptr_array_new();
    g_cond_init(&copier->changed);
    return copier;
}

void copier_free(Copier *copier)
{
    g_mutex_lock(&copier->engine->lock);
    copier->closing = true;
    g_cond_broadcast(&copier->changed);
    g_mutex_unlock(&copier->engine->lock);
    for (size_t i = 0; i < copier->threads->len; i++)
        g_thread_join(copier->threads->pdata[i]);
    g_ptr_array_unref(copier->threads);
    g_queue_clear_full(&copier->targets, (GDestroyNotify)target_close);
    g_cond_clear(&copier->changed);
    cancel_unref(copier->cancel);
    config_unref(copier->config);
    g_free(copier);
}

static bool has_room(const Copier *copier)
{
    for (GList *link = copier->copies.head; link; link = link->next)
        if (((Copy *)link->data)->speed.drain_first)
            return false;
    return copier->copies.length < (guint)copier->config->max_concurrent_copies;
}

void copier_begin(Copier *copier, Entity *entity)
{
    LOCKED(copier->engine);
    if (!has_room(copier))
        return;
    const EntityRecord *record = entity->record;
    Copy *copy = g_rc_box_new0(Copy);
    copy->entity = entity;
    copy->config = entity_config_copy(entity->config);
    copy->mapping = mapping_ref(entity->mapping);
    copy->table = target_table_ref(entity->table);
    copy->name = g_strdup(record->entity);
    copy->speed = entity->speed;
    copy->options.mostly_new = !record->merging && !record->refilling;
    copy->options.only_existing = record->partial;
    copy->limit = FIRST_CHUNK_ROWS;
    set_key(&copy->cursor, record->copied_to);
    set_key(&copy->copied_to, record->copied_to);
    copy->rows = copy->rows_before = copy->rows_read = record->copied_rows;
    copy->since = record->position.version;
    copy->began_at = g_get_monotonic_time();

    entity->copy = copy;
    g_queue_push_tail(&copier->copies, copy);
    keep_a_thread_idle(copier);
    g_cond_broadcast(&copier->changed);
}

void copier_end(Copier *copier, Entity *entity)
{
    LOCKED(copier->engine);
    Copy *copy = g_steal_pointer(&entity->copy);
    g_queue_remove(&copier->copies, copy);
    copy->entity = NULL;
    g_cond_broadcast(&copier->changed);
    while (copy->writing > 0)
        g_cond_wait(&copier->changed, &copier->engine->lock);
    record_set_copied(entity->record, copy->copied_to, copy->rows);
    g_rc_box_release_full(copy, copy_clear);
}

bool copier_busy(const Copier *copier)
{
    LOCKED(copier->engine);
    return copier->copies.length > 0;
}

void copier_trim(Copier *copier)
{
    g_mutex_lock(&copier->engine->lock);
    GQueue unused = G_QUEUE_INIT;
    if (g_queue_is_empty(&copier->copies)) {
        unused = copier->targets;
        g_queue_init(&copier->targets);
    }
    g_mutex_unlock(&copier->engine->lock);
    g_queue_clear_full(&unused, (GDestroyNotify)target_close);
}

void copier_set_speed(Copier *copier, Entity *entity)
{
    LOCKED(copier->engine);
    entity->copy->speed = entity->speed;
    g_cond_broadcast(&copier->changed);
}

bool copier_close_gate(Copier *copier, Entity *entity)
{
    LOCKED(copier->engine);
    entity->copy->gate_closed = true;
    return g_queue_is_empty(&entity->copy->chunks);
}

void copier_open_gate(Copier *copier, Entity *entity)
{
    LOCKED(copier->engine);
    entity->copy->gate_closed = false;
    g_cond_broadcast(&copier->changed);
}

CopyProgress copy_progress(const Copy *copy)
{
    double seconds = (double)MAX(g_get_monotonic_time() - copy->began_at, 1) / G_USEC_PER_SEC;
    return (CopyProgress){ copy->rows,
                           copy->rows_before,
                           (double)(copy->rows - copy->rows_before) / seconds,
                           copy->exhausted && copy->chunks.length == 0,
                           copy->in_doubt,
                           copy->failure };
}
