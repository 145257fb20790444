#include "compare/compare.h"

#include "common/text.h"
#include "compare/matching.h"
#include "compare/recheck.h"
#include "compare/scan.h"
#include "model/key.h"
#include "source/sqlserver/table_reader.h"

#include <glib/gi18n.h>

enum { KINDS = DIFFERENCE_DIFFERENT + 1, BATCH_KEYS = 1000, MOST_SAMPLES = 100 };

static const char *const kind_names[KINDS] = { "missing", "extra", "different" };

struct Differences {
    Mapping *mapping;
    Tally tally;
    Buckets *keys;        /* by kind */
    Rows *samples[KINDS]; /* rows of keys */
    json_t *differing;    /* the names of the fields, for each sample of a different row */
};

/* Takes the scan's mismatches, and lets through those that are real. */
typedef struct {
    const CompareJob *job;
    Differences *differences;
    Recheck *recheck;
    bool prepared;
    Rows *doubtful; /* keys that wait to be read again */
} Sieve;

static Differences *differences_new(const Mapping *mapping)
{
    Differences *differences = g_new0(Differences, 1);
    differences->mapping = mapping_ref((Mapping *)mapping);
    differences->keys = buckets_new(KINDS);
    for (size_t kind = 0; kind < KINDS; kind++)
        differences->samples[kind] = rows_new(mapping->fields->len);
    return differences;
}

void differences_free(Differences *differences)
{
    if (!differences)
        return;
    for (size_t kind = 0; kind < KINDS; kind++)
        rows_free(differences->samples[kind]);
    json_decref(differences->differing);
    buckets_free(differences->keys);
    mapping_unref(differences->mapping);
    g_free(differences);
}

static void unpack(const Mapping *mapping, const KeyDigest *entry, Rows *into)
{
    if (!key_unpack(mapping, entry->key, entry->length, into))
        g_assert_not_reached(); /* sift_mismatch lets no other key through */
}

static bool record_difference(Differences *differences, DifferenceKind kind, const KeyDigest *entry,
                              Finding **why)
{
    Tally *tally = &differences->tally;
    int64_t *counts[KINDS] = { &tally->missing, &tally->extra, &tally->different };
    if (++*counts[kind] <= MOST_SAMPLES)
        unpack(differences->mapping, entry, differences->samples[kind]);
    return buckets_add(differences->keys, kind, entry, why);
}

static bool is_expected(const Sieve *sieve, DifferenceKind kind)
{
    return kind == DIFFERENCE_MISSING && sieve->job->partial;
}

static bool settle_doubtful(Sieve *sieve, Finding **why)
{
    size_t count = rows_count(sieve->doubtful);
    g_autofree Verdict *verdicts = g_new(Verdict, count);
    if (count > 0 && !recheck_keys(sieve->recheck, sieve->doubtful, verdicts, why))
        return false;
    for (size_t i = 0; i < count; i++) {
        sieve->differences->tally.in_flight += verdicts[i].in_flight;
        if (!verdicts[i].unequal || verdicts[i].in_flight || is_expected(sieve, verdicts[i].kind))
            continue;
        g_autoptr(GBytes) key = key_bytes(sieve->job->mapping, sieve->doubtful, i);
        KeyDigest entry = { g_bytes_get_data(key, NULL), g_bytes_get_size(key), 0 };
        if (!record_difference(sieve->differences, verdicts[i].kind, &entry, why))
            return false;
    }
    rows_truncate(sieve->doubtful, 0);
    return true;
}

static Finding *finding_invalid_key(const Mapping *mapping, const KeyDigest *entry)
{
    Finding *finding = finding_new(FINDING_TARGET_KEY_INVALID,
                                   _("A key in the target table %s is not a value of the source's key type."),
                                   mapping->target);
    finding_advice(
        finding,
        _("ctsync did not write that row. Delete it from the target, or empty the table and copy again."));
    g_autofree char *bytes = g_utf8_make_valid((const char *)entry->key + 1, entry->length - 1);
    return finding_evidence(finding_entity(finding, mapping->entity), bytes);
}

