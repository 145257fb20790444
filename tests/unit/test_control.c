#include "control/alerts.h"
#include "control/event_log.h"
#include "control/mailbox.h"
#include "model/text.h"

#include <poll.h>
#include <setjmp.h>

#include <cmocka.h>

#define DENIED "{'id':'denied','severity':'error','cause':'No.'}"
#define LOST "{'id':'lost','severity':'error','cause':'Gone.'}"
#define EXPIRING "{'id':'position-expiring','severity':'warning','cause':'Soon.'}"
#define ADDED "{'id':'column-added','severity':'warning','cause':'New.'}"
#define STATUS(phase, findings, entities) \
    "{'phase':'" phase "','findings':[" findings "],'entities':[" entities "]}"
#define BROKEN(name) "{'name':'" name "','state':'error','finding':" DENIED "}"
#define LAGGING(state, seconds) "{'name':'a','state':'" state "','lag_seconds':" #seconds "}"

static json_t *parse(const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(json, 0, NULL);
    assert_non_null(value);
    return value;
}

static void test_each_cause_alerts_once(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *status, *alerts;
    } steps[] = {
        { STATUS("connecting", "", ""), "" },
        { STATUS("replicating", "", BROKEN("a") "," BROKEN("b")), "failure denied 2;" },
        { STATUS("replicating", "", BROKEN("a") "," BROKEN("b") "," BROKEN("c")), "" },
        { STATUS("retrying", LOST, ""), "failure lost 0;" },
        { STATUS("connecting", "", ""), "" },
        { STATUS("standby", "", LAGGING("active", 99)), "recovery lost 0;" },
        { STATUS("replicating", "", BROKEN("c")), "" },
        { STATUS("replicating", "", LAGGING("active", 60)), "recovery denied 1;" },
        { STATUS("replicating", "", LAGGING("hold", 61)), "" },
        { STATUS("replicating", "", LAGGING("active", 61)), "lag lag 1;" },
        { STATUS("replicating", "", "{'name':'a','warnings':[" ADDED "," EXPIRING "]}"),
          "expiry position-expiring 1;recovery lag 1;" },
        { STATUS("stopped", "", BROKEN("a")), "failure denied 1;" },
    };
    g_autoptr(json_t) open = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autoptr(json_t) status = parse(steps[i].status);
        g_autoptr(json_t) alerts = alerts_review(open, status, 60);
        g_autoptr(GString) got = g_string_new(NULL);
        for (size_t a = 0; a < json_array_size(alerts); a++) {
            const json_t *alert = json_array_get(alerts, a);
            g_string_append_printf(got, "%s %s %zu;", member_text(alert, "event"), member_text(alert, "id"),
                                   json_array_size(json_object_get(alert, "entities")));
        }
        if (!g_str_equal(got->str, steps[i].alerts))
            print_error("Step %zu\n", i);
        assert_string_equal(got->str, steps[i].alerts);
    }
}

static bool readable(const Mailbox *mailbox)
{
    return poll(&(struct pollfd){ .fd = mailbox_fd(mailbox), .events = POLLIN }, 1, 0) == 1;
}

static void test_an_unread_mailbox_stays_bounded(void **state G_GNUC_UNUSED)
{
    enum { POSTED = 50000 };
    Mailbox *mailbox = mailbox_new();
    assert_false(readable(mailbox));
    for (int i = 1; i <= POSTED; i++) {
        mailbox_post(mailbox, json_pack("{si}", "event", i));
        mailbox_post(mailbox, json_pack("{si}", "status", i));
    }
    mailbox_post(mailbox, json_pack("{sb}", "ok", true));

    int events = 0, answers = 0;
    int64_t statuses = 0;
    while (readable(mailbox)) {
        g_autoptr(json_t) message = mailbox_take(mailbox);
        events += json_object_get(message, "event") != NULL;
        answers += member_flag(message, "ok");
        statuses += member_int(message, "status", 0);
    }
    assert_null(mailbox_take(mailbox));
    assert_in_range(events, 1000, POSTED / 2);
    assert_int_equal(statuses, POSTED); /* the newest, alone */
    assert_int_equal(answers, 1);
    mailbox_free(mailbox);
}

static void test_an_event_is_one_printable_line(void **state G_GNUC_UNUSED)
{
    g_setenv("TZ", "UTC", TRUE);
    g_autoptr(json_t) event = parse("{'time':86400,'level':'sql','entity':'a\\r','text':'b\\n\\u001b[2J'}");
    g_autofree char *line = event_line(event);
    assert_string_equal(line, "1970-01-02T00:00:00+0000 sql   a\\x0D: b \\x1B[2J");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_cause_alerts_once),
        cmocka_unit_test(test_an_unread_mailbox_stays_bounded),
        cmocka_unit_test(test_an_event_is_one_printable_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
