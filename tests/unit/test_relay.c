#include "cli/output/relay.h"

#include <fcntl.h>
#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* Numbered lines from a process of its own, whose pipe is not read until it has offered them all. */
static GStrv relayed_lines(int count, int flags)
{
    int output[2], offered[2];
    assert_int_equal(pipe(output), 0);
    assert_int_equal(pipe(offered), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        dup2(output[1], STDOUT_FILENO);
        dup2(output[1], STDERR_FILENO);
        fcntl(STDOUT_FILENO, F_SETFL, flags);
        relay_begin();
        for (int i = 0; i < count; i++) {
            g_autofree char *line = g_strdup_printf("%d", i);
            relay_line(i % 2 ? stderr : stdout, line);
        }
        close(offered[1]);
        relay_drain();
        _exit(0);
    }
    close(output[1]);
    close(offered[1]);
    char block[4096];
    assert_int_equal(read(offered[0], block, 1), 0);
    g_autoptr(GString) text = g_string_new(NULL);
    for (ssize_t length; (length = read(output[0], block, sizeof block)) > 0;)
        g_string_append_len(text, block, length);
    close(output[0]);
    close(offered[0]);
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    return g_strsplit(g_strchomp(text->str), "\n", -1);
}

static void test_every_line_arrives_in_order_or_is_counted_in_its_place(void **state G_GNUC_UNUSED)
{
    static const struct {
        int count, flags;
        gboolean gap;
    } cases[] = {
        { RELAY_BACKLOG, 0, FALSE },
        { RELAY_BACKLOG, O_NONBLOCK, FALSE },
        { 3 * RELAY_BACKLOG, 0, TRUE },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) lines = relayed_lines(cases[i].count, cases[i].flags);
        int next = 0, left_out = 0;
        for (char **line = lines; *line; line++) {
            if (g_str_has_prefix(*line, "ctsync: "))
                left_out += atoi(*line + strlen("ctsync: "));
            else
                assert_int_equal(atoi(*line), left_out + next++);
        }
        assert_int_equal(next + left_out, cases[i].count);
        assert_int_equal(left_out > 0, cases[i].gap);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_line_arrives_in_order_or_is_counted_in_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
