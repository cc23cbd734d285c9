#include "config/complaints.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"
#include "config/values.h"

enum { MOST_ERRORS = 1000, MOST_WARNINGS = 1000 };

typedef struct complaint {
    unsigned line;
    size_t order;
    char *text;
} complaint;

__attribute__((format(printf, 4, 0))) static void
record(complaints *log, place at, const char *kind, const char *format, va_list args)
{
    char *message = text_format_list(format, args);
    char *text = at.option ? text_format("gpurun: %.120s: %s%s", at.option, kind, message)
                 : at.line ? text_format("%s:%u: %s%s", log->file, at.line, kind, message)
                           : text_format("%s: %s%s", log->file, kind, message);
    complaint item = {at.line, log->count, text_printable(text, false)};
    *ARRAY_PUSH(log->items, log->count) = item;
    free(text);
    free(message);
}

bool complaints_full(const complaints *log)
{
    return log->errors >= MOST_ERRORS;
}

void complain(complaints *log, place at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!complaints_full(log))
        record(log, at, "", format, args);
    va_end(args);
    log->errors++;
}

void complain_mildly(complaints *log, place at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (log->warnings++ < MOST_WARNINGS)
        record(log, at, "warning: ", format, args);
    va_end(args);
}

bool complain_if_option(complaints *log, place at, const char *key)
{
    bool is_option =
        text_has_word("output format repeat stat metric anonymous resume plugin fallback", key);
    if (is_option)
        complain(log, at, QUOTED " is no key, but an option of the command line: use --%s", key,
                 key);
    return is_option;
}

void complain_unknown(complaints *log, place at, const char *what, const char *word,
                      const char *words)
{
    char *hint = complaints_full(log) ? NULL : nearest_hint(word, words);
    complain(log, at, "unknown %s " QUOTED "; %s", what, word, hint ? hint : "");
    free(hint);
}

static int by_line(const void *left, const void *right)
{
    const complaint *a = left;
    const complaint *b = right;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void complaints_flush(complaints *log, FILE *out)
{
    if (log->count)
        qsort(log->items, log->count, sizeof *log->items, by_line);
    /* One --set may reach many sections, and be wrong for each in the same way. */
    for (size_t i = 0; i < log->count; i++)
        if (i == 0 || !text_equal(log->items[i].text, log->items[i - 1].text))
            fprintf(out, "%s\n", log->items[i].text);
    if (log->errors > MOST_ERRORS)
        fprintf(out, "and %zu more errors\n", log->errors - MOST_ERRORS);
    if (log->warnings > MOST_WARNINGS)
        fprintf(out, "and %zu more warnings\n", log->warnings - MOST_WARNINGS);
    for (size_t i = 0; i < log->count; i++)
        free(log->items[i].text);
    free(log->items);
    *log = (complaints){.file = log->file};
}
