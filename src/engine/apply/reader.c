#include "engine/apply/reader.h"

#include "engine/entity/entity.h"
#include "source/sqlserver/ct/validate.h"
#include "source/sqlserver/read_checks.h"

#include <glib/gi18n.h>

bool prove_position(Source *source, const Entity *entity, const CtTableStatus *mark, const FeedHead *clock,
                    bool changed, bool *doubtful, Finding **why)
{
    const EntityRecord *record = entity->record;
    /* The catalog tells whether it was dropped, hidden or untracked. */
    if (mark->begin_version == NO_VERSION || mark->min_valid_version == NO_VERSION ||
        clock->version == NO_VERSION)
        return fail(why, finding_altered(record->entity));
    Finding *lost = check_position(record->entity, &record->position, mark, clock);
    if (lost)
        return fail(why, lost);

    /* A reset at the begin version leaves the table empty, or else filled again by changes. */
    GBytes *witness = record_witness(record);
    if (!witness || (!changed && mark->filled_partitions > 0))
        return true;
    SentinelState fate;
    if (!ct_check_sentinel(source, entity->mapping, witness, record->position.version, &fate, why))
        return false;
    *doubtful = *doubtful || fate == SENTINEL_UNCLEAR;
    return fate != SENTINEL_VANISHED || fail(why, finding_silent_reset(record->entity, &record->position));
}

static int64_t version_of(const Share *share)
{
    return share->entity->record->position.version;
}

static bool blame(Harvest *harvest, Share *share)
{
    harvest->culprit = share;
    return false;
}

static bool ask(Harvest *harvest, Share **shares, size_t count, bool *may_have_expired, Finding **why)
{
    g_autofree const Mapping **mappings = g_new(const Mapping *, count);
    g_autofree bool *changed = g_new(bool, count);
    for (size_t i = 0; i < count; i++)
        mappings[i] = shares[i]->entity->mapping;
    if (!source_tables_changed(harvest->source, mappings, count, version_of(shares[0]), changed,
                               may_have_expired, why))
        return false;
    for (size_t i = 0; i < count; i++)
        shares[i]->changed = changed[i];
    return true;
}

/* One untracked or locked table fails the whole batch, and may end the snapshot. So the round fails, and
 * halves are asked only to find whom to leave out of the next. */
static bool ask_which_changed(Harvest *harvest, Share **shares, size_t count, bool *may_have_expired)
{
    if (ask(harvest, shares, count, may_have_expired, &harvest->failure))
        return true;
    while (count > 1 && harvest->failure->remedy != REMEDY_RECONNECT) {
        size_t half = count / 2;
        Finding *failure = NULL;
        if (!ask(harvest, shares, half, may_have_expired, &failure)) {
            count = half;
        } else if (!ask(harvest, shares + half, count - half, may_have_expired, &failure)) {
            shares += half;
            count -= half;
        } else {
            return false;
        }
        finding_free(harvest->failure);
        harvest->failure = failure;
    }
    return blame(harvest, count == 1 ? shares[0] : NULL);
}

static int by_version(const void *a, const void *b)
{
    const Share *left = *(Share *const *)a, *right = *(Share *const *)b;
    if (version_of(left) != version_of(right))
        return version_of(left) < version_of(right) ? -1 : 1;
    return left < right ? -1 : 1; /* a steady order keeps the batch's text, and so its plan */
}

static bool find_changed(Harvest *harvest, bool *may_have_expired)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (size_t i = 0; i < harvest->count; i++)
        if (!harvest->shares[i].changed)
            g_ptr_array_add(open, &harvest->shares[i]);
    g_ptr_array_sort(open, by_version);
    Share **shares = (Share **)open->pdata;
    for (size_t first = 0, end = 0; first < open->len; first = end) {
        while (end < open->len && version_of(shares[end]) == version_of(shares[first]))
            end++;
        /* For a single table, reading its changes costs no more than asking. */
        if (end - first == 1)
            shares[first]->changed = true;
        else if (!ask_which_changed(harvest, shares + first, end - first, may_have_expired))
            return false;
    }
    return true;
}

/* At the begin version only the modify date shows that tracking was off, and only until the position moves.
 */
static bool prove_all(Harvest *harvest)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (size_t i = 0; i < harvest->count; i++)
        g_ptr_array_add(tables, harvest->shares[i].entity->mapping->table);
    g_autoptr(GHashTable) marks = source_read_marks(harvest->source, tables, &harvest->failure);
    for (size_t i = 0; marks && i < harvest->count; i++) {
        Share *share = &harvest->shares[i];
        CtTableStatus mark = marks_find(marks, share->entity->record->position.object_id);
        if (!prove_position(harvest->source, share->entity, &mark, &harvest->clock, false, &share->doubtful,
                            &harvest->failure) ||
            !source_confirm_unaltered(harvest->source, share->entity->config, share->entity->mapping, &mark,
                                      &harvest->failure))
            return blame(harvest, share);
    }
    return marks != NULL;
}

typedef struct {
    Harvest *harvest;
    size_t share;
    bool delivered;
} Delivery;

static bool deliver(ChangeKind kind, Rows *batch, void *data, Finding **why)
{
    Delivery *delivery = data;
    delivery->delivered = true;
    return spool_push(delivery->harvest->spool, harvest_tag(delivery->share, kind), batch, why) &&
           (!delivery->harvest->abandoned ||
            fail(why, finding_new(FINDING_CANCELLED, _("The work was cancelled."))));
}

static bool read_share(Harvest *harvest, size_t index)
{
    Share *share = &harvest->shares[index];
    const Entity *entity = share->entity;
    Finding **why = &harvest->failure;
    Delivery delivery = { harvest, index, false };
    ChangeRead read = { .since = version_of(share),
                        .until = harvest->clock.version,
                        .hidden_rows_allowed = entity->config->allow_hidden_rows };
    bool sound = source_read_changes(harvest->source, entity->mapping, &read, deliver, &delivery, why) &&
                 prove_position(harvest->source, entity, &read.mark, &harvest->clock, delivery.delivered,
                                &share->doubtful, why) &&
                 source_confirm_unaltered(harvest->source, entity->config, entity->mapping, &read.mark, why);
    share->counts = read.counts;
    return sound || blame(harvest, share);
}

static bool read_snapshot(Harvest *harvest)
{
    bool may_have_expired = false;
    if (!find_changed(harvest, &may_have_expired) || (may_have_expired && !prove_all(harvest)))
        return false;
    for (size_t i = 0; i < harvest->count; i++)
        if (harvest->shares[i].changed && !read_share(harvest, i))
            return false;
    return true;
}

void *harvest(void *data)
{
    Harvest *self = data;
    /* One statement is a snapshot by itself, which saves a lone entity two round trips. */
    bool transaction = self->clock.snapshot_allowed && self->count > 1;
    if (!transaction || source_begin(self->source, &self->failure))
        read_snapshot(self);
    spool_close(self->spool);
    if (transaction && source_alive(self->source))
        source_end(self->source, &self->failure);
    return NULL;
}
