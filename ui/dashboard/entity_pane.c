#include "ui/dashboard/entity_pane.h"

#include "common/text.h"
#include "ui/app/pipeline_link.h"
#include "ui/dashboard/wording.h"

#include <glib/gi18n.h>

enum { NAME, STATE, ACTIVITY, PENDING, LAG, EXPIRES, APPLIED, LAST_VERSION, EVENTS };
enum { BY_STATE, BY_LAG, BY_PENDING, BY_EXPIRY, BY_RATE, BY_NAME };

const char *const sort_words[] = { "state", "lag", "pending", "expires", "rate", "name", NULL };

static const ListColumn columns[] = {
    [NAME] = { N_("ENTITY"), .cells = 10 },
    [STATE] = { N_("STATE"), .cells = 7 },
    [ACTIVITY] = { N_("ACTIVITY"), .cells = 20 },
    [PENDING] = { N_("PENDING"), .cells = 7, .right = true },
    [LAG] = { N_("LAG"), .cells = 6, .right = true },
    [EXPIRES] = { N_("EXPIRES"), .cells = 7, .right = true },
    [APPLIED] = { N_("APPLIED"), .cells = 11, .right = true, .from_width = 100 },
    [LAST_VERSION] = { N_("VERSION"), .cells = 13, .right = true, .from_width = 116 },
    [EVENTS] = { N_("EVENTS"), .cells = 13, .right = true, .from_width = 132 },
};

static char *progress_cell(const CopyStatus *copy)
{
    if (copy_percent(copy) == UNKNOWN)
        return text_count(copy->done);
    g_autofree char *bar = bar_text(copy->done, copy->total, 8);
    g_autofree char *eta = copy->eta_seconds == UNKNOWN ? NULL : text_duration(copy->eta_seconds);
    return g_strdup_printf("%s %2d%% %s%s", bar, copy_percent(copy), eta ? "~" : "", eta ? eta : "");
}

static char *activity_cell(const EntityPane *pane, const EntityStatus *entity)
{
    bool moving = link_status()->phase == PHASE_REPLICATING;
    if (moving && entity->copy && entity->activity == ACTIVITY_COPYING)
        return progress_cell(entity->copy);
    bool following = entity->activity == ACTIVITY_IDLE || entity->activity == ACTIVITY_APPLYING;
    g_autofree char *line = moving && following && entity->state == STATE_ACTIVE
                                ? rates_sparkline(pane->rates, entity->name, 10)
                                : NULL;
    if (!line)
        return g_strdup(activity_text(entity));
    g_autofree char *rate = text_count(entity->rows_per_second);
    return g_strdup_printf("%s %7s/s", line, rate);
}

static char *entity_cell(void *self, const void *row, int column, Role *role)
{
    static const Role roles[] = { [STATE_HOLD] = ROLE_PLAIN,
                                  [STATE_COPYING] = ROLE_ACCENT,
                                  [STATE_ACTIVE] = ROLE_OK,
                                  [STATE_ERROR] = ROLE_ERROR };
    const EntityStatus *entity = row;
    switch (column) {
    case NAME:
        return g_strdup(entity->name);
    case STATE:
        *role = roles[entity->state];
        return g_strdup(state_label(entity->state));
    case ACTIVITY:
        return activity_cell(self, entity);
    case PENDING:
        return count_label(entity->pending);
    case LAG:
        return lag_label(entity);
    case EXPIRES:
        *role = entity_lost_position(entity) ? ROLE_ERROR : ROLE_PLAIN;
        return expiry_text(entity);
    case APPLIED:
        return clock_text(entity->applied_at);
    default:
        return column == LAST_VERSION ? position_text(entity->position) : count_label(entity->events);
    }
}

static char *entity_searched(const void *row)
{
    const EntityStatus *entity = row;
    return g_strjoin(" ", entity->name, state_label(entity->state), entity->target, NULL);
}

EntityPane *entity_pane_new(void)
{
    EntityPane *pane = g_new0(EntityPane, 1);
    pane->columns = g_memdup2(columns, sizeof columns);
    pane->class = (ListClass){ pane->columns, G_N_ELEMENTS(columns),       entity_name,
                               entity_cell,   .searched = entity_searched, .attention = entity_attention,
                               .marks = true, .compact_marks = true };
    pane->list = list_new(&pane->class, pane);
    pane->rates = rates_new();
    pane->rows = g_ptr_array_new();
    pane->places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    pane->order = -1;
    return pane;
}

void entity_pane_free(EntityPane *pane)
{
    list_free(pane->list);
    g_free(pane->columns);
    rates_free(pane->rates);
    g_ptr_array_unref(pane->rows);
    g_hash_table_unref(pane->places);
    g_free(pane);
}