static bool sift_mismatch(DifferenceKind kind, const KeyDigest *entry, void *data, Finding **why)
{
    Sieve *sieve = data;
    if (is_expected(sieve, kind))
        return true;
    if (!sieve->prepared && !recheck_prepare(sieve->recheck, why))
        return false;
    sieve->prepared = true;

    size_t row = rows_count(sieve->doubtful);
    if (!key_unpack(sieve->job->mapping, entry->key, entry->length, sieve->doubtful))
        return fail(why, finding_invalid_key(sieve->job->mapping, entry));
    if (recheck_is_needed(sieve->recheck, sieve->doubtful, row))
        return row + 1 < BATCH_KEYS || settle_doubtful(sieve, why);
    rows_truncate(sieve->doubtful, row);
    return record_difference(sieve->differences, kind, entry, why);
}

Differences *compare(const CompareJob *job, Finding **why)
{
    if (job->mapping->logical_key && !source_prove_key(job->source, job->mapping, why))
        return NULL;
    g_autoptr(ColumnMap) map = column_map_new(job->mapping, job->table);
    g_autoptr(Recheck) recheck = recheck_new(job, map, why);
    if (!recheck)
        return NULL;

    g_autoptr(Differences) differences = differences_new(job->mapping);
    g_autoptr(Buckets) source = matching_side_new();
    g_autoptr(Buckets) target = matching_side_new();
    g_autoptr(Rows) doubtful = rows_new(job->mapping->fields->len);
    Sieve sieve = { .job = job, .differences = differences, .recheck = recheck, .doubtful = doubtful };
    if (!scan_both_sides(job, map, source, target, &differences->tally, why) ||
        !matching_run(source, target, job->cancel, sift_mismatch, &sieve, why) ||
        !settle_doubtful(&sieve, why))
        return NULL;
    differences->differing = recheck_name_fields(recheck, differences->samples[DIFFERENCE_DIFFERENT], why);
    return differences->differing ? g_steal_pointer(&differences) : NULL;
}

const Tally *differences_tally(const Differences *differences)
{
    return &differences->tally;
}

typedef struct {
    const Mapping *mapping;
    Rows *keys;
    RowsFunc on_keys;
    void *data;
} KeyStream;

static bool flush_keys(KeyStream *stream, Finding **why)
{
    return !stream->keys || stream->on_keys(g_steal_pointer(&stream->keys), stream->data, why);
}

static bool stream_key(const KeyDigest *entry, void *data, Finding **why)
{
    KeyStream *stream = data;
    if (!stream->keys)
        stream->keys = rows_new(stream->mapping->fields->len);
    unpack(stream->mapping, entry, stream->keys);
    return rows_count(stream->keys) < BATCH_KEYS || flush_keys(stream, why);
}

bool differences_each(Differences *differences, DifferenceKind kind, RowsFunc on_keys, void *data,
                      Finding **why)
{
    KeyStream stream = { differences->mapping, NULL, on_keys, data };
    bool streamed =
        buckets_each(differences->keys, kind, stream_key, &stream, why) && flush_keys(&stream, why);
    rows_free(stream.keys);
    return streamed;
}

json_t *differences_to_json(const Differences *differences)
{
    json_t *samples = json_array();
    for (size_t kind = 0; kind < KINDS; kind++) {
        for (size_t row = 0; row < rows_count(differences->samples[kind]); row++) {
            g_autofree char *key = key_text(differences->mapping, differences->samples[kind], row);
            json_t *columns = kind == DIFFERENCE_DIFFERENT
                                  ? json_deep_copy(json_array_get(differences->differing, row))
                                  : json_array();
            json_array_append_new(samples, json_pack("{ss so so}", "kind", kind_names[kind], "key",
                                                     text_to_json(key), "columns", columns));
        }
    }
    const Tally *tally = &differences->tally;
    return json_pack("{so sI sI sI sI sI sI so}", "name", text_to_json(differences->mapping->entity),
                     "missing", (json_int_t)tally->missing, "extra", (json_int_t)tally->extra, "different",
                     (json_int_t)tally->different, "in_flight", (json_int_t)tally->in_flight, "source_rows",
                     (json_int_t)tally->source_rows, "target_rows", (json_int_t)tally->target_rows, "samples",
                     samples);
}
