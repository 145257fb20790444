#include "ui/widgets/app.h"

#include "common/text.h"
#include "ui/widgets/bindings.h"
#include "ui/widgets/command_line.h"
#include "ui/widgets/job.h"
#include "ui/widgets/terminal.h"

#include <glib-unix.h>
#include <glib/gi18n.h>
#include <unistd.h>

enum { LEAST_WIDTH = 80, LEAST_HEIGHT = 24, MESSAGE_SECONDS = 8, PASTE_PAUSE_SECONDS = 3 };

static struct {
    GQueue stack;  /* Screen, top first */
    GQueue closed; /* Screen, not yet freed */
    AppHooks hooks;
    guint input; /* 0 while the terminal is not ours */
    bool suspended;
    bool pasting;
    int64_t last_input;
    bool read_only;
    char *message;
    Role message_role;
    guint message_timer;
} app;

void app_push(const ScreenClass *class, void *self)
{
    Screen screen = { class, self };
    g_queue_push_head(&app.stack, g_memdup2(&screen, sizeof screen));
}

const Screen *app_screen(guint depth)
{
    return g_queue_peek_nth(&app.stack, depth);
}

bool app_is_top(const void *self)
{
    return app_screen(0) && app_screen(0)->self == self;
}

static void close_top(void)
{
    jobs_cancel(app_screen(0)->self);
    g_queue_push_tail(&app.closed, g_queue_pop_head(&app.stack));
}

void app_close(void *self)
{
    guint depth = 0;
    while (app_screen(depth) && app_screen(depth)->self != self)
        depth++;
    for (guint left = app_screen(depth) ? depth + 1 : 0; left > 0; left--)
        close_top();
}

void app_quit(void)
{
    while (app_screen(0))
        close_top();
}

static void free_closed(void)
{
    while (!g_queue_is_empty(&app.closed)) {
        g_autofree Screen *screen = g_queue_pop_head(&app.closed);
        jobs_cancel(screen->self);
        if (screen->class->free)
            screen->class->free(screen->self);
    }
}

static void forget_message(void)
{
    g_clear_pointer(&app.message, g_free);
    g_clear_handle_id(&app.message_timer, g_source_remove);
}

static gboolean on_message_old(void *unused G_GNUC_UNUSED)
{
    forget_message();
    return G_SOURCE_REMOVE;
}

void app_say(Role role, const char *format, ...)
{
    forget_message();
    va_list arguments;
    va_start(arguments, format);
    app.message = g_strdelimit(g_strdup_vprintf(format, arguments), "\n", ' ');
    va_end(arguments);
    app.message_role = role;
    app.message_timer = g_timeout_add_seconds(MESSAGE_SECONDS, on_message_old, NULL);
}

void app_set_read_only(bool read_only)
{
    app.read_only = read_only;
}

bool app_read_only(void)
{
    return app.read_only;
}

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
    if (app.message)
        draw_text(line, app.message_role, app.message);
    else if (!jobs_draw(top->self, line) && top->class->draw_status)
        top->class->draw_status(top->self, line);
    bindings_draw_bar(top, bar);
}

static void draw_frame(void)
{
    Rect whole = terminal_begin_frame();
    if (whole.width >= LEAST_WIDTH && whole.height >= LEAST_HEIGHT) {
        draw_screens(whole);
    } else {
        g_autofree char *need =
            g_strdup_printf(_("ctsync needs a window of %dx%d."), LEAST_WIDTH, LEAST_HEIGHT);
        draw_text(cut_top(&whole, 1), ROLE_STRONG, need);
        draw_text(cut_top(&whole, 1), ROLE_PLAIN, _("Replication is not affected."));
    }
    terminal_end_frame();
}

static void press(const Screen *top, int key)
{
    forget_message();
    if (key == K_CONTROL('L')) {
        terminal_repaint();
    } else if (key == K_CONTROL('Z')) {
        app_suspend();
    } else if (key == K_ESCAPE && jobs_running(top->self) && !top->class->bare) {
        jobs_interrupt(top->self);
        if (app_screen(0) == top)
            app_say(ROLE_PLAIN, _("Cancelled."));
    } else if ((top->class->key && top->class->key(top->self, key)) || bindings_press(top, key)) {
        return;
    } else if (key == K_CONTROL('C')) {
        bindings_quit();
    } else if (key == ':' && !top->class->bare) {
        command_line_open("");
    } else if (key == '?' && !top->class->bare) {
        bindings_show_help();
    }
}

static void take_key(int key)
{
    const Screen *top = app_screen(0);
    if (key == K_PASTE_BEGIN || key == K_PASTE_END)
        app.pasting = key == K_PASTE_BEGIN;
    else if (!app.pasting || (key_is_text(key) && top->class->typing && top->class->typing(top->self)))
        press(top, key); /* pasted text is never a command, and its line breaks press nothing */
}

static gboolean on_input(int fd G_GNUC_UNUSED, GIOCondition condition, void *unused G_GNUC_UNUSED)
{
    if (condition & (G_IO_HUP | G_IO_ERR | G_IO_NVAL)) {
        app.input = 0;
        app.hooks.on_hangup();
        return G_SOURCE_REMOVE;
    }
    /* A paste whose end got lost must not swallow the keys for good. */
    app.pasting =
        app.pasting && g_get_monotonic_time() - app.last_input < PASTE_PAUSE_SECONDS * G_TIME_SPAN_SECOND;
    app.last_input = g_get_monotonic_time();
    while (app.input && app_screen(0)) {
        int key = terminal_key();
        if (key == K_NONE)
            break;
        take_key(key);
    }
    return G_SOURCE_CONTINUE;
}

static void watch_input(void)
{
    app.input = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_input, NULL);
}

void app_suspend(void)
{
    if (!app.input)
        return;
    g_clear_handle_id(&app.input, g_source_remove);
    app.suspended = true;
    terminal_leave();
    app.hooks.on_suspend();
}

void app_resume(void)
{
    if (!app.suspended)
        return;
    app.suspended = false;
    terminal_return();
    watch_input();
}

void app_run(AppHooks hooks)
{
    app.hooks = hooks;
    watch_input();
    while (app_screen(0)) {
        if (app.input)
            draw_frame();
        g_main_context_iteration(NULL, TRUE);
        free_closed();
    }
    app.suspended = false;
    g_clear_handle_id(&app.input, g_source_remove);
    forget_message();
}
