#include "ui/widgets/loop.h"

#include "ui/widgets/app.h"
#include "ui/widgets/bindings.h"
#include "ui/widgets/command_line.h"
#include "ui/widgets/job.h"
#include "ui/widgets/terminal.h"

#include <glib-unix.h>
#include <glib/gi18n.h>
#include <unistd.h>

enum { LEAST_WIDTH = 80, LEAST_HEIGHT = 24, PASTE_PAUSE_SECONDS = 3 };

static struct {
    LoopHooks hooks;
    guint input; /* 0 while the terminal is not ours */
    bool suspended;
    bool pasting;
    int64_t last_input;
} loop;

static void draw_screens(Rect whole)
{
    const Screen *top = app_screen(0);
    if (top->class->bare && !top->class->overlay) {
        top->class->draw(top->self, whole);
        return;
    }
    Rect area = whole;
    Rect bar = inset(cut_bottom(&area, 1), 1), line = inset(cut_bottom(&area, 1), 1);
    int depth = 0;
    while (app_screen(depth)->class->overlay && app_screen(depth + 1))
        depth++;
    for (int base = depth; depth >= 0; depth--) {
        const Screen *screen = app_screen(depth);
        if (depth != base && depth > top->class->bare)
            continue; /* one dialog at a time */

        terminal_caret(-1, 0);
        screen->class->draw(screen->self, screen->class->bare ? whole : area);
    }
    if (top->class->bare)
        return;
    if (!app_draw_message(line) && !jobs_draw(top->self, line) && top->class->draw_status)
        top->class->draw_status(top->self, line);
    bindings_draw_bar(bar);
}

static void draw_frame(Rect whole)
{
    if (whole.width >= LEAST_WIDTH && whole.height >= LEAST_HEIGHT) {
        draw_screens(whole);
        return;
    }
    draw_text(cut_top(&whole, 1), ROLE_STRONG,
              scratch_printf(_("ctsync needs a window of %dx%d."), LEAST_WIDTH, LEAST_HEIGHT));
    draw_text(cut_top(&whole, 1), ROLE_PLAIN, _("Replication is not affected."));
}

static void press(const Screen *top, int key)
{
    app_forget_message();
    if (key == K_CONTROL('L')) {
        terminal_repaint();
    } else if (key == K_CONTROL('Z')) {
        loop_suspend();
    } else if (key == K_ESCAPE && jobs_running(top->self) && !top->class->bare) {
        jobs_interrupt(top->self);
        if (app_screen(0) == top)
            app_say(ROLE_PLAIN, _("Cancelled."));
    } else if ((top->class->key && top->class->key(top->self, key)) || bindings_press(key)) {
        return;
    } else if (key == K_CONTROL('C')) {
        bindings_quit();
    } else if (key == ':' && !top->class->bare) {
        command_line_open("");
    } else if (key == '?' && !top->class->bare) {
        bindings_show_help();
    }
}

static gboolean on_input(int fd G_GNUC_UNUSED, GIOCondition condition, void *unused G_GNUC_UNUSED)
{
    if (condition & (G_IO_HUP | G_IO_ERR | G_IO_NVAL)) {
        loop.input = 0;
        loop.hooks.on_hangup();
        return G_SOURCE_REMOVE;
    }
    /* A paste whose end got lost must not swallow the keys for good. */
    loop.pasting =
        loop.pasting && g_get_monotonic_time() - loop.last_input < PASTE_PAUSE_SECONDS * G_TIME_SPAN_SECOND;
    loop.last_input = g_get_monotonic_time();
    while (loop.input && app_screen(0)) {
        int key = terminal_key();
        if (key == K_NONE)
            break;
        const Screen *top = app_screen(0);
        if (key == K_PASTE_BEGIN || key == K_PASTE_END)
            loop.pasting = key == K_PASTE_BEGIN;
        else if (!loop.pasting || (key_is_text(key) && top->class->typing && top->class->typing(top->self)))
            press(top, key); /* pasted text is never a command, and its line breaks press nothing */
    }
    return G_SOURCE_CONTINUE;
}

static void watch_input(void)
{
    loop.input = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_input, NULL);
}

void loop_suspend(void)
{
    if (!loop.input)
        return;
    g_clear_handle_id(&loop.input, g_source_remove);
    loop.suspended = true;
    terminal_leave();
    loop.hooks.on_suspend();
}

void loop_resume(void)
{
    if (!loop.suspended)
        return;
    loop.suspended = false;
    terminal_return();
    watch_input();
}

void loop_run(LoopHooks hooks)
{
    loop.hooks = hooks;
    watch_input();
    while (app_screen(0)) {
        if (loop.input)
            terminal_draw(draw_frame);
        g_main_context_iteration(NULL, TRUE);
        app_free_closed();
        scratch_clear();
    }
    loop.suspended = false;
    g_clear_handle_id(&loop.input, g_source_remove);
    app_forget_message();
}
