/* Text in aligned columns on standard output. */
#ifndef CTSYNC_CLI_OUTPUT_GRID_H
#define CTSYNC_CLI_OUTPUT_GRID_H
#include <jansson.h>

typedef struct Grid Grid;

Grid *grid_new(const char *alignment, const char *const *headings); /* l or r for each; headings or NULL */
void grid_add(Grid *grid, const char *cell);
void grid_take(Grid *grid, char *cell);
void grid_add_value(Grid *grid, const json_t *value); /* a list is joined by commas */
void grid_print(Grid *grid);                          /* and frees it */

int text_cells(const char *text); /* its width on a terminal */
#endif
