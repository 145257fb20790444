/* A fact about a server, a login, a table or an entity. Failures travel as findings too: a function
 * that takes `Finding **why` sets it exactly when it fails, and `why` may be NULL. */
#ifndef CTSYNC_COMMON_FINDING_H
#define CTSYNC_COMMON_FINDING_H
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef enum { SEVERITY_OK, SEVERITY_TIP, SEVERITY_WARNING, SEVERITY_ERROR } Severity;

typedef enum {
    REMEDY_FIX,       /* someone has to change something; then the work goes on where it stopped */
    REMEDY_RETRY,     /* the statement may succeed when sent again */
    REMEDY_RECONNECT, /* the server cannot be used just now, for any entity */
    REMEDY_COPY,      /* the position is lost */
} Remedy;

typedef enum { FIX_NONE, FIX_ON_SOURCE, FIX_ON_TARGET, FIX_BY_COMMAND } FixKind;

typedef struct {
    char *id; /* stable, such as "position-expired"; docs/troubleshooting.md has an entry for each */
    Severity severity;
    Remedy remedy;
    int code;       /* the server's error number, or 0 */
    char *entity;   /* NULL when it concerns the whole pipeline */
    char *cause;    /* translated sentences, printable and on one line, as is the advice */
    char *evidence; /* what the server said, untouched, or NULL */
    char *advice;   /* translated sentences: what to do and what that costs, or NULL */
    FixKind fix_kind;
    char *fix;  /* SQL that is ready to run, or a ctsync command such as "start dbo.orders --from copy" */
    char *undo; /* of the same kind, or NULL */
} Finding;

/* An error with REMEDY_FIX. */
Finding *finding_new(const char *id, const char *cause, ...) G_GNUC_PRINTF(2, 3);
Finding *finding_copy(const Finding *finding); /* accepts NULL */
void finding_free(Finding *finding);           /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Finding, finding_free)

/* Each returns its first argument, so that they nest. */
Finding *finding_severity(Finding *finding, Severity severity);
Finding *finding_remedy(Finding *finding, Remedy remedy);
Finding *finding_entity(Finding *finding, const char *entity);
Finding *finding_evidence(Finding *finding, const char *evidence);
Finding *finding_advice(Finding *finding, const char *advice, ...) G_GNUC_PRINTF(2, 3);
Finding *finding_fix(Finding *finding, FixKind kind, char *fix); /* takes fix */

/* Proposes a full copy of the entity that also removes rows deleted meanwhile. */
Finding *finding_fix_by_mirror(Finding *finding, const char *entity);

/* Hands the finding to the caller and returns false: `return fail(why, finding_new(...));` */
static inline bool fail(Finding **why, Finding *finding)
{
    if (why && !*why)
        *why = finding;
    else
        finding_free(finding);
    return false;
}

bool finding_is(const Finding *finding, const char *id); /* accepts NULL */
GPtrArray *findings_new(void);                           /* an array that owns its findings */

/* `fix` holds the statement or command, and the advice where there is neither; `fix_kind` says which. */
json_t *finding_to_json(const Finding *finding);
Finding *finding_from_json(const json_t *json); /* NULL unless it is a finding */
#endif
