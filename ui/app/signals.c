#include "ui/app/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <unistd.h>

static int ends[2];
static void (*listener)(int number);

static void note_signal(int number)
{
    int saved = errno;
    unsigned char byte = number;
    G_GNUC_UNUSED ssize_t written = write(ends[1], &byte, 1);
    errno = saved;
}

static gboolean on_noted(int fd, GIOCondition condition G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
    for (unsigned char number = 0; read(fd, &number, 1) == 1;)
        listener(number);
    return G_SOURCE_CONTINUE;
}

void signals_watch(void (*on_signal)(int number))
{
    static const int watched[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT, SIGWINCH };
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        g_error("pipe: %s", g_strerror(errno));
    listener = on_signal;
    g_unix_fd_add(ends[0], G_IO_IN, on_noted, NULL);
    struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
    for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
        sigaction(watched[i], &action, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
}
