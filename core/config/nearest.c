/* Hints for typos. */
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/ascii.h"
#include "config/values.h"

#include <string.h>
#include <strings.h>

enum { LONGEST_WORD = 40 };

/* Edits from `a` to `b`, where swapping two neighbours is one. Case is ignored. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            char left = ascii_lower(a[i - 1]);
            char right = ascii_lower(b[j - 1]);
            uint64_t least = size_min(cost[i - 1][j], cost[i][j - 1]) + 1;
            least = size_min(least, cost[i - 1][j - 1] + (left == right ? 0U : 1U));
            if (i > 1 && j > 1 && left == ascii_lower(b[j - 2]) && right == ascii_lower(a[i - 2]))
                least = size_min(least, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[a_length][b_length];
}

static bool have_the_same_digits(const char *a, const char *b, const char *b_end)
{
    for (;; a++, b++) {
        while (*a && !ascii_is_digit(*a))
            a++;
        while (b < b_end && !ascii_is_digit(*b))
            b++;
        if (!*a || b == b_end || *a != *b)
            return !*a && b == b_end;
    }
}

/* One edit turns a type or a unit into another, which is not what was meant: f16 and f32, u32 and
 * i32, ps and ms. */
static bool may_be_meant(const char *word, const char *known, size_t length)
{
    if (strcspn(known, "0123456789") < length)
        return ascii_lower(*word) == ascii_lower(*known) &&
               have_the_same_digits(word, known, known + length);
    return length > 2 || strncasecmp(word, known, length) == 0;
}

char *nearest_word(const char *word, const char *words)
{
    size_t length = strlen(word);
    const char *best = NULL;
    size_t best_distance = SIZE_MAX;
    for (const char *at = words; length <= LONGEST_WORD && *(at = ascii_skip_spaces(at));) {
        size_t span = strcspn(at, " ");
        size_t distance = span <= LONGEST_WORD ? edit_distance(word, length, at, span) : SIZE_MAX;
        if (distance < best_distance && distance <= size_max(length, span) / 2 &&
            may_be_meant(word, at, span)) {
            best = at;
            best_distance = distance;
        }
        at += span;
    }
    return best ? ascii_trimmed(best, strcspn(best, " ")) : NULL;
}

char *nearest_hint(const char *word, const char *words)
{
    char *nearest = nearest_word(word, words);
    char *list = text_copy("");
    for (char each[256]; text_next_word(&words, each, sizeof each);)
        text_append(&list, "%s%s", *list ? ", " : "", each);
    char *hint = nearest ? text_format("did you mean '%s'? (one of: %s)", nearest, list)
                         : text_format("expected one of: %s", list);
    free(nearest);
    free(list);
    return hint;
}
