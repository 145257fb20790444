/* The parts of the screens that need no terminal: measuring, editing and grouping. */
#include "ui/views/problems.h"
#include "ui/widgets/doc.h"
#include "ui/widgets/entry.h"
#include "ui/widgets/keys.h"

#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void test_text_fits_its_cells(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        int cells;
        const char *fitted;
    } cases[] = {
        { "abc", 5, "abc  " },       { "abcdef", 4, "abc…" },    { "注文明細", 8, "注文明細" },
        { "注文明細", 6, "注文… " }, { "a\033b", 6, "a\\x1Bb" }, { "e\u0301x", 2, "e\u0301x" },
        { "\xff", 1, "\uFFFD" },     { "abc", 0, "" },           { NULL, 2, "  " },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *fitted = cells_fit(cases[i].text, cases[i].cells);
        assert_string_equal(fitted, cases[i].fitted);
        assert_int_equal(cells_of(fitted), cases[i].cells);
    }
}

static void test_wrapping(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        int width, rows;
    } cases[] = {
        { "", 5, 1 },
        { "one two", 7, 1 },
        { "one two", 6, 2 },
        { "abcdefghijk", 5, 3 },
        { "a\r\n\r\nb\n", 9, 3 },
        { "注文明細", 5, 2 },
        { "注文明細", 1, 4 },
        { "abc", 0, 3 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Doc) doc = doc_new();
        doc_text(doc, ROLE_PLAIN, cases[i].text);
        if (doc_height(doc, cases[i].width) != cases[i].rows)
            fail_msg("\"%s\" takes %d rows", cases[i].text, doc_height(doc, cases[i].width));
    }
}

static void test_editing(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *before;
        int keys[5];
        const char *after;
    } cases[] = {
        { "größe", { K_LEFT, K_BACKSPACE, 's', 's' }, "grösse" },
        { "注文", { K_HOME, K_BACKSPACE, K_DELETE }, "文" },
        { "one two ", { K_CONTROL('W') }, "one " },
        { "abc", { K_RIGHT, K_DELETE, K_LEFT, K_CONTROL('K') }, "ab" },
        { "abc", { K_LEFT, K_CONTROL('U'), 0x1F600 }, "\U0001F600" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Entry entry = { 0 };
        entry_set(&entry, cases[i].before);
        for (const int *key = cases[i].keys; *key; key++)
            assert_true(entry_key(&entry, *key));
        assert_string_equal(entry.text->str, cases[i].after);
        entry_clear(&entry);
    }
}

static void test_one_fix_for_one_cause(void **state G_GNUC_UNUSED)
{
    static const struct {
        FixKind kind;
        const char *first, *second, *joint;
    } cases[] = {
        { FIX_BY_COMMAND, "start dbo.a --from copy", "start 'dbo.a b' --from copy",
          "start dbo.a 'dbo.a b' --from copy" },
        { FIX_BY_COMMAND, "repair dbo.a", "repair 'dbo.a b' --yes", "repair dbo.a\nrepair 'dbo.a b' --yes" },
        { FIX_BY_COMMAND, "resume", "resume", "resume" },
        { FIX_ON_TARGET, "SET GLOBAL x = 1;", "SET GLOBAL x = 1;", "SET GLOBAL x = 1;" },
        { FIX_ON_TARGET, "DO 1;\n", "DO 2;\n", "DO 1;\nDO 2;" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Finding) tip = finding_severity(finding_new(FINDING_USAGE, "A tip."), SEVERITY_TIP);
        g_autoptr(Finding) first = finding_entity(finding_new(FINDING_UNKNOWN, "One."), "dbo.a");
        g_autoptr(Finding) second = finding_entity(finding_new(FINDING_UNKNOWN, "Two."), "dbo.a b");
        finding_fix(first, cases[i].kind, g_strdup(cases[i].first));
        finding_fix(second, cases[i].kind, g_strdup(cases[i].second));
        g_autoptr(GPtrArray) findings = g_ptr_array_new();
        g_ptr_array_add(findings, tip);
        g_ptr_array_add(findings, first);
        g_ptr_array_add(findings, second);
        g_autoptr(GPtrArray) problems = problems_of_findings(findings);
        assert_int_equal(problems->len, 2);
        g_autofree char *joint = problem_fix(problems->pdata[0], false);
        assert_string_equal(joint, cases[i].joint);
    }
}

int main(void)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text_fits_its_cells),
        cmocka_unit_test(test_wrapping),
        cmocka_unit_test(test_editing),
        cmocka_unit_test(test_one_fix_for_one_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
