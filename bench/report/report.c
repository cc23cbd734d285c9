#include "report/report.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/roofline.h"
#include "report/section.h"

#include <string.h>
#include <strings.h>

/* In the order in which they are listed to the user. */
#define FORMATS(X) X(table) X(json) X(csv) X(markdown) X(summary) X(html) X(gbench)

#define DECLARE(name) extern const report_format format_##name;
#define ADDRESS(name) &format_##name,

FORMATS(DECLARE)
static const report_format *const formats[] = {FORMATS(ADDRESS)};

void report_annotate(results *record)
{
    for (size_t i = 0; view_at(i); i++) {
        if (view_at(i)->view->annotate)
            view_at(i)->view->annotate(record);
    }
    roofline_annotate(record);
}

void report_write(const report_format *format, const results *record, const report_options *options,
                  FILE *out)
{
    if (format->write) {
        format->write(record, options, out);
        return;
    }
    page shown = run_page(record, options);
    format->render(&shown, record, options, out);
    page_clear(&shown);
}

const report_format *report_format_at(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}

const report_format *report_format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
    }
    return NULL;
}

/* The longest extension wins, so that "run.gbench.json" is not taken for plain JSON. */
const report_format *report_format_of_path(const char *path)
{
    char *name = ascii_to_lower(text_copy(basename(path)));
    const report_format *found = NULL;
    for (const char *dot = strchr(name, '.'); dot && !found; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            if (text_has_word(formats[i]->extensions, dot + 1))
                found = formats[i];
        }
    }
    free(name);
    return found;
}

static char *names_of(bool for_verdicts)
{
    char *names = NULL;
    const char *last = NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (for_verdicts && !formats[i]->write_verdicts)
            continue;
        if (last)
            text_append(&names, "%s%s", names ? ", " : "", last);
        last = formats[i]->name;
    }
    text_append(&names, "%s%s", names ? " or " : "", last);
    return names;
}

char *report_format_names(void)
{
    return names_of(false);
}

char *report_verdict_format_names(void)
{
    return names_of(true);
}
