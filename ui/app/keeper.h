/* The process that the shell started stays behind as the shell's job, and the screen and the pipeline run in
 * its child. So the child can give the terminal back, for good or for ^Z, and go on replicating. */
#ifndef CTSYNC_UI_APP_KEEPER_H
#define CTSYNC_UI_APP_KEEPER_H
#include <stdbool.h>

/* Before any thread starts. Returns in the child alone, or with false and errno when there is none.
 * The keeper forwards signals, exits as the child does, and restores the terminal if the child crashed. */
bool keeper_fork(void);

int keeper_fd(void);       /* hangs up if the keeper dies */
void keeper_suspend(void); /* stops the shell's job; SIGCONT arrives when it goes on */
void keeper_detach(void);  /* leaves the terminal for good, and lets the keeper exit with success */
#endif
