/* What a subcommand gets, and what all subcommands share. Main thread only. */
#ifndef CTSYNC_CLI_COMMAND_H
#define CTSYNC_CLI_COMMAND_H
#include "cli/output/print.h"
#include "cli/passwords.h"
#include "common/cancel.h"
#include "config/config.h"

typedef struct {
    char *config;
    gboolean read_only, help, version, list_commands;
    gboolean json, once, all, dry_run, yes;
    gboolean apply, sqlproj;
    char *admin_user;
    char *from, *existing, *speed;
    char *timeout, *limit;
} Options;

typedef struct {
    const char *name; /* of the command */
    Options options;
    GStrv arguments; /* UTF-8; their number is already checked */
    Config *config;  /* this command's own, with passwords not yet resolved */
    Cancel *cancel;  /* raised by SIGINT and SIGTERM */
} Invocation;

/* Each returns the exit status. */
int command_run(Invocation *call);
int command_status(Invocation *call);
int command_check(Invocation *call);
int command_setup(Invocation *call);
int command_teardown(Invocation *call);
int command_start(Invocation *call);
int command_pause(Invocation *call);
int command_recheck(Invocation *call);
int command_suspend(Invocation *call);
int command_resume(Invocation *call);
int command_reload(Invocation *call);
int command_stop(Invocation *call);
int command_wait(Invocation *call);
int command_verify(Invocation *call);
int command_repair(Invocation *call);
int command_resync(Invocation *call);
int command_row(Invocation *call);
int command_changes(Invocation *call);
#endif
