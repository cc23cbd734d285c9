#include "report/report.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/formats.h"
#include "report/roofline.h"
#include "report/section.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

void report_annotate(results *record)
{
    roofline_annotate(record);
    for (size_t i = 0; view_at(i); i++) {
        if (view_at(i)->view->annotate)
            view_at(i)->view->annotate(record);
    }
}

static void write_json(const results *record, const report_options *options, FILE *out)
{
    (void)options;
    results_write(record, out);
}

static void write_table(const results *record, const report_options *options, FILE *out)
{
    page shown = run_page(record, options);
    terminal_render(&shown, record, options, out);
    page_clear(&shown);
}

static void write_markdown(const results *record, const report_options *options, FILE *out)
{
    page shown = run_page(record, options);
    markdown_render(&shown, record, options, out);
    page_clear(&shown);
}

static void write_html(const results *record, const report_options *options, FILE *out)
{
    page shown = run_page(record, options);
    html_render(&shown, record, options, out);
    page_clear(&shown);
}

static const report_format formats[] = {
    {"table", "txt", write_table, terminal_render},
    {"json", "json", write_json, NULL},
    {"csv", "csv", csv_write, NULL},
    {"markdown", "md markdown", write_markdown, markdown_render},
    {"html", "html htm", write_html, html_render},
    {"gbench", "gbench gbench.json", gbench_write, NULL},
};

const report_format *report_format_at(size_t index)
{
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}

const report_format *report_format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
    }
    return NULL;
}

/* The longest extension wins, so that "run.gbench.json" is not taken for plain JSON. */
const report_format *report_format_of_path(const char *path)
{
    char *name = text_copy(basename(path));
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const report_format *found = NULL;
    for (const char *dot = strchr(name, '.'); dot && !found; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            if (text_has_word(formats[i].extensions, dot + 1))
                found = &formats[i];
        }
    }
    free(name);
    return found;
}
