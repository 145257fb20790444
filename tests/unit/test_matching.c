#include "compare/digest.h"
#include "compare/matching.h"
#include "model/key.h"
#include "tables.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ID, AMOUNT, FIRST, SECOND, WIDTH };

static int make_mapping(void **state)
{
    *state = mapping_of("id varbinary(700) KEY; amount float; first varbinary(9); second varbinary(9)", NULL,
                        NULL);
    return *state == NULL;
}

static int free_mapping(void **state)
{
    mapping_unref(*state);
    return 0;
}

static Rows *one_row(const Mapping *mapping, const char *const *cells)
{
    Rows *rows = rows_new(mapping->fields->len);
    for (size_t i = 0; i < rows->width; i++)
        rows_add_text(rows, i < WIDTH ? cells[i] : NULL);
    return rows;
}

static void test_digests_follow_values(void **state)
{
    static const struct {
        const char *name, *left[WIDTH], *right[WIDTH];
        bool equal;
    } cases[] = {
        { "spellings of a float", { "k", "1e20", "a", "b" }, { "k", "1.0e+20", "a", "b" }, true },
        { "negative zero", { "k", "-0", "a", "b" }, { "k", "0", "a", "b" }, true },
        { "the last bit", { "k", "0.3", "a", "b" }, { "k", "0.30000000000000004", "a", "b" }, false },
        { "NULL and zero", { "k", NULL, "a", "b" }, { "k", "0", "a", "b" }, false },
        { "NULL and empty", { "k", "1", NULL, "b" }, { "k", "1", "", "b" }, false },
        { "a moved NULL", { "k", "1", NULL, "b" }, { "k", "1", "b", NULL }, false },
        { "a moved boundary", { "k", "1", "ab", "c" }, { "k", "1", "a", "bc" }, false },
        { "swapped columns", { "k", "1", "a", "b" }, { "k", "1", "b", "a" }, false },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rows) left = one_row(*state, cases[i].left);
        g_autoptr(Rows) right = one_row(*state, cases[i].right);
        if ((digest_row(*state, left, 0) == digest_row(*state, right, 0)) != cases[i].equal)
            fail_msg("%s", cases[i].name);
    }
}

typedef struct {
    const Mapping *mapping;
    int *reported; /* for each row number, its kind plus one */
} Report;

static bool note_mismatch(DifferenceKind kind, const KeyDigest *entry, void *data,
                          G_GNUC_UNUSED Finding **why)
{
    const Report *report = data;
    g_autoptr(Rows) key = rows_new(report->mapping->fields->len);
    assert_true(key_unpack(report->mapping, entry->key, entry->length, key));
    int *reported = &report->reported[rows_int(key, 0, ID, 0)];
    assert_int_equal(*reported, 0);
    *reported = (int)kind + 1;
    return true;
}

static void add_row(Buckets *side, const Mapping *mapping, const char *key, const char *amount)
{
    g_autoptr(Rows) rows = one_row(mapping, (const char *[]){ key, amount, "a", NULL });
    assert_true(matching_add_rows(side, mapping, rows, NULL));
}

static void test_every_mismatch_is_reported_once(void **state)
{
    static const struct {
        int rows, key_length;
    } cases[] = {
        { 0, 1 },        /* nothing */
        { 300, 1 },      /* in memory */
        { 60000, 1 },    /* spilled */
        { 6000, 20000 }, /* keys above a block's size, in buckets that must be split again */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(i);
        g_autoptr(Buckets) source = matching_side_new();
        g_autoptr(Buckets) target = matching_side_new();
        g_autofree int *planted = g_new0(int, cases[i].rows + 1), *reported = g_new0(int, cases[i].rows + 1);
        g_autofree char *padding = g_strnfill(cases[i].key_length, 'x');
        for (int row = 0; row < cases[i].rows; row++) {
            g_autofree char *key = g_strdup_printf("%d%s", row, padding);
            int kind = g_rand_int_range(dice, 0, 40);
            planted[row] = kind <= DIFFERENCE_DIFFERENT ? kind + 1 : 0;
            if (kind != DIFFERENCE_EXTRA)
                add_row(source, *state, key, "1");
            if (kind != DIFFERENCE_MISSING)
                add_row(target, *state, key, kind == DIFFERENCE_DIFFERENT ? "2" : "1");
        }
        assert_true(matching_run(source, target, NULL, note_mismatch, &(Report){ *state, reported }, NULL));
        assert_memory_equal(reported, planted, (cases[i].rows + 1) * sizeof *planted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_digests_follow_values),
        cmocka_unit_test(test_every_mismatch_is_reported_once),
    };
    return cmocka_run_group_tests(tests, make_mapping, free_mapping);
}
