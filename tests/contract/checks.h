/* Assertions on calls that take `Finding **why`. Such a call is given &why. */
#ifndef CTSYNC_TESTS_CHECKS_H
#define CTSYNC_TESTS_CHECKS_H
#include "common/finding.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

static Finding *why;

/* cmocka's fail() is not declared as never returning, and its name is taken by finding.h. */
#undef fail

static inline void check_outcome(bool succeeded, bool expected, const char *call, const char *file, int line)
{
    if (succeeded == expected && !why == succeeded)
        return;
    print_error("%s %s: %s %s %s\n", call, succeeded ? "succeeded" : "failed",
                why ? why->id : "without a finding", why ? why->cause : "",
                why && why->evidence ? why->evidence : "");
    g_clear_pointer(&why, finding_free);
    _fail(file, line);
    abort();
}

static inline void forget_failure(void)
{
    g_clear_pointer(&why, finding_free);
}

#define assert_succeeds(call) (forget_failure(), check_outcome((call) != 0, true, #call, __FILE__, __LINE__))
/* The finding stays in `why` until the next of these assertions. */
#define assert_fails(call) (forget_failure(), check_outcome((call) != 0, false, #call, __FILE__, __LINE__))
#define assert_fails_with(call, expected)       \
    do {                                        \
        assert_fails(call);                     \
        assert_string_equal(why->id, expected); \
    } while (0)

static inline int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Sorts and joins them with spaces. The text lasts as long as the program. */
static inline const char *sorted_text(GPtrArray *lines)
{
    g_ptr_array_sort(lines, compare_lines);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(text, "%s%s", i ? " " : "", (const char *)lines->pdata[i]);
    return g_intern_string(text->str);
}
#endif
