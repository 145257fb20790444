#include "compare/recheck.h"

#include "common/text.h"
#include "compare/digest.h"
#include "compare/scan.h"
#include "model/key.h"
#include "model/key_index.h"
#include "source/sqlserver/ct/changed_keys.h"
#include "source/sqlserver/ct/marks.h"
#include "source/sqlserver/ct/validate.h"
#include "source/sqlserver/table_reader.h"
#include "target/mysql/reader.h"
#include "target/mysql/state.h"

#include <xxhash.h>

enum { MOVED_BITS = 8 * 1024 * 1024 };

struct Recheck {
    const CompareJob *job;
    const ColumnMap *map;
    Checkpoint before_scan;
    bool any_may_have_moved;
    /* A bit for the hash of each changed key, or NULL. A key that shares a bit is only read once more. */
    uint8_t *moved;
};

/* What one side has for some keys. Only digests are kept, since a row may be huge. */
typedef struct {
    const Mapping *mapping;
    GHashTable *index;
    size_t width; /* digests for each key: 1 for the row, or one for each field */
    bool by_field;
    bool *present;
    uint64_t *digests;
} Sighting;

static void sighting_clear(Sighting *sighting)
{
    g_clear_pointer(&sighting->index, g_hash_table_unref);
    g_free(sighting->present);
    g_free(sighting->digests);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sighting, sighting_clear)

static Sighting sighting_new(const Mapping *mapping, const Rows *keys, bool by_field)
{
    size_t width = by_field ? mapping->fields->len : 1, count = rows_count(keys);
    return (Sighting){ mapping,  key_index_new(mapping, keys), width,
                       by_field, g_new0(bool, count),          g_new0(uint64_t, count * width) };
}

static bool sight_batch(Rows *batch, void *data, G_GNUC_UNUSED Finding **why)
{
    Sighting *sighting = data;
    const Mapping *mapping = sighting->mapping;
    for (size_t row = 0; row < rows_count(batch); row++) {
        size_t key = 0;
        if (!key_index_find(sighting->index, mapping, batch, row, &key)) /* another spelling is another key */
            continue;
        sighting->present[key] = true;
        for (size_t i = 0; i < sighting->width; i++)
            sighting->digests[key * sighting->width + i] =
                sighting->by_field ? digest_cell(mapping_field(mapping, i), rows_cell(batch, row, i))
                                   : digest_row(mapping, batch, row);
    }
    rows_free(batch);
    return true;
}

static bool read_position(const CompareJob *job, Checkpoint *position, Finding **why)
{
    *position = (Checkpoint){ .version = NO_VERSION };
    if (!job->pipeline || job->mapping->logical_key)
        return true;
    g_autoptr(EntityRecord) record = NULL;
    if (!state_load_one(job->target, job->pipeline, job->mapping->entity, &record, why))
        return false;
    if (record)
        *position = record->position;
    return true;
}

static bool prove_position(const CompareJob *job, const Checkpoint *position, bool *valid, Finding **why)
{
    *valid = false;
    if (position->version == NO_VERSION)
        return true;
    FeedHead clock;
    CtTableStatus mark;
    if (!source_read_clock(job->source, &clock, why) ||
        !source_read_mark(job->source, job->mapping->table->object_id, &mark, why))
        return false;
    g_autoptr(Finding) lost = check_position(job->mapping->entity, position, &mark, &clock);
    *valid = !lost;
    return true;
}

Recheck *recheck_new(const CompareJob *job, const ColumnMap *map, Finding **why)
{
    g_autoptr(Recheck) recheck = g_new(Recheck, 1);
    *recheck = (Recheck){ .job = job, .map = map };
    bool valid = false;
    if (!read_position(job, &recheck->before_scan, why) ||
        !prove_position(job, &recheck->before_scan, &valid, why))
        return NULL;
    if (!valid)
        recheck->before_scan.version = NO_VERSION;
    return g_steal_pointer(&recheck);
}

void recheck_free(Recheck *recheck)
{
    if (!recheck)
        return;
    g_free(recheck->moved);
    g_free(recheck);
}

/* The change table may spell a key otherwise than the row does, which the fold field makes up for. */
static size_t moved_bit(const Mapping *mapping, const Rows *keys, size_t row)
{
    if (mapping->fold_field >= 0) {
        Cell fold = rows_cell(keys, row, mapping->fold_field);
        return XXH3_64bits(fold.data, fold.length) % MOVED_BITS;
    }
    g_autoptr(GByteArray) key = g_byte_array_new();
    key_pack(mapping, keys, row, key);
    return XXH3_64bits(key->data, key->len) % MOVED_BITS;
}

