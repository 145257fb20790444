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
int run_pipeline(Invocation *call);
int run_status(Invocation *call);
int run_check(Invocation *call);
int run_setup(Invocation *call);
int run_teardown(Invocation *call);
int run_start(Invocation *call);
int run_pause(Invocation *call);
int run_recheck(Invocation *call);
int run_suspend(Invocation *call);
int run_resume(Invocation *call);
int run_reload(Invocation *call);
int run_stop(Invocation *call);
int run_wait(Invocation *call);
int run_verify(Invocation *call);
int run_repair(Invocation *call);
int run_resync(Invocation *call);
int run_row(Invocation *call);
int run_changes(Invocation *call);
#endif
