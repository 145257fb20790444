/* The words after a dashboard command: entities, and options such as `from copy` or `--from=copy`. */
#ifndef CTSYNC_UI_DASHBOARD_ARGUMENTS_H
#define CTSYNC_UI_DASHBOARD_ARGUMENTS_H
#include "common/finding.h"
#include "ui/widgets/list.h"

typedef struct {
    const char *name;
    const char *const *choices; /* NULL for a flag */
    const char *value;          /* once read: the choice, or a flag's name */
} CommandOption;

/* The entities of the status that the words name; without names, the list's marked ones, or else its current
 * one. The options end with a NULL name. NULL once it has said what is wrong. */
json_t *arguments_read(const List *list, char **words, CommandOption *options);

/* A command on one entity and the values of a key, for `row` and `resync`. NULL as above. */
json_t *arguments_read_key(const char *command, char **words);

void arguments_complete_entities(GPtrArray *completions);

/* Adds what may follow: the choices of the last word's option, or else entities and options. */
void arguments_complete(char **words, const CommandOption *options, GPtrArray *completions);
#endif
