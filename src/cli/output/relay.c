#include "cli/output/relay.h"

#include "common/lock.h"

#include <errno.h>
#include <glib/gi18n.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static const int64_t reader_timeout = 5 * G_TIME_SPAN_SECOND;

/* Lives as long as the process, since its thread may never return from a write. */
typedef struct {
    int fd;
    GMutex lock;
    GCond changed;
    GQueue lines;
    unsigned long dropped;
    bool writing;
} Relay;

static Relay *output, *errors; /* the same after 2>&1, which keeps their lines in order */

static char *await_line(Relay *relay)
{
    HOLDING(&relay->lock);
    relay->writing = false;
    g_cond_broadcast(&relay->changed);
    while (!relay->lines.length)
        g_cond_wait(&relay->changed, &relay->lock);
    relay->writing = true;
    unsigned long dropped = relay->dropped;
    if (!dropped)
        return g_queue_pop_head(&relay->lines);
    relay->dropped = 0;
    return g_strdup_printf(
        ngettext("ctsync: %lu unread line was left out here. The log file has every event.\n",
                 "ctsync: %lu unread lines were left out here. The log file has every event.\n", dropped),
        dropped);
}

static void *write_lines(void *data)
{
    Relay *relay = data;
    for (char *line; (line = await_line(relay)); g_free(line)) {
        for (const char *rest = line; *rest;) {
            ssize_t written = write(relay->fd, rest, strlen(rest));
            if (written < 0 && errno != EAGAIN && errno != EINTR)
                break; /* the reader has left */
            if (written < 0)
                poll(&(struct pollfd){ .fd = relay->fd, .events = POLLOUT }, 1, -1);
            rest += MAX(written, 0);
        }
    }
    return NULL;
}

static Relay *relay_open(int fd, struct stat *file)
{
    if (fstat(fd, file) != 0 || (!S_ISFIFO(file->st_mode) && !S_ISSOCK(file->st_mode) && !isatty(fd)))
        return NULL;
    Relay *relay = g_new0(Relay, 1);
    relay->fd = fd;
    g_mutex_init(&relay->lock);
    g_cond_init(&relay->changed);
    g_thread_unref(g_thread_new("output", write_lines, relay));
    return relay;
}

void relay_begin(void)
{
    struct stat first, second;
    output = relay_open(STDOUT_FILENO, &first);
    bool shared = output && fstat(STDERR_FILENO, &second) == 0 && first.st_dev == second.st_dev &&
                  first.st_ino == second.st_ino;
    errors = shared ? output : relay_open(STDERR_FILENO, &second);
}

void relay_line(FILE *stream, const char *line)
{
    Relay *relay = stream == stdout ? output : stream == stderr ? errors : NULL;
    if (!relay) {
        fprintf(stream, "%s\n", line);
        return;
    }
    HOLDING(&relay->lock);
    for (; relay->lines.length >= RELAY_BACKLOG; relay->dropped++)
        g_free(g_queue_pop_head(&relay->lines));
    g_queue_push_tail(&relay->lines, g_strconcat(line, "\n", NULL));
    g_cond_broadcast(&relay->changed);
}

/* A full pipe takes more only when a whole page is free, so a slow reader shows first in what it holds. */
static int bytes_in_pipe(const Relay *relay)
{
    int bytes = 0;
    ioctl(relay->fd, FIONREAD, &bytes);
    return bytes;
}

static bool drain(Relay *relay)
{
    HOLDING(&relay->lock);
    while (relay->lines.length || relay->writing) {
        int before = bytes_in_pipe(relay);
        if (!g_cond_wait_until(&relay->changed, &relay->lock, g_get_monotonic_time() + reader_timeout) &&
            bytes_in_pipe(relay) == before)
            return false;
    }
    return true;
}

void relay_drain(void)
{
    if (output && !drain(output) && errors != output)
        relay_line(stderr, _("ctsync: The end of the output was not read. The log file has every event."));
    if (errors && errors != output)
        drain(errors);
}