static bool note_moved(Rows *keys, void *data, G_GNUC_UNUSED Finding **why)
{
    Recheck *recheck = data;
    if (!recheck->moved)
        recheck->moved = g_malloc0(MOVED_BITS / 8);
    for (size_t row = 0; row < rows_count(keys); row++) {
        size_t bit = moved_bit(recheck->job->mapping, keys, row);
        recheck->moved[bit / 8] |= 1U << bit % 8;
    }
    rows_free(keys);
    return true;
}

bool recheck_prepare(Recheck *recheck, Finding **why)
{
    const CompareJob *job = recheck->job;
    if (recheck->before_scan.version == NO_VERSION)
        return true;
    Finding *said = NULL;
    for (int tries = 0; !source_read_changed_keys(job->source, job->mapping, recheck->before_scan.version,
                                                  note_moved, recheck, &said);)
        if (!scan_retry(job, &tries, &said))
            return fail(why, said);
    /* Cleanup may have overtaken a long scan. */
    bool complete = false;
    bool proven = prove_position(job, &recheck->before_scan, &complete, why);
    recheck->any_may_have_moved = !complete;
    return proven;
}

bool recheck_is_needed(const Recheck *recheck, const Rows *keys, size_t row)
{
    if (recheck->any_may_have_moved || !recheck->moved)
        return recheck->any_may_have_moved;
    size_t bit = moved_bit(recheck->job->mapping, keys, row);
    return recheck->moved[bit / 8] & 1U << bit % 8;
}

static bool sight_both(const Recheck *recheck, const Rows *keys, Sighting *source, Sighting *target,
                       Finding **why)
{
    const CompareJob *job = recheck->job;
    return reader_fetch(job->target, recheck->map, READ_ROWS, keys, sight_batch, target, why) &&
           source_read_keys(job->source, job->mapping, keys, sight_batch, source, why);
}

/* The order of the reads is the proof. The target holds at least the position that was read before it, and
 * a key without a change since that position, asked last, had one state in the source all along. */
static bool judge_keys(const Recheck *recheck, const Rows *keys, Verdict *verdicts, Finding **why)
{
    const CompareJob *job = recheck->job;
    g_auto(Sighting) source = sighting_new(job->mapping, keys, false);
    g_auto(Sighting) target = sighting_new(job->mapping, keys, false);
    g_autofree bool *changed = g_new0(bool, rows_count(keys));
    Checkpoint position;
    bool valid = false;
    if (!read_position(job, &position, why) || !sight_both(recheck, keys, &source, &target, why) ||
        !prove_position(job, &position, &valid, why) ||
        (valid &&
         !source_keys_changed(job->source, job->mapping, keys, position.version, ANY_CHANGE, changed, why)))
        return false;

    for (size_t i = 0; i < rows_count(keys); i++) {
        DifferenceKind kind = !target.present[i]   ? DIFFERENCE_MISSING
                              : !source.present[i] ? DIFFERENCE_EXTRA
                                                   : DIFFERENCE_DIFFERENT;
        bool unequal = source.present[i] != target.present[i] || source.digests[i] != target.digests[i];
        verdicts[i] = (Verdict){ .unequal = unequal, .in_flight = unequal && changed[i], .kind = kind };
    }
    return true;
}

bool recheck_keys(Recheck *recheck, const Rows *keys, Verdict *verdicts, Finding **why)
{
    Finding *said = NULL;
    for (int tries = 0; !judge_keys(recheck, keys, verdicts, &said);)
        if (!scan_retry(recheck->job, &tries, &said))
            return fail(why, said);
    return true;
}

json_t *recheck_name_fields(Recheck *recheck, const Rows *keys, Finding **why)
{
    const Mapping *mapping = recheck->job->mapping;
    g_auto(Sighting) source = sighting_new(mapping, keys, true);
    g_auto(Sighting) target = sighting_new(mapping, keys, true);
    Finding *said = NULL;
    for (int tries = 0; !sight_both(recheck, keys, &source, &target, &said);) {
        if (!scan_retry(recheck->job, &tries, &said)) {
            fail(why, said);
            return NULL;
        }
    }

    json_t *all = json_array();
    for (size_t key = 0; key < rows_count(keys); key++) {
        json_t *names = json_array();
        for (size_t i = 0; source.present[key] && target.present[key] && i < source.width; i++)
            if (source.digests[key * source.width + i] != target.digests[key * source.width + i])
                json_array_append_new(names, text_to_json(mapping_field(mapping, i)->name));
        json_array_append_new(all, names);
    }
    return all;
}
