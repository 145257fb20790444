#include "ui/dashboard/entity_pane.h"

#include "common/text.h"
#include "ui/app/pipeline_link.h"
#include "ui/dashboard/wording.h"

#include <glib/gi18n.h>
#include <math.h>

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

static char *progress_cell(const json_t *copy)
{
    int64_t done = member_int(copy, "done", 0), total = member_int(copy, "total", 0);
    if (total <= 0)
        return text_count(done);
    g_autofree char *bar = bar_text(done, total, 8);
    g_autofree char *eta = member_duration(copy, "eta_seconds");
    return g_strdup_printf("%s %2d%% %s%s", bar, (int)MIN(done * 100 / total, 99), *eta == '-' ? "" : "~",
                           *eta == '-' ? "" : eta);
}

static char *activity_cell(const EntityPane *pane, const json_t *entity)
{
    const json_t *copy = json_object_get(entity, "copy");
    bool moving = member_is(session_status(), "phase", "replicating");
    if (moving && json_is_object(copy) && member_is(entity, "activity", "copying"))
        return progress_cell(copy);
    bool following = member_is(entity, "activity", "idle") || member_is(entity, "activity", "applying");
    g_autofree char *line = moving && following && member_is(entity, "state", "active")
                                ? rates_sparkline(pane->rates, entity_name(entity), 10)
                                : NULL;
    if (!line)
        return g_strdup(activity_text(entity));
    g_autofree char *rate = text_count((int64_t)ceil(member_real(entity, "rows_per_second")));
    return g_strdup_printf("%s %7s/s", line, rate);
}

static char *entity_cell(void *self, const void *entity, int column, Role *role)
{
    switch (column) {
    case NAME:
        return g_strdup(entity_name(entity));
    case STATE:
        *role = member_is(entity, "state", "error")    ? ROLE_ERROR
                : member_is(entity, "state", "active") ? ROLE_OK
                : member_is(entity, "state", "hold")   ? ROLE_PLAIN
                                                       : ROLE_ACCENT;
        return g_strdup(state_text(entity));
    case ACTIVITY:
        return activity_cell(self, entity);
    case PENDING:
        return member_count(entity, "pending");
    case LAG:
        return lag_text(entity);
    case EXPIRES:
        *role = entity_lost_position(entity) ? ROLE_ERROR : ROLE_PLAIN;
        return expiry_text(entity);
    case APPLIED:
        return member_clock(entity, "applied_at");
    default:
        return member_count(entity, column == LAST_VERSION ? "version" : "events");
    }
}

static char *entity_searched(const void *entity)
{
    return g_strjoin(" ", entity_name(entity), state_text(entity), member_text(entity, "target"), NULL);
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
    pane->rows = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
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

static int place_of(GHashTable *places, const json_t *entity)
{
    gsize place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, entity_name(entity)));
    return place ? (int)place : G_MAXINT;
}

static int by_place(const void *a, const void *b, void *places)
{
    return place_of(places, *(json_t *const *)a) - place_of(places, *(json_t *const *)b);
}

/* Columns grow with what they hold and never shrink, so they do not twitch. What is left goes to the names.
 */
static void widen_columns(EntityPane *pane, const json_t *entity)
{
    static const int measured[] = { STATE, PENDING, LAG, EXPIRES };
    for (size_t i = 0; i < G_N_ELEMENTS(measured); i++) {
        Role role = ROLE_PLAIN;
        g_autofree char *text = entity_cell(pane, entity, measured[i], &role);
        pane->columns[measured[i]].cells =
            MAX(pane->columns[measured[i]].cells, (int)g_utf8_strlen(text, -1));
    }
    pane->longest_name = MAX(pane->longest_name, cells_of(entity_name(entity)));
}

void entity_pane_update(EntityPane *pane, const json_t *status)
{
    const json_t *entities = json_object_get(status, "entities");
    rates_record(pane->rates, status);
    g_ptr_array_set_size(pane->rows, 0);
    for (size_t i = 0; i < json_array_size(entities); i++) {
        g_ptr_array_add(pane->rows, json_incref(json_array_get(entities, i)));
        widen_columns(pane, json_array_get(entities, i));
    }
    if (pane->order >= 0)
        g_ptr_array_sort_with_data(pane->rows, by_place, pane->places);
    list_set_rows(pane->list, pane->rows);
}

/* The more urgent, the higher. */
static double urgency(const json_t *entity, int order)
{
    switch (order) {
    case BY_STATE:
        return (double)entity_attention(entity) * 2 + !member_is(entity, "state", "active");
    case BY_LAG:
        return member_real(entity, "lag_seconds");
    case BY_PENDING:
        return member_real(entity, "pending");
    case BY_EXPIRY:
        return entity_lost_position(entity) ? 1 : -(double)member_int(entity, "expires_seconds", G_MAXINT64);
    case BY_RATE:
        return member_real(entity, "rows_per_second");
    default:
        return 0;
    }
}

static int by_urgency(const void *a, const void *b, void *pane)
{
    const json_t *first = *(json_t *const *)a, *second = *(json_t *const *)b;
    int order = ((EntityPane *)pane)->order;
    double difference = urgency(second, order) - urgency(first, order);
    if (difference != 0)
        return difference > 0 ? 1 : -1;
    return g_ascii_strcasecmp(entity_name(first), entity_name(second));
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
    g_autofree char *rate = rate_text(member_real(session_status(), "rows_per_second"));
    g_autofree char *flow = line ? g_strdup_printf("%s %s", line, rate) : g_strdup(rate);
    list_draw_title(pane->list, cut_top(&area, 1), title->str, session_running() ? flow : NULL);
    bool names_fit = pane->longest_name <= area.width / 5;
    pane->columns[NAME].cells = names_fit ? pane->longest_name + 1 : columns[NAME].cells;
    pane->columns[NAME].stretch = !names_fit;
    pane->columns[ACTIVITY].stretch = names_fit;
    list_draw(pane->list, area, focused);
}
