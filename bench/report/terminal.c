/* Pages as plain text. A table that is too wide is cut into panels, which repeat its keys. */
#include "report/report.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

#define GAP 2
#define WIDEST_CELL 96
#define PLAIN_WIDTH 120 /* of a pipe or a file */

typedef struct cursor {
    FILE *out;
    bool colour;
    size_t width;
    size_t at, written; /* columns: blanks are owed until text follows, so no line ends in them */
} cursor;

static size_t character_width(uint32_t character)
{
    static locale_t unicode;
    if (character < 0x300)
        return 1;
    if (!unicode)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(unicode);
    int width = wcwidth((wchar_t)character);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

/* Printable, and cut to `*width` columns, which becomes the number that it fills. */
static char *fitted(const char *raw, size_t *width)
{
    char *text = text_printable(raw ? raw : "", false);
    size_t filled = 0, length;
    uint32_t character;
    for (char *at = text; (length = text_decode(at, &character)) > 0; at += length) {
        if (filled + character_width(character) + (at[length] != '\0') > *width) {
            char *cut = text_format("%.*s…", (int)(at - text), text);
            free(text);
            *width = filled + 1;
            return cut;
        }
        filled += character_width(character);
    }
    *width = filled;
    return text;
}

static size_t width_of(const char *raw, size_t most)
{
    size_t plain = 0;
    while (raw && raw[plain] >= ' ' && raw[plain] <= '~')
        plain++;
    if (!raw || !raw[plain])
        return size_min(plain, most);
    free(fitted(raw, &most));
    return most;
}

static void put(cursor *to, const char *raw, size_t most, const char *style)
{
    if (!raw || !*raw)
        return;
    char *text = fitted(raw, &most);
    fprintf(to->out, "%*s", (int)(to->at - to->written), "");
    if (to->colour && style)
        fprintf(to->out, "\x1b[%sm%s\x1b[0m", style, text);
    else
        fputs(text, to->out);
    to->written = to->at += most;
    free(text);
}

static void move_to(cursor *to, size_t column_at)
{
    to->at = size_max(to->at, column_at);
}

static void end_line(cursor *to)
{
    fputc('\n', to->out);
    to->at = to->written = 0;
}

#define BOLD "1"
#define FAINT "2"

static const char *style_of(tone kind)
{
    static const char *const styles[] = {
        [TONE_GOOD] = "32", [TONE_FAINT] = FAINT, [TONE_WARNING] = "33", [TONE_BAD] = "1;31"};
    return styles[kind];
}

/* Breaks lines between words; the text's own line ends and blanks stay. */
static void put_wrapped(cursor *to, const char *raw, size_t indent, const char *style)
{
    char *text = text_printable(raw, true);
    move_to(to, indent);
    for (char *at = text; *at;) {
        size_t length = strcspn(at, " \n");
        char after = at[length];
        at[length] = '\0';
        if (to->written > indent && length && to->at + width_of(at, SIZE_MAX) > to->width) {
            end_line(to);
            move_to(to, indent);
        }
        put(to, at, SIZE_MAX, style);
        at += length + (after != '\0');
        to->at++;
        if (after == '\n' && *at) {
            end_line(to);
            move_to(to, indent);
        }
    }
    end_line(to);
    free(text);
}

static void put_entries(cursor *to, const entries *list, size_t margin)
{
    size_t widest = 0;
    for (size_t i = 0; i < list->count; i++)
        widest = size_max(widest, width_of(list->items[i].term, WIDEST_CELL));
    for (const entry *each = list->items; each && each < list->items + list->count; each++) {
        move_to(to, margin);
        put(to, each->term, WIDEST_CELL, BOLD);
        put_wrapped(to, each->text, each->term ? margin + widest + GAP : margin,
                    style_of(each->tone));
    }
}

/* ---- Tables ---- */

typedef struct extent {
    size_t whole, fraction; /* of a figure: before its point, and from there on */
    size_t spread, marks;   /* each with the blank before it */
    size_t width;
} extent;

typedef struct table_layout {
    const table *table;
    extent *extents;
    size_t key_count;
    bool on_points; /* figures line up on their decimal points, not their ends */
} table_layout;

static size_t whole_width(const table_layout *in, const char *figure)
{
    size_t digits = strspn(figure, "+-0123456789");
    return in->on_points && digits > 0 ? digits : width_of(figure, WIDEST_CELL);
}

/* A word among figures, such as "skipped", may take the room of their spread too. */
static bool is_figure(const column *in, const cell *shown)
{
    return in->role == COLUMN_FIGURE && shown->text && !isalpha((unsigned char)shown->text[0]);
}

static size_t led_width(const char *text)
{
    return text ? 1 + width_of(text, WIDEST_CELL) : 0;
}

static extent measure_column(const table_layout *in, const column *measured)
{
    extent size = {0};
    size_t words = 0;
    for (size_t line = 0; line < in->table->line_count; line++) {
        const cell *shown = &measured->cells[line];
        size_t width = width_of(shown->text, WIDEST_CELL);
        if (is_figure(measured, shown)) {
            size_t whole = size_min(whole_width(in, shown->text), width);
            size.whole = size_max(size.whole, whole);
            size.fraction = size_max(size.fraction, width - whole);
        } else {
            words = size_max(words, width);
        }
        size.spread = size_max(size.spread, led_width(shown->spread));
        size.marks = size_max(size.marks, led_width(shown->marks));
    }
    size_t body = size_max(size.whole + size.fraction + size.spread, words);
    size.width = size_max(body + size.marks, width_of(measured->title, WIDEST_CELL));
    return size;
}

static size_t span_width(const table_layout *in, size_t first, size_t end)
{
    size_t width = 0;
    for (size_t i = first; i < end; i++)
        width += GAP + in->extents[i].width;
    return width;
}

static void measure_table(table_layout *in)
{
    const table *measured = in->table;
    for (size_t i = 0; i < measured->column_count; i++)
        in->extents[i] = measure_column(in, &measured->columns[i]);
    for (size_t first = 0, span; first < measured->column_count; first += span) {
        span = table_group_span(measured, first);
        size_t needed = GAP + width_of(measured->columns[first].group, WIDEST_CELL);
        size_t width = span_width(in, first, first + span);
        in->extents[first].width += needed > width ? needed - width : 0;
    }
}

/* Whole groups while they fit; of a group that fits no panel, as many columns as do. */
static size_t panel_end(const table_layout *in, size_t first, size_t width)
{
    size_t used = span_width(in, 0, in->key_count), end = first;
    while (end < in->table->column_count) {
        size_t next = end + table_group_span(in->table, end);
        if (used + span_width(in, end, next) > width)
            break;
        used += span_width(in, end, next);
        end = next;
    }
    if (end > first)
        return end;
    do
        used += GAP + in->extents[end++].width;
    while (end < in->table->column_count && used + GAP + in->extents[end].width <= width);
    return end;
}

static size_t count_panels(const table_layout *in, size_t width)
{
    size_t count = 0;
    for (size_t at = in->key_count; at < in->table->column_count; at = panel_end(in, at, width))
        count++;
    return count;
}

static void put_cell(cursor *to, const table_layout *in, size_t index, size_t line)
{
    const column *of = &in->table->columns[index];
    const cell *shown = &of->cells[line];
    const extent *size = &in->extents[index];
    size_t marks_at = to->at + size->width - size->marks;
    size_t spread_at = marks_at - size->spread, width = width_of(shown->text, WIDEST_CELL);
    if (is_figure(of, shown))
        move_to(to, spread_at - size->fraction - size_min(whole_width(in, shown->text), width));
    else if (of->role == COLUMN_FIGURE)
        move_to(to, marks_at - width);
    put(to, shown->text, WIDEST_CELL, style_of(shown->tone));
    if (shown->spread) {
        move_to(to, spread_at + 1);
        put(to, shown->spread, WIDEST_CELL, FAINT);
    }
    if (shown->marks) {
        move_to(to, (of->role == COLUMN_FIGURE ? marks_at : to->at) + 1);
        put(to, shown->marks, WIDEST_CELL, style_of(TONE_WARNING));
    }
}

static void put_title(cursor *to, const table_layout *in, size_t index)
{
    const column *of = &in->table->columns[index];
    size_t room = in->extents[index].width - in->extents[index].marks;
    size_t width = width_of(of->title, WIDEST_CELL);
    if (of->role == COLUMN_FIGURE && width < room)
        to->at += room - width;
    put(to, of->title, WIDEST_CELL, BOLD);
}

static void put_rule(cursor *to, size_t width)
{
    char *rule = NULL;
    while (width-- > 0)
        text_append(&rule, "─");
    put(to, rule, SIZE_MAX, FAINT);
    free(rule);
}

static void put_groups(cursor *to, const table_layout *in, size_t first, size_t end)
{
    size_t at = GAP + span_width(in, 0, in->key_count);
    for (size_t i = first, span; i < end; i += span) {
        span = size_min(table_group_span(in->table, i), end - i);
        size_t width = span_width(in, i, i + span) - GAP;
        const char *group = in->table->columns[i].group;
        move_to(to, at);
        put(to, group, size_min(size_max(width, 1), WIDEST_CELL), BOLD);
        if (group && ++to->at < at + width)
            put_rule(to, at + width - to->at);
        at += width + GAP;
    }
    if (to->written)
        end_line(to);
    to->at = 0;
}

#define TITLES SIZE_MAX

static void put_line(cursor *to, const table_layout *in, size_t first, size_t end, size_t line)
{
    size_t at = GAP;
    for (size_t i = in->key_count ? 0 : first; i < end;
         i = i + 1 == in->key_count ? first : i + 1) {
        move_to(to, at);
        if (line == TITLES)
            put_title(to, in, i);
        else
            put_cell(to, in, i, line);
        at += in->extents[i].width + GAP;
    }
    end_line(to);
}

static void put_panels(cursor *to, const table *shown)
{
    table_layout in = {shown, memory_zeroed(shown->column_count, sizeof(extent)), 0, false};
    while (in.key_count + 1 < shown->column_count &&
           shown->columns[in.key_count].role == COLUMN_KEY)
        in.key_count++;
    measure_table(&in);
    size_t fewest = count_panels(&in, to->width);
    in.on_points = true;
    measure_table(&in);
    if (count_panels(&in, to->width) > fewest) {
        in.on_points = false;
        measure_table(&in);
    }
    for (size_t first = in.key_count, end; first < shown->column_count; first = end) {
        end = panel_end(&in, first, to->width);
        if (first > in.key_count)
            end_line(to);
        put_groups(to, &in, first, end);
        put_line(to, &in, first, end, TITLES);
        for (size_t line = 0; line < shown->line_count; line++)
            put_line(to, &in, first, end, line);
    }
    free(in.extents);
}

static void put_table(cursor *to, const table *shown)
{
    end_line(to);
    put(to, shown->title, SIZE_MAX, "1;36");
    if (shown->subtitle) {
        char *text = text_format("(%s)", shown->subtitle);
        to->at += GAP;
        put_wrapped(to, text, GAP, FAINT);
        free(text);
    } else {
        end_line(to);
    }
    put_panels(to, shown);
    put_entries(to, &shown->footnotes, (size_t)2 * GAP);
    put_entries(to, &shown->notes, (size_t)2 * GAP);
}

static void render(const page *shown, const results *record, const report_options *options,
                   FILE *out)
{
    cursor to = {out, options->colour, options->width ? options->width : PLAIN_WIDTH, 0, 0};
    if (shown->title)
        put_wrapped(&to, shown->title, 0, BOLD);
    put_entries(&to, &shown->intro, 0);
    for (size_t i = 0; i < shown->table_count && !ferror(out); i++)
        put_table(&to, &shown->tables[i]);
    end_line(&to);
    put_entries(&to, &shown->closing, 0);
    const page *findings = shown->findings;
    if (findings && (findings->table_count || findings->closing.count))
        render(findings, record, options, out);
}

const report_format format_table = {"table", "txt", .render = render};
