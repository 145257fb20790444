#include "checks/fixes.h"
#include "checks/setup.h"
#include "source/administer.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static Config *config_for(const char *host, const char *login, const char *table)
{
    Config *config = config_new();
    config->name = g_strdup("p");
    config->source.host = g_strdup(host);
    config->source.database = g_strdup("demo");
    config->source.user = g_strdup(login);
    g_ptr_array_add(config->entities, entity_config_new(config, "dbo", table));
    return config;
}

static char *blind_script(const Config *config)
{
    g_autoptr(GPtrArray) findings = check_tracking(NULL, config, config->entities, NULL);
    g_ptr_array_extend_and_steal(findings, check_login(NULL, config, config->entities, true, NULL));
    g_ptr_array_extend_and_steal(findings, check_usage(NULL, config, config->entities, NULL));
    return script_render(config, findings, FIX_ON_SOURCE);
}

static void test_no_name_speaks_to_sqlcmd(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = { "a$(HOME)",   "a\n!! b",     "a\r\n:r b",
                                         "a]\nGO 2\n", "it's\n:exit", "a\x1b[2J" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Config) config = config_for("host", names[i], names[i]);
        g_autofree char *text = blind_script(config);
        g_autoptr(GString) script = g_string_new(text);
        assert_true(g_string_replace(script, "$(" PASSWORD_VARIABLE ")", "", 0) > 0);
        if (g_regex_match_simple("\\$\\(|^\\s*(!!|:|GO 2)|[\\r\\x1b]", script->str, G_REGEX_MULTILINE, 0))
            fail_msg("name %zu:\n%s", i, text);
    }
}

static void test_the_kind_of_login_follows_the_server(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *host, *login, *statement;
    } cases[] = {
        { "erp", "u", "CREATE LOGIN [u] WITH PASSWORD = N'$(CTSYNC_PASSWORD)', CHECK_POLICY = ON;" },
        { "erp", "CORP\\u", "CREATE LOGIN [CORP\\u] FROM WINDOWS;" },
        { "erp.Database.Windows.net", "u", "CREATE USER [u] WITH PASSWORD = N'$(CTSYNC_PASSWORD)';" },
        { "erp.0a1b.database.windows.net", "u", "CREATE USER [u] FOR LOGIN [u];" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Config) config = config_for(cases[i].host, cases[i].login, "t");
        g_autofree char *script = blind_script(config);
        if (!strstr(script, cases[i].statement))
            fail_msg("%s lacks %s:\n%s", cases[i].host, cases[i].statement, script);
    }
}

static void test_a_password_is_quoted_and_sent_once(void **state G_GNUC_UNUSED)
{
    g_auto(Change) change = change_create_login("u", false);
    g_autofree char *batch = change_make(&change);
    g_autofree char *filled = tsql_with_password(batch, "it's $(x)");
    assert_non_null(strstr(filled, "CREATE LOGIN [u] WITH PASSWORD = N'it''s $(x)', CHECK_POLICY = OFF;"));
    assert_ptr_equal(strstr(filled, "it''s"), g_strrstr(filled, "it''s"));
    assert_null(strstr(filled, PASSWORD_VARIABLE));
    assert_null(tsql_with_password(batch, ""));
}

static void test_a_summary_has_only_the_changes(void **state G_GNUC_UNUSED)
{
    g_autoptr(Config) config = config_for("host", "u", "t");
    g_autoptr(GPtrArray) findings = check_login(NULL, config, config->entities, true, NULL);
    static const char *const expected[] = {
        "CREATE LOGIN [u] WITH PASSWORD = N'$(CTSYNC_PASSWORD)', CHECK_POLICY = ON;",
        "CREATE USER [u] FOR LOGIN [u];",
        "GRANT SELECT ON [dbo].[t] TO [u];\nGRANT VIEW CHANGE TRACKING ON [dbo].[t] TO [u];",
    };
    assert_int_equal(findings->len, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_autofree char *summary = step_summary(findings->pdata[i]);
        assert_string_equal(summary, expected[i]);
    }
}

static void test_generated_passwords_pass_the_policies(void **state G_GNUC_UNUSED)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < 200; i++) {
        char *password = password_generate();
        assert_true(
            g_regex_match_simple("^(?=.*[A-Z])(?=.*[a-z])(?=.*\\d)(?=.*[-_])\\w[-\\w]{27}$", password, 0, 0));
        assert_true(g_hash_table_add(seen, password));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_name_speaks_to_sqlcmd),
        cmocka_unit_test(test_the_kind_of_login_follows_the_server),
        cmocka_unit_test(test_a_password_is_quoted_and_sent_once),
        cmocka_unit_test(test_a_summary_has_only_the_changes),
        cmocka_unit_test(test_generated_passwords_pass_the_policies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
