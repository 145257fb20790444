/* Carries the comments of a file over to the text that replaces it.
 *
 * A place names a setting by the names that lead to it, where a group in a list goes by its table or column.
 */
#ifndef CTSYNC_CONFIG_COMMENTS_H
#define CTSYNC_CONFIG_COMMENTS_H
#include <glib.h>
#include <stdbool.h>

typedef struct Comments Comments;

Comments *comments_parse(const char *text, const char *path, GError **error);
void comments_free(Comments *comments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comments, comments_free)

char *comments_place(const char *parent, const char *name);        /* the file's own place is "" */
bool comments_within(const Comments *comments, const char *place); /* at the place or inside it */

/* Each comment is written once, on a line of its own. */
void comments_write(Comments *comments, const char *place, bool closing, int indent, GString *into);
void comments_write_rest(Comments *comments, GString *into);
#endif
