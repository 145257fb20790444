#include "target/mysql/setup.h"

#include "target/mysql/account.h"

#include <glib/gi18n.h>

#define MEGABYTE (1024 * 1024)
#define ROOMY_PACKET (16 * MEGABYTE)
#define PROPOSED_PACKET (64 * MEGABYTE)

static Finding *add_step(GPtrArray *findings, Finding *finding, char *fix)
{
    return findings_add(findings, SEVERITY_ERROR, finding_fix(finding, FIX_ON_TARGET, fix));
}

GPtrArray *check_target_account(Target *admin, const Config *config, Finding **why)
{
    const char *database = config->target.database, *user = config->target.user;
    g_auto(TargetAccount) account = { 0 };
    if (!target_read_account(admin, &config->target, &account, why))
        return NULL;
    GPtrArray *findings = findings_new();
    if (account.database_exists)
        findings_add(findings, SEVERITY_OK,
                     finding_new(FINDING_TARGET_DATABASE_EXISTS, _("The database %s exists."), database));
    else
        add_step(
            findings,
            finding_new(FINDING_TARGET_DATABASE_MISSING, _("ctsync needs the MySQL database %s."), database),
            ddl_create_database(database));

    if (account.user_exists) {
        findings_add(
            findings, SEVERITY_OK,
            finding_new(FINDING_TARGET_USER_REUSED, _("The user %s exists, and keeps its password."), user));
    } else {
        Finding *finding =
            finding_new(FINDING_TARGET_USER_MISSING, _("ctsync needs the MySQL user %s."), user);
        finding_advice(
            finding,
            account.requires_tls
                ? _("It may connect from any host, but only with TLS. RENAME USER narrows the hosts later.")
                : _("It may connect from any host. RENAME USER narrows that later."));
        finding_undo(add_step(findings, finding, ddl_create_user(&account)), ddl_drop_user(&account));
    }

    if (account.privileged)
        findings_add(findings, SEVERITY_OK,
                     finding_new(FINDING_TARGET_GRANTS_COMPLETE,
                                 _("%s has the privileges that it needs on %s."), user, database));
    else
        add_step(findings,
                 finding_advice(
                     finding_new(FINDING_TARGET_GRANT_MISSING, _("%s needs to write to %s."), user, database),
                     _("It gets nothing outside that database. Emptying a table requires DROP.")),
                 ddl_grant(&account, TARGET_PRIVILEGES, database));
    return findings;
}

static bool check_privileges(GPtrArray *findings, Target *target, const Config *config, Finding **why)
{
    const char *database = config->target.database, *user = config->target.user;
    g_autoptr(GString) missing = g_string_new(NULL);
    g_autoptr(Finding) refusal = NULL;
    if (!target_find_missing_privileges(target, missing, &refusal, why))
        return false;
    if (!refusal) {
        findings_add(findings, SEVERITY_OK,
                     finding_new(FINDING_TARGET_GRANTS_COMPLETE,
                                 _("%s has the privileges that it needs on %s."), user, database));
        return true;
    }
    g_auto(TargetAccount) account = { 0 };
    if (!target_read_own_account(target, &account, why))
        return false;
    Finding *finding = finding_new(FINDING_TARGET_PRIVILEGES_DENIED,
                                   _("%s lacks these privileges on %s: %s."), user, database, missing->str);
    finding_advice(finding, _("A running pipeline gets them when it next connects."));
    /* A grant under another spelling of the name would hide the present one, so it repeats them all. */
    add_step(findings, finding_words(finding, refusal), ddl_grant(&account, TARGET_PRIVILEGES, database));
    return true;
}

static Finding *setting_tip(Finding *finding, const TargetInfo *info, const char *name, int64_t wanted,
                            int64_t present)
{
    if (is_mariadb(info))
        finding_advice(finding, "%s %s", finding->advice,
                       _("Put the setting into the server's option file too, so that it lasts."));
    finding_fix(finding, FIX_ON_TARGET, ddl_set_variable(info, name, wanted));
    return finding_severity(finding_undo(finding, ddl_set_variable(info, name, present)), SEVERITY_TIP);
}

static Finding *check_packet_size(const TargetInfo *info)
{
    g_autofree char *packet = g_format_size_full(info->max_packet, G_FORMAT_SIZE_IEC_UNITS);
    if (info->max_packet >= ROOMY_PACKET)
        return finding_severity(finding_new(FINDING_PACKET_SIZE, _("max_allowed_packet is %s."), packet),
                                SEVERITY_OK);
    Finding *finding = finding_new(FINDING_PACKET_SMALL, _("max_allowed_packet is only %s."), packet);
    finding_advice(finding, _("A value that is larger stops its entity."));
    return setting_tip(finding, info, "max_allowed_packet", PROPOSED_PACKET, (int64_t)info->max_packet);
}

Finding *check_bulk_load(const TargetInfo *info)
{
    if (info->bulk_load)
        return NULL;
    Finding *finding =
        finding_new(FINDING_BULK_LOAD_OFF,
                    _("The target does not allow bulk loading, so copies use INSERT, which is slower."));
    finding_advice(finding, _("The setting holds for every client of the server. ctsync sends only its own "
                              "rows that way, and never a file."));
    return setting_tip(finding, info, "local_infile", 1, 0);
}

GPtrArray *check_target(Target *target, const Config *config, Finding **why)
{
    const TargetInfo *info = &target->info;
    int version = info->version;
    g_autoptr(GPtrArray) findings = findings_new();
    findings_add(findings, SEVERITY_OK,
                 finding_new(FINDING_TARGET_VERSION, _("The target is %s %d.%d.%d."),
                             is_mariadb(info) ? "MariaDB" : "MySQL", version / 10000, version / 100 % 100,
                             version % 100));
    Finding *unwritable = NULL;
    if (!myconn_check_writable(target->connection, &unwritable))
        g_ptr_array_add(findings, unwritable);
    else if (!check_privileges(findings, target, config, why))
        return NULL;
    g_ptr_array_add(findings, check_packet_size(info));
    Finding *bulk = check_bulk_load(info);
    g_ptr_array_add(findings, bulk ? bulk
                                   : finding_severity(finding_new(FINDING_BULK_LOAD_ON,
                                                                  _("The target allows bulk loading.")),
                                                      SEVERITY_OK));
    return g_steal_pointer(&findings);
}

bool confirm_account(Target *admin, Target *own, const Endpoint *endpoint, Finding **why)
{
    /* MySQL has an account for each host, and each has a password of its own. */
    g_auto(TargetAccount) proved = { 0 }, grantee = { 0 };
    if (!target_read_own_account(own, &proved, why) || !target_read_account(admin, endpoint, &grantee, why))
        return false;
    if (g_str_equal(proved.user, grantee.user) && g_ascii_strcasecmp(proved.host, grantee.host) == 0)
        return true;
    Finding *finding =
        finding_new(FINDING_LOGIN_UNPROVED,
                    _("The given password signs in to the account %s@%s, so nothing is granted "
                      "to the account %s@%s."),
                    proved.user, proved.host, grantee.user, grantee.host);
    finding_advice(finding, _("Choose another name, or grant the rights to the account that signs in."));
    return fail(
        why, finding_fix(finding, FIX_ON_TARGET, ddl_grant(&proved, TARGET_PRIVILEGES, endpoint->database)));
}
