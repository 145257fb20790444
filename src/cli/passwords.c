#include "cli/passwords.h"

#include "cli/interrupt.h"
#include "common/text.h"

#include <glib/gi18n.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

/* Without echo. NULL when there is no terminal, or once it is cancelled. */
static char *read_password(const char *prompt, Cancel *cancel)
{
    struct termios before;
    if (tcgetattr(STDIN_FILENO, &before) != 0)
        return NULL;
    struct termios silent = before;
    silent.c_lflag = (silent.c_lflag | ICANON) & ~(tcflag_t)ECHO;
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent);
    g_autofree char *shown = text_printable(prompt, false);
    fputs(shown, stderr);

    char line[4096]; /* a terminal's own limit */
    ssize_t length =
        await_readable(STDIN_FILENO, cancel, NO_DEADLINE) ? read(STDIN_FILENO, line, sizeof line) : 0;
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &before);
    fputc('\n', stderr);
    char *password = length > 0 ? g_strndup(line, length - (line[length - 1] == '\n')) : NULL;
    explicit_bzero(line, sizeof line);
    return password;
}

char *password_ask(const Endpoint *server, const char *user, const char *advice, Cancel *cancel,
                   Finding **why)
{
    g_autofree char *label = endpoint_label(server);
    g_autofree char *prompt = g_strdup_printf(_("Password of %s on %s: "), user, label);
    char *password = read_password(prompt, cancel);
    if (!password && cancel_check(cancel, why))
        fail(why, finding_advice(finding_new(FINDING_PASSWORD_MISSING,
                                             _("There is no password for %s on %s."), user, label),
                                 "%s", advice));
    return password;
}

static bool resolve(Endpoint *endpoint, Cancel *cancel, Finding **why)
{
    g_autoptr(GError) error = NULL;
    if (!endpoint->password && !endpoint_resolve_password(endpoint, &error))
        return fail(why, finding_new(FINDING_PASSWORD_MISSING, "%s", error->message));
    if (endpoint->password || !endpoint->user) /* Kerberos takes neither */
        return true;
    const char *advice = _("Set password_env or password_file in the configuration file, or run this in a "
                           "terminal to be asked.");
    endpoint->password = password_ask(endpoint, endpoint->user, advice, cancel, why);
    return endpoint->password;
}

bool passwords_resolve(Config *config, Passwords which, Cancel *cancel, Finding **why)
{
    return (!(which & PASSWORD_SOURCE) || resolve(&config->source, cancel, why)) &&
           (!(which & PASSWORD_TARGET) || resolve(&config->target, cancel, why));
}

bool passwords_resolve_for_state(Config *config, Cancel *cancel, Finding **why)
{
    password_at_hand(&config->source);
    return resolve(&config->target, cancel, why);
}
