#include "report/html/markup.h"

#include "base/memory.h"
#include "base/text.h"

#define UNFOLDED_FINDINGS 4

static const char *const tone_classes[] = {
    [TONE_PLAIN] = "plain",     [TONE_GOOD] = "good", [TONE_FAINT] = "faint",
    [TONE_WARNING] = "warning", [TONE_BAD] = "bad",
};

static const char *const role_classes[] = {
    [COLUMN_KEY] = "key", [COLUMN_FIGURE] = "figure", [COLUMN_TEXT] = "text"};

void markup_text(const char *raw, FILE *out)
{
    char *text = text_printable(raw ? raw : "", true);
    for (const char *at = text; *at; at++) {
        if (*at == '<' || *at == '>' || *at == '&' || *at == '"' || *at == '\'')
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
    free(text);
}

void markup_element(const char *tag, const char *class_name, const char *raw, FILE *out)
{
    if (!raw)
        return;
    if (class_name)
        fprintf(out, "<%s class=\"%s\">", tag, class_name);
    else
        fprintf(out, "<%s>", tag);
    markup_text(raw, out);
    fprintf(out, "</%s>", tag);
}

void markup_json(const json_t *value, FILE *out)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(9));
    if (!text)
        memory_exhausted();
    fputs("<script type=\"application/json\">", out);
    for (const char *at = text; *at; at++) {
        if (*at == '<')
            fputs("\\u003c", out);
        else
            fputc(*at, out);
    }
    fputs("</script>", out);
    free(text);
}

void markup_entries(const entries *list, FILE *out)
{
    if (list->count == 0)
        return;
    fputs("<ul class=\"entries\">\n", out);
    for (const entry *each = list->items; each < list->items + list->count; each++) {
        fprintf(out, "<li class=\"%s\">", tone_classes[each->tone]);
        markup_element("b", NULL, each->term, out);
        fputs(each->term ? " " : "", out);
        markup_text(each->text, out);
        fputs("</li>\n", out);
    }
    fputs("</ul>\n", out);
}

static void put_subject(const entry *items, size_t count, FILE *out)
{
    bool folds = count > UNFOLDED_FINDINGS + 1;
    fprintf(out, "<div class=\"%s\">", tone_classes[items->tone]);
    markup_element("dt", NULL, items->term, out);
    fputs("<dd>", out);
    for (size_t i = 0; i < count; i++) {
        if (folds && i == UNFOLDED_FINDINGS)
            fprintf(out, "<details><summary>%zu more</summary>", count - i);
        markup_element("p", NULL, items[i].text, out);
    }
    fputs(folds ? "</details></dd></div>\n" : "</dd></div>\n", out);
}

void markup_findings(const entries *list, FILE *out)
{
    if (list->count == 0)
        return;
    fputs("<dl class=\"findings\">\n", out);
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        while (end < list->count && text_equal(list->items[end].term, list->items[first].term))
            end++;
        put_subject(&list->items[first], end - first, out);
    }
    fputs("</dl>\n", out);
}

/* A figure's interval and marks have a cell of their own, so that the figures line up. */
static bool has_annex(const table *in, const column *of)
{
    for (size_t line = 0; of->role == COLUMN_FIGURE && line < in->line_count; line++) {
        if (of->cells[line].marks || of->cells[line].spread)
            return true;
    }
    return false;
}

static void put_groups(const table *shown, const bool *annexed, FILE *out)
{
    fputs("<tr>", out);
    for (size_t i = 0; i < shown->column_count;) {
        const char *group = shown->columns[i].group;
        size_t span = 0;
        for (size_t end = i + table_group_span(shown, i); i < end; i++)
            span += annexed[i] ? 2 : 1;
        fprintf(out, "<th class=\"group\" colspan=\"%zu\">", span);
        markup_element("span", NULL, group, out);
        fputs("</th>", out);
    }
    fputs("</tr>\n", out);
}

static void put_header(const table *shown, const bool *annexed, FILE *out)
{
    bool grouped = false;
    for (size_t i = 0; i < shown->column_count; i++)
        grouped |= shown->columns[i].group != NULL;
    fputs("<thead>", out);
    if (grouped)
        put_groups(shown, annexed, out);
    fputs("<tr>", out);
    for (size_t i = 0; i < shown->column_count; i++) {
        const char *title = shown->columns[i].title;
        markup_element("th", role_classes[shown->columns[i].role], title ? title : "", out);
        fputs(annexed[i] ? "<td class=\"annex\"></td>" : "", out);
    }
    fputs("</tr></thead>\n", out);
}

static void put_cell(const cell *shown, column_role role, bool annexed, FILE *out)
{
    fprintf(out, "<td class=\"%s %s\">", role_classes[role], tone_classes[shown->tone]);
    markup_text(shown->text, out);
    fputs(annexed ? "</td><td class=\"annex\">" : shown->spread ? " " : "", out);
    markup_text(shown->spread, out);
    markup_element("sup", NULL, shown->marks, out);
    fputs("</td>", out);
}

void markup_table(const table *shown, FILE *out)
{
    bool *annexed = memory_zeroed(shown->column_count + 1, sizeof *annexed);
    for (size_t i = 0; i < shown->column_count; i++)
        annexed[i] = has_annex(shown, &shown->columns[i]);
    fputs("<article class=\"card\">", out);
    markup_element("h3", NULL, shown->title, out);
    markup_element("p", "faint", shown->subtitle, out);
    fputs("\n<div class=\"scrolls\" tabindex=\"0\"><table>\n", out);
    put_header(shown, annexed, out);
    for (size_t line = 0; line < shown->line_count; line++) {
        fputs("<tr>", out);
        for (size_t i = 0; i < shown->column_count; i++)
            put_cell(&shown->columns[i].cells[line], shown->columns[i].role, annexed[i], out);
        fputs("</tr>\n", out);
    }
    fputs("</table></div>\n", out);
    markup_entries(&shown->footnotes, out);
    markup_entries(&shown->notes, out);
    fputs("</article>\n", out);
    free(annexed);
}
