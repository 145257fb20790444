#include "ui/app/supervisor.h"

#include "ui/widgets/terminal.h"

#include <fcntl.h>
#include <glib/gi18n.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { ASK_EXIT = SIGUSR1, ASK_SUSPEND = SIGUSR2, SIGNAL_STATUS = 128 };

static pid_t supervisor;

static sigset_t signal_set(const int *signals)
{
    sigset_t set;
    sigemptyset(&set);
    while (*signals)
        sigaddset(&set, *signals++);
    return set;
}

static void stop_job(pid_t child)
{
    sigset_t stop = signal_set((const int[]){ SIGTSTP, 0 });
    kill(0, SIGTSTP); /* the whole job, which may be a script; the child catches it */
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    kill(child, SIGCONT);
}

static int exit_status(int status, const struct termios *before)
{
    struct termios now;
    bool left_raw = tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag != before->c_lflag;
    if (left_raw && tcgetpgrp(STDIN_FILENO) == getpgrp()) {
        terminal_rescue();
        tcsetattr(STDIN_FILENO, TCSAFLUSH, before);
    }
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    g_printerr(_("ctsync was ended by a signal (%s). It goes on where it stopped when you run it again.\n"),
               g_strsignal(WTERMSIG(status)));
    return SIGNAL_STATUS + WTERMSIG(status);
}

static int supervise(pid_t child, const sigset_t *signals, const struct termios *before)
{
    for (;;) {
        int status = 0, number = sigwaitinfo(signals, NULL);
        if (number == ASK_EXIT)
            return 0;
        if (number == ASK_SUSPEND)
            stop_job(child);
        else if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return exit_status(status, before);
        else if (number > 0 && number != SIGCHLD)
            kill(child, number);
    }
}

int supervisor_fork(void)
{
    int lifeline[2];
    struct termios before;
    if (tcgetattr(STDIN_FILENO, &before) != 0 || pipe2(lifeline, O_CLOEXEC) != 0)
        return -1;
    sigset_t usual, signals = signal_set((const int[]){ ASK_EXIT, ASK_SUSPEND, SIGCHLD, SIGHUP, SIGINT,
                                                        SIGQUIT, SIGTERM, SIGTSTP, 0 });
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &usual);
    supervisor = getpid();
    pid_t child = fork();
    if (child > 0)
        _exit(supervise(child, &signals, &before));
    sigprocmask(SIG_SETMASK, &usual, NULL);
    close(lifeline[1]);
    return child == 0 ? lifeline[0] : -1;
}

void supervisor_suspend(void)
{
    if (getppid() == supervisor)
        kill(supervisor, ASK_SUSPEND);
}

void supervisor_detach(void)
{
    (void)fflush(NULL);
    setsid();
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
    close(nowhere);
    if (getppid() == supervisor)
        kill(supervisor, ASK_EXIT);
}
