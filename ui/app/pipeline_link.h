/* The one pipeline that this process shows: its latest status, its events, and the way to command it, which
 * is the same whether it runs in this process or in another. UI thread only; nothing here waits. */
#ifndef CTSYNC_UI_APP_PIPELINE_LINK_H
#define CTSYNC_UI_APP_PIPELINE_LINK_H
#include "common/finding.h"
#include "config/config.h"

typedef struct {
    void (*on_status)(void *data);
    void (*on_event)(json_t *event, void *data);
    void (*on_end)(void *data); /* the pipeline stopped while it was being watched */
    void (*on_stop_refused)(const Finding *why, void *data);
    void *data;
} SessionListener;

void session_listen(SessionListener listener);
void session_set_config(Config *config);
Config *session_config(void);

/* False when the pipeline does not run on this machine. From then on, it attaches whenever the pipeline does.
 */
bool session_attach(void);
void session_host(void);       /* runs it in this process; this and the next need the passwords */
void session_show_saved(void); /* reads the saved status from time to time */

bool session_running(void); /* attached, or hosted */
bool session_hosted(void);
void session_stop_hosted(void);
void session_stop(void); /* wherever it runs */
bool session_stopping(void);
void session_stop_watching(void); /* a hosted pipeline runs on */
void session_close(void);         /* once none is hosted */

json_t *session_status(void);  /* NULL before the first; take a reference to keep it */
int64_t session_silence(void); /* the seconds for which a status is overdue, or 0 */
int session_interval(void);    /* in milliseconds */
void session_set_interval(int milliseconds);

/* The outcome of a command has either a result or a finding. Neither is owned. */
typedef void (*Answer)(void *owner, json_t *result, const Finding *why);

typedef struct {
    void *owner;       /* a screen; the command is cancelled when it closes */
    const char *label; /* as for a job */
    Answer answer;     /* never called before session_call returns */
    void (*interrupted)(void *owner);
} Caller;

/* Takes the command. Those that only read work while the pipeline is stopped, too. */
void session_call(Caller caller, json_t *command);

json_t *session_command(const char *name, json_t *entities); /* refs entities, which may be NULL */
#endif
