/* A page as one HTML file: findings, plots, tables, and the machine. Only the plots need script. */
#include "report/report.h"

#include "base/text.h"
#include "report/figures.h"
#include "report/findings.h"
#include "report/html/markup.h"
#include "report/html/plot.h"
#include "report/html/scorecards.h"
#include "report/html/splits.h"

#include <stdlib.h>

extern const char html_style[], html_axes_script[], html_plots_script[];

static void put_head(const char *title, FILE *out)
{
    /* The policy forbids every request, so the file can neither leak nor need anything. */
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n",
          out);
    markup_element("title", NULL, title, out);
    fprintf(out, "\n<style>\n%s</style>\n</head>\n", html_style);
}

static void put_navigation(const overview *of, const json_t *topics, FILE *out)
{
    fputs("<nav>", out);
    for (size_t i = 0; i < json_array_size(topics); i++) {
        const json_t *topic = json_array_get(topics, i);
        fprintf(out, "<a href=\"#%s\">%s</a> ", json_get_text(topic, "id"),
                json_get_text(topic, "title"));
    }
    splits_put_links(of, out);
    fputs("<a href=\"#tables\">Tables</a> <a href=\"#machine\">Machine</a></nav>\n", out);
}

static void open_section(const char *id, const char *title, FILE *out)
{
    fprintf(out, "<section id=\"%s\">\n<h2>%s</h2>\n", id, title);
}

static void put_findings(const overview *of, FILE *out)
{
    page said = {0};
    findings_add_warnings(&said.intro, of);
    findings_add_advice(&said.closing, of);
    /* The style sheet hides the section if nothing stands in it. */
    open_section("findings", "Findings", out);
    markup_findings(&said.intro, out);
    scorecards_put(of, out);
    markup_findings(&said.closing, out);
    fputs("</section>\n", out);
    page_clear(&said);
}

static void put_topic(const json_t *topic, FILE *out)
{
    const json_t *plots = json_object_get(topic, "plots");
    size_t count = json_array_size(plots);
    open_section(json_get_text(topic, "id"), json_get_text(topic, "title"), out);
    markup_element("p", "faint", json_get_text(topic, "text"), out);
    fprintf(out, "<div class=\"plots%s\">\n", count % 2 == 0 && count % 3 != 0 ? " pairs" : "");
    for (size_t i = 0; i < count; i++) {
        fputs("<figure class=\"card\">", out);
        markup_element("h3", NULL, json_get_text(json_array_get(plots, i), "title"), out);
        fputs("<noscript>Plots need JavaScript. The tables have the figures.</noscript>", out);
        markup_json(json_array_get(plots, i), out);
        fputs("</figure>\n", out);
    }
    fputs("</div>\n</section>\n", out);
}

static void put_members(json_t *object, FILE *out)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const json_t *value = json_object_iter_value(at);
        char *text = json_is_object(value) ? NULL : json_as_text(value);
        if (text) {
            fputs("<div>", out);
            markup_element("dt", NULL, json_object_iter_key(at), out);
            markup_element("dd", NULL, text, out);
            fputs("</div>\n", out);
        }
        free(text);
    }
}

static void put_facts(json_t *object, FILE *out)
{
    fputs("<dl class=\"facts\">\n", out);
    put_members(object, out);
    put_members(json_object_get(object, "properties"), out);
    fputs("</dl>\n", out);
}

static void put_device(json_t *device, FILE *out)
{
    fputs("<details class=\"card\"><summary>", out);
    markup_element("b", NULL, json_get_text(device, "id"), out);
    fputc(' ', out);
    markup_text(json_get_text(device, "name"), out);
    fputs("</summary>\n", out);
    put_facts(device, out);
    if (json_object_size(json_object_get(device, "host")) > 0) {
        fputs("<h3>Its host</h3>\n", out);
        put_facts(json_object_get(device, "host"), out);
    }
    fputs("</details>\n", out);
}