static int place_of(GHashTable *places, const EntityStatus *entity)
{
    gsize place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, entity->name));
    return place ? (int)place : G_MAXINT;
}

static int by_place(const void *a, const void *b, void *places)
{
    return place_of(places, *(void *const *)a) - place_of(places, *(void *const *)b);
}

/* Columns grow with what they hold and never shrink, so they do not twitch. What is left goes to the names.
 */
static void widen_columns(EntityPane *pane, const EntityStatus *entity)
{
    static const int measured[] = { STATE, PENDING, LAG, EXPIRES };
    for (size_t i = 0; i < G_N_ELEMENTS(measured); i++) {
        Role role = ROLE_PLAIN;
        g_autofree char *text = entity_cell(pane, entity, measured[i], &role);
        pane->columns[measured[i]].cells =
            MAX(pane->columns[measured[i]].cells, (int)g_utf8_strlen(text, -1));
    }
    pane->longest_name = MAX(pane->longest_name, cells_of(entity->name));
}

void entity_pane_update(EntityPane *pane, const PipelineStatus *status)
{
    rates_record(pane->rates, status);
    g_ptr_array_set_size(pane->rows, 0);
    g_ptr_array_extend(pane->rows, status->entities, NULL, NULL);
    for (guint i = 0; i < pane->rows->len; i++)
        widen_columns(pane, pane->rows->pdata[i]);
    if (pane->order >= 0)
        g_ptr_array_sort_with_data(pane->rows, by_place, pane->places);
    list_set_rows(pane->list, pane->rows);
}

/* The more urgent, the higher. */
static int64_t urgency(const EntityStatus *entity, int order)
{
    switch (order) {
    case BY_STATE:
        return (int64_t)entity_attention(entity) * 2 + (entity->state != STATE_ACTIVE);
    case BY_LAG:
        return MAX(entity->lag_seconds, 0);
    case BY_PENDING:
        return MAX(entity->pending, 0);
    case BY_EXPIRY:
        return entity_lost_position(entity)         ? 1
               : entity->expires_seconds == UNKNOWN ? G_MININT64
                                                    : -entity->expires_seconds;
    case BY_RATE:
        return entity->rows_per_second;
    default:
        return 0;
    }
}

static int by_urgency(const void *a, const void *b, void *pane)
{
    const EntityStatus *first = *(void *const *)a, *second = *(void *const *)b;
    int order = ((EntityPane *)pane)->order;
    if (urgency(first, order) != urgency(second, order))
        return urgency(first, order) < urgency(second, order) ? 1 : -1;
    return g_ascii_strcasecmp(first->name, second->name);
}

void entity_pane_sort(EntityPane *pane, int order)
{
    pane->order = order;
    g_ptr_array_sort_with_data(pane->rows, by_urgency, pane);
    g_hash_table_remove_all(pane->places);
    for (gsize i = 0; i < pane->rows->len; i++)
        g_hash_table_insert(pane->places, g_strdup(entity_name(pane->rows->pdata[i])),
                            GSIZE_TO_POINTER(i + 1));
    list_set_rows(pane->list, pane->rows);
    if (list_current(pane->list))
        list_go_to(pane->list, entity_name(list_shown(pane->list)->pdata[0]));
}

void entity_pane_draw(EntityPane *pane, Rect area, bool focused)
{
    static const char *const titles[] = {
        N_("Entities %u"),
        N_("Entities %u, by state"),
        N_("Entities %u, by lag"),
        N_("Entities %u, by pending rows"),
        N_("Entities %u, by expiry"),
        N_("Entities %u, by rate"),
        N_("Entities %u, by name"),
    };
    g_autoptr(GString) title = g_string_new(NULL);
    g_autoptr(GPtrArray) marked = list_marked(pane->list);
    g_string_printf(title, _(titles[pane->order + 1]), pane->rows->len);
    if (marked->len)
        g_string_append_printf(title, ngettext(" (%u marked)", " (%u marked)", marked->len), marked->len);
    g_autofree char *line = rates_sparkline(pane->rates, NULL, 14);
    g_autofree char *rate = rate_text(link_status()->rows_per_second);
    g_autofree char *flow = line ? g_strdup_printf("%s %s", line, rate) : g_strdup(rate);
    list_draw_title(pane->list, cut_top(&area, 1), title->str, link_running() ? flow : NULL);
    bool names_fit = pane->longest_name <= area.width / 5;
    pane->columns[NAME].cells = names_fit ? pane->longest_name + 1 : columns[NAME].cells;
    pane->columns[NAME].stretch = !names_fit;
    pane->columns[ACTIVITY].stretch = names_fit;
    list_draw(pane->list, area, focused);
}
