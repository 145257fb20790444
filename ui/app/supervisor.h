/* The process that the shell started stays behind as the shell's job, and the screen and the pipeline run in
 * its child. So the child can give the terminal back, for good or for ^Z, and go on replicating. */
#ifndef CTSYNC_UI_APP_SUPERVISOR_H
#define CTSYNC_UI_APP_SUPERVISOR_H

/* Before any thread starts. Returns in the child alone, with a descriptor that hangs up if the supervisor
 * dies, or with -1 and errno when there is no child. The supervisor forwards signals, exits as the child
 * does, and restores the terminal if the child crashed. */
int supervisor_fork(void);

void supervisor_suspend(void); /* stops the shell's job; SIGCONT arrives when it goes on */
void supervisor_detach(void);  /* leaves the terminal for good, and lets the supervisor exit with success */
#endif
