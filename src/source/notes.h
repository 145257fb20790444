/* ctsync's record of what it changed on the source. Each note is an extended property of the thing that was
 * changed, so that it is written by a saved script too, and goes when its table is dropped. */
#ifndef CTSYNC_SOURCE_NOTES_H
#define CTSYNC_SOURCE_NOTES_H
#include "source/connection.h"
#include "source/securable.h"

typedef enum {
    NOTE_TRACKING,
    NOTE_SNAPSHOT,
    NOTE_LOGIN, /* the subject is the login; it holds only while the login has the same SID */
    NOTE_USER,  /* the subject is the user, as for the grants */
    NOTE_SELECT,
    NOTE_VIEW_CHANGES,
    NOTE_VIEW_DEFINITION,
    NOTE_PIPELINE, /* not a change: the pipeline that is the subject uses this table */
} NoteKind;

typedef struct {
    NoteKind kind;
    Securable on;
    const char *subject; /* NULL for tracking and snapshot isolation */
} Note;

/* Makes the change unless the condition `present` holds, and writes the note only if that succeeded. */
char *tsql_noted(const Note *note, const char *present, const char *change);

/* Where the note exists: undoes the change if it is `present`, and drops the note unless that failed.
 * Nothing happens while `in_use`, which may be NULL, holds. */
char *tsql_unnoted(const Note *note, const char *in_use, const char *present, const char *undo);

char *tsql_note_usage(const Note *note, const char *login);
char *tsql_drop_note(const Note *note);

/* A condition: a pipeline other than this one has noted that it uses the table, or with NULL any table. */
char *tsql_used_by_others(const Securable *table, const char *pipeline);

typedef struct {
    Securable table;
    const char *pipeline, *login;
    bool own; /* of the pipeline that was named when reading */
} Usage;

typedef struct {
    Rows *rows;
    GHashTable *values;
    GArray *usages;   /* Usage */
    GPtrArray *users; /* each that was created or granted something, once and in lower case */
} Notes;

/* The notes on everything that the login sees. */
Notes *source_read_notes(Source *source, const char *pipeline, Finding **why);
void notes_free(Notes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Notes, notes_free)

/* The note's value, or NULL without that note. Accepts NULL notes. */
const char *notes_find(const Notes *notes, const Note *note);
#endif
