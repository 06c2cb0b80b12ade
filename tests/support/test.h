/* What every test includes: cmocka with the headers that it needs, and a few more assertions. */
#pragma once

#include <glib.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define skip_because(reason)                    \
    do {                                        \
        print_message("skipped: %s\n", reason); \
        skip();                                 \
    } while (0)

#define assert_near(value, expected, tolerance)                                            \
    do {                                                                                   \
        double value_ = (value), expected_ = (expected), tolerance_ = (tolerance);         \
        if (!(fabs(value_ - expected_) <= tolerance_))                                     \
            fail_msg("%s is %g, not %g within %g", #value, value_, expected_, tolerance_); \
    } while (0)

#define assert_contains(text, part)                          \
    do {                                                     \
        const char *text_ = (text), *part_ = (part);         \
        if (!strstr(text_, part_))                           \
            fail_msg("\"%s\" is not in:\n%s", part_, text_); \
    } while (0)

#define assert_no_error(error)                \
    do {                                      \
        if (error)                            \
            fail_msg("%s", (error)->message); \
    } while (0)
