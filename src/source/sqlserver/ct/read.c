#include "source/sqlserver/ct/read.h"

#include "common/text.h"
#include "source/sqlserver/ct/changes.h"
#include "source/sqlserver/ct/validate.h"
#include "source/sqlserver/read_checks.h"

#define USUAL_ASKING_TIME MILLISECONDS(5) /* for each table, at most */

typedef struct {
    Source *source;
    const FeedHead *head;
    FeedTable *tables;
    size_t count;
    bool *changed;         /* of each: its changes are read, rather than asked about */
    bool may_have_expired; /* one's history was reset or cleaned up to its version */
    int64_t limit;
    ChangeSink sink;
    void *data;
    size_t current;
} Round;

static bool blame(FeedTable *const *tables, size_t count, Finding *failure, Finding **why)
{
    for (size_t i = 0; i < count; i++)
        tables[i]->fault = finding_copy(failure);
    return fail(why, failure);
}

static bool ask(Round *round, FeedTable **tables, size_t count, Finding **why)
{
    g_autofree const Mapping **mappings = g_new(const Mapping *, count);
    g_autofree bool *changed = g_new(bool, count);
    for (size_t i = 0; i < count; i++)
        mappings[i] = tables[i]->mapping;
    int64_t began_at = g_get_monotonic_time();
    if (!ct_tables_changed(round->source, mappings, count, version_of(tables[0]->from.at), changed,
                           &round->may_have_expired, why))
        return false;
    int64_t delay = g_get_monotonic_time() - began_at - USUAL_ASKING_TIME * (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        round->changed[tables[i] - round->tables] = changed[i];
        tables[i]->took = MAX(delay, 0); /* any of them may have caused it */
    }
    return true;
}

/* One untracked or locked table fails the whole batch, and may end the snapshot. So the read fails, and
 * halves are asked only to find whom to blame. */
static bool ask_which_changed(Round *round, FeedTable **tables, size_t count, Finding **why)
{
    Finding *failure = NULL;
    if (ask(round, tables, count, &failure))
        return true;
    while (count > 1 && failure->remedy != REMEDY_RECONNECT) {
        size_t half = count / 2;
        Finding *narrower = NULL;
        if (!ask(round, tables, half, &narrower)) {
            count = half;
        } else if (!ask(round, tables + half, count - half, &narrower)) {
            tables += half;
            count -= half;
        } else {
            return fail(why, failure);
        }
        finding_free(failure);
        failure = narrower;
    }
    return blame(tables, count, failure, why);
}

static int by_version(const void *a, const void *b)
{
    const FeedTable *left = *(FeedTable *const *)a, *right = *(FeedTable *const *)b;
    int order = position_compare(left->from.at, right->from.at);
    return order ? order : left < right ? -1 : 1; /* a steady order keeps the batch's text, and so its plan */
}

static bool find_changed(Round *round, Finding **why)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (size_t i = 0; i < round->count; i++)
        g_ptr_array_add(sorted, &round->tables[i]);
    g_ptr_array_sort(sorted, by_version);
    FeedTable **tables = (FeedTable **)sorted->pdata;
    for (size_t first = 0, end = 0; first < sorted->len; first = end) {
        while (end < sorted->len && position_compare(tables[end]->from.at, tables[first]->from.at) == 0)
            end++;
        /* For a single table, reading its changes costs no more than asking. */
        if (end - first == 1)
            round->changed[tables[first] - round->tables] = true;
        else if (!ask_which_changed(round, tables + first, end - first, why))
            return false;
    }
    return true;
}

static bool prove(const Round *round, FeedTable *table, const CtTableStatus *status, bool changed,
                  Finding **why)
{
    return ct_prove_position(round->source, round->head, table, status, changed, why) &&
           confirm_status(round->source, table->mapping, status, why);
}

/* At the begin version only the modify date shows that tracking was off, and only until the position moves.
 */
static bool prove_all(Round *round, Finding **why)
{
    g_autoptr(GHashTable) statuses = ct_read_statuses(round->source, round->tables, round->count, why);
    for (FeedTable *table = round->tables; statuses && table < round->tables + round->count; table++) {
        CtTableStatus status = ct_find_status(statuses, table->table->object_id);
        Finding *failure = NULL;
        if (!prove(round, table, &status, false, &failure))
            return blame(&table, 1, failure, why);
    }
    return statuses != NULL;
}

static bool deliver(ChangeKind kind, Rows *batch, void *data, Finding **why)
{
    const Round *round = data;
    return round->sink(round->current, kind, batch, round->data, why);
}

/* One transaction has one version, so a limit cuts the changes by key instead. `resume` has the version that
 * all pieces together lead to, and the last key. A key that changes again has a later version than that. */
static bool read_table(Round *round, FeedTable *table, Finding **why)
{
    int64_t newest = version_of(round->head->newest), began_at = g_get_monotonic_time();
    char *key = NULL;
    ChangeRead read = {
        .since = version_of(table->from.at), .until = newest, .newest = newest, .limit = round->limit
    };
    if (round->limit && table->from.resume)
        read.until = g_ascii_strtoll(table->from.resume, &key, 10);
    g_autoptr(GBytes) after = read.after = bytes_from_text(key);
    Finding *failure = NULL;
    round->current = (size_t)(table - round->tables);
    bool sound = ct_read_changes(round->source, table->mapping, &read, deliver, round, &failure) &&
                 prove(round, table, &read.status, read.rows > 0 || after, &failure);
    g_autoptr(GBytes) last = read.last;
    g_autofree char *last_text = bytes_to_text(last);
    table->counts = read.counts;
    table->took += g_get_monotonic_time() - began_at;
    table->reached.at = last ? table->from.at : position_from_number(read.until);
    table->reached.resume = last ? g_strdup_printf("%" PRId64 " %s", read.until, last_text) : NULL;
    return sound || blame(&table, 1, failure, why);
}

static bool read_snapshot(Round *round, Finding **why)
{
    if (!find_changed(round, why) || (round->may_have_expired && !prove_all(round, why)))
        return false;
    for (size_t i = 0; i < round->count; i++) {
        round->tables[i].reached.at = round->head->newest;
        if (round->changed[i] && !read_table(round, &round->tables[i], why))
            return false;
    }
    return true;
}

bool ct_read(Source *source, const FeedHead *head, FeedTable *tables, size_t count, int64_t limit,
             ChangeSink sink, void *data, Finding **why)
{
    g_autofree bool *changed = g_new0(bool, count);
    Round round = { source, head, tables, count, changed, false, limit, sink, data, 0 };
    /* One statement is a snapshot by itself, which saves a lone table two round trips. */
    if (!head->consistent || count == 1)
        return read_snapshot(&round, why);
    bool read = tds_begin(source, why) && read_snapshot(&round, why);
    return tds_end(source, read ? why : NULL) && read;
}