static void put_machine(const results *record, FILE *out)
{
    open_section("machine", "Machine", out);
    if (json_object_size(record->host) > 0) {
        fputs("<details class=\"card\" open><summary><b>Host</b></summary>\n", out);
        put_facts(record->host, out);
        fputs("</details>\n", out);
    }
    for (size_t i = 0; i < json_array_size(record->devices); i++)
        put_device(json_array_get(record->devices, i), out);
    if (record->config) {
        fputs("<details class=\"card\"><summary><b>Config</b></summary>\n", out);
        markup_element("pre", NULL, record->config, out);
        fputs("</details>\n", out);
    }
    fputs("</section>\n", out);
}

static void put_tables(const page *shown, FILE *out)
{
    fputs("<div class=\"tables\">\n", out);
    for (size_t i = 0; i < shown->table_count && !ferror(out); i++)
        markup_table(&shown->tables[i], out);
    fputs("</div>\n", out);
}

static json_t *plot_topics(const overview *of)
{
    json_t *topics = json_array();
    for (size_t i = 0; view_at(i); i++) {
        const suite_view *view = view_at(i)->view;
        for (const view_plot *each = view->plots; each && each->title; each++)
            plot_sweep(topics, of, view_at(i)->suite, each);
        if (view->add_plots)
            view->add_plots(topics, of);
    }
    plot_rooflines(topics, of);
    return topics;
}

static void put_results(const page *shown, const results *record, const report_options *options,
                        FILE *out)
{
    overview seen = overview_of(record, options);
    json_t *topics = plot_topics(&seen);

    put_navigation(&seen, topics, out);
    put_findings(&seen, out);
    if (json_array_size(topics) > 0) {
        fprintf(out,
                "<p class=\"faint hint\">In the plots, points are each case's %s unless stated, "
                "and bands the median's 95%% interval. An axis is logarithmic unless it starts at "
                "0. Point or tap for values; press a name in a legend to hide or show it.</p>\n",
                stat_name(options->stat));
        for (size_t i = 0; i < json_array_size(topics); i++)
            put_topic(json_array_get(topics, i), out);
        fprintf(out, "<script>\n%s%s</script>\n", html_axes_script, html_plots_script);
    }
    splits_put(&seen, out);
    open_section("tables", "Tables", out);
    put_tables(shown, out);
    markup_entries(&shown->closing, out);
    fputs("</section>\n", out);
    put_machine(record, out);
    json_decref(topics);
    overview_clear(&seen);
}

/* The gate's and the outliers' closing words are remarks on the tables, then the causes of the
 * verdict under their terms, and last the verdict. */
static void put_review(const page *shown, FILE *out)
{
    entry *closing = shown->closing.items;
    size_t last = shown->closing.count > 0 ? shown->closing.count - 1 : 0, remarks = 0;
    while (remarks < last && !closing[remarks].term)
        remarks++;
    if (shown->closing.count > 0) {
        open_section("findings", "Findings", out);
        fputs("<div class=\"card verdict\">", out);
        markup_entries(&(entries){closing + last, 1}, out);
        fputs("</div>\n", out);
        markup_findings(&(entries){closing + remarks, last - remarks}, out);
        fputs("</section>\n", out);
    }
    if (shown->table_count > 0) {
        open_section("tables", "Tables", out);
        put_tables(shown, out);
        markup_entries(&(entries){closing, remarks}, out);
        fputs("</section>\n", out);
    }
}

static void render(const page *shown, const results *record, const report_options *options,
                   FILE *out)
{
    const char *title = shown->title ? shown->title : "gpurun results";
    put_head(title, out);
    fputs("<body>\n<main>\n<header>", out);
    markup_element("h1", NULL, title, out);
    markup_entries(&shown->intro, out);
    fputs("</header>\n", out);
    if (record)
        put_results(shown, record, options, out);
    else
        put_review(shown, out);
    fputs("</main>\n</body>\n</html>\n", out);
}

const report_format format_html = {"html", "html htm", .render = render};
