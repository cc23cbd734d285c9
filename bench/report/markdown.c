/* Pages as GitHub's Markdown, to paste in an issue. */
#include "report/report.h"

#include "base/text.h"
#include "report/section.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Whether this byte could begin markup, an emoji or a link. */
static bool is_markup(const char *text, const char *at)
{
    if (*at == ':')
        return at[1] == '/' || isalpha((unsigned char)at[1]);
    if (*at == '.')
        return at - text >= 3 && strncmp(at - 3, "www", 3) == 0;
    return strchr("\\`*_[]|~#$!", *at) != NULL;
}

static void put_text(const char *raw, FILE *out)
{
    char *text = text_printable(raw ? raw : "", true);
    for (const char *at = text; *at; at++) {
        if (*at == '<' || *at == '>' || *at == '&')
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
        else if (*at == '\n')
            fputs("<br>", out);
        else
            fprintf(out, "%s%c", is_markup(text, at) ? "\\" : "", *at);
    }
    free(text);
}

/* At the start of a line, blanks would begin code, and "-" or "1." a list. */
static void put_block(const char *raw, FILE *out)
{
    char *text = text_printable(raw, true);
    const char *start = text + strspn(text, " ");
    size_t digits = strspn(start, "0123456789");
    bool lists = start[digits] && strchr(digits ? ".)" : "-+=", start[digits]);
    if (lists)
        fprintf(out, "%.*s\\", (int)digits, start);
    put_text(lists ? start + digits : start, out);
    free(text);
}

static void put_entries(const entries *list, FILE *out)
{
    for (size_t i = 0; i < list->count; i++) {
        const entry *each = &list->items[i];
        bool continues = i > 0 && each->term && list->items[i - 1].term;
        fputs(continues ? "" : "\n", out);
        if (each->term) {
            fputs("- **", out);
            put_text(each->term, out);
            fputs("** ", out);
        }
        put_block(each->text, out);
        fputc('\n', out);
    }
}

static void put_cell(const cell *shown, FILE *out)
{
    const char *stress =
        shown->text && (shown->tone == TONE_GOOD || shown->tone == TONE_BAD) ? "**" : "";
    fprintf(out, " %s", stress);
    put_text(shown->text, out);
    fputs(stress, out);
    if (shown->spread)
        fprintf(out, " %s", shown->spread);
    if (shown->marks) {
        fputs(" (", out);
        put_text(shown->marks, out);
        fputc(')', out);
    }
    fputs(" |", out);
}

static void put_heading(const char *level, const char *text, FILE *out)
{
    fprintf(out, "%s ", level);
    put_text(text, out);
    fputc('\n', out);
}

static void put_header(const table *shown, FILE *out)
{
    fputs("\n|", out);
    for (size_t i = 0; i < shown->column_count; i++) {
        fputc(' ', out);
        put_text(shown->columns[i].group, out);
        fputs(shown->columns[i].group ? "<br>" : "", out);
        put_text(shown->columns[i].title, out);
        fputs(" |", out);
    }
    fputs("\n|", out);
    for (size_t i = 0; i < shown->column_count; i++)
        fputs(shown->columns[i].role == COLUMN_FIGURE ? "--:|" : ":--|", out);
    fputc('\n', out);
}

static void put_table(const table *shown, FILE *out)
{
    put_heading("\n###", shown->title, out);
    if (shown->subtitle) {
        fputc('\n', out);
        put_block(shown->subtitle, out);
        fputc('\n', out);
    }
    put_header(shown, out);
    for (size_t line = 0; line < shown->line_count; line++) {
        fputc('|', out);
        for (size_t i = 0; i < shown->column_count; i++)
            put_cell(&shown->columns[i].cells[line], out);
        fputc('\n', out);
    }
    put_entries(&shown->footnotes, out);
    put_entries(&shown->notes, out);
}

static void put_body(const page *shown, FILE *out)
{
    put_entries(&shown->intro, out);
    for (size_t i = 0; i < shown->table_count && !ferror(out); i++)
        put_table(&shown->tables[i], out);
    put_entries(&shown->closing, out);
}

static void render(const page *shown, const results *record, const report_options *options,
                   FILE *out)
{
    (void)record;
    (void)options;
    put_heading("##", shown->title ? shown->title : "gpurun results", out);
    put_body(shown, out);
    if (shown->findings)
        put_body(shown->findings, out);
}

static void write_summary(const results *record, const report_options *options, FILE *out)
{
    page shown = summary_page(record, options);
    render(&shown, record, options, out);
    page_clear(&shown);
}

const report_format format_markdown = {"markdown", "md markdown", .render = render};
const report_format format_summary = {"summary", "summary summary.md", .write = write_summary,
                                      .holds_metrics = true, .is_anonymous = true};
