#include "compare/compare.h"

#include "compare/matching.h"
#include "compare/recheck.h"
#include "model/key.h"

#include <glib/gi18n.h>

enum { BATCH_KEYS = 1000, MOST_SAMPLES = 100 };

struct Differences {
    Mapping *mapping;
    ComparisonReport *report;
    Buckets *keys; /* by kind */
};

/* Takes the scan's mismatches, and lets through those that are real. */
typedef struct {
    const Comparison *job;
    Differences *differences;
    Recheck *recheck;
    Rows *doubtful;  /* keys that wait to be read again */
    Rows *different; /* the keys of that kind's samples */
} Filter;

void differences_free(Differences *differences)
{
    report_free(differences->report);
    buckets_free(differences->keys);
    mapping_unref(differences->mapping);
    g_free(differences);
}

static bool record_difference(Filter *filter, DifferenceKind kind, const Rows *keys, size_t row,
                              Finding **why)
{
    const Differences *differences = filter->differences;
    ComparisonReport *report = differences->report;
    int64_t *count = kind == DIFFERENCE_MISSING ? &report->missing
                     : kind == DIFFERENCE_EXTRA ? &report->extra
                                                : &report->different;
    if (++*count <= MOST_SAMPLES) {
        DifferenceSample sample = { kind, key_text(differences->mapping, keys, row), g_new0(char *, 1) };
        int place = 0; /* by kind */
        FOR_EACH(const DifferenceSample *, earlier, report->samples)
            place += earlier->kind <= kind;
        g_ptr_array_insert(report->samples, place, g_memdup2(&sample, sizeof sample));
        if (kind == DIFFERENCE_DIFFERENT)
            rows_add_row(filter->different, keys, row);
    }
    g_autoptr(GBytes) key = key_bytes(differences->mapping, keys, row);
    return buckets_add(differences->keys, kind,
                       &(KeyDigest){ g_bytes_get_data(key, NULL), g_bytes_get_size(key), 0 }, why);
}

static bool is_expected(const Filter *filter, DifferenceKind kind)
{
    return kind == DIFFERENCE_MISSING && filter->job->partial;
}

static bool recheck_doubtful(Filter *filter, Finding **why)
{
    size_t count = rows_count(filter->doubtful);
    g_autofree Verdict *verdicts = g_new(Verdict, count);
    if (count > 0 && !recheck_keys(filter->recheck, filter->doubtful, verdicts, why))
        return false;
    for (size_t i = 0; i < count; i++) {
        filter->differences->report->in_flight += verdicts[i].in_flight;
        bool real = verdicts[i].unequal && !verdicts[i].in_flight && !is_expected(filter, verdicts[i].kind);
        if (real && !record_difference(filter, verdicts[i].kind, filter->doubtful, i, why))
            return false;
    }
    rows_truncate(filter->doubtful, 0);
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

static bool filter_mismatch(DifferenceKind kind, const KeyDigest *entry, void *data, Finding **why)
{
    Filter *filter = data;
    if (is_expected(filter, kind))
        return true;
    if (!recheck_prepare(filter->recheck, why))
        return false;

    size_t row = rows_count(filter->doubtful);
    if (!key_unpack(filter->job->plan->mapping, entry->key, entry->length, filter->doubtful))
        return fail(why, finding_invalid_key(filter->job->plan->mapping, entry));
    if (recheck_is_needed(filter->recheck, filter->doubtful, row))
        return row + 1 < BATCH_KEYS || recheck_doubtful(filter, why);
    bool recorded = record_difference(filter, kind, filter->doubtful, row, why);
    rows_truncate(filter->doubtful, row);
    return recorded;
}

Differences *compare(Comparison *job, Finding **why)
{
    Mapping *mapping = job->plan->mapping;
    g_auto(Recheck) recheck = { 0 };
    if ((mapping->logical_key && !source_prove_key(job->source, mapping, why)) ||
        !recheck_begin(&recheck, job, why))
        return NULL;
    g_autoptr(Differences) differences = g_new(Differences, 1);
    *differences =
        (Differences){ mapping_ref(mapping), report_new(mapping->entity), buckets_new(DIFFERENCE_KINDS) };
    g_autoptr(Buckets) source = matching_side_new(), target = matching_side_new();
    g_autoptr(Rows) doubtful = rows_new(mapping->fields->len), different = rows_new(mapping->fields->len);
    Filter filter = { job, differences, &recheck, doubtful, different };
    const GPtrArray *samples = differences->report->samples;
    if (!scan_both_sides(job, source, target, differences->report, why) ||
        !matching_run(source, target, job->cancel, filter_mismatch, &filter, why) ||
        !recheck_doubtful(&filter, why))
        return NULL;
    size_t count = rows_count(different);
    if (count > 0 && !recheck_name_fields(&recheck, different,
                                          (DifferenceSample **)samples->pdata + samples->len - count, why))
        return NULL;
    return g_steal_pointer(&differences);
}

const ComparisonReport *differences_report(const Differences *differences)
{
    return differences->report;
}

typedef struct {
    const Mapping *mapping;
    Rows *keys;
    RowsFunc on_keys;
    void *data;
} KeyStream;

static bool stream_key(const KeyDigest *entry, void *data, Finding **why)
{
    KeyStream *stream = data;
    if (!stream->keys)
        stream->keys = rows_new(stream->mapping->fields->len);
    key_unpack(stream->mapping, entry->key, entry->length, stream->keys);
    return rows_count(stream->keys) < BATCH_KEYS ||
           stream->on_keys(g_steal_pointer(&stream->keys), stream->data, why);
}

bool differences_each(Differences *differences, DifferenceKind kind, RowsFunc on_keys, void *data,
                      Finding **why)
{
    KeyStream stream = { differences->mapping, NULL, on_keys, data };
    bool streamed = buckets_each(differences->keys, kind, stream_key, &stream, why) &&
                    (!stream.keys || on_keys(g_steal_pointer(&stream.keys), data, why));
    rows_free(stream.keys);
    return streamed;
}
