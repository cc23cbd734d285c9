#include "report/page.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/row_index.h"

void entries_add(entries *list, char *term, char *text, tone kind)
{
    *ARRAY_PUSH(list->items, list->count) = (entry){term, text, kind};
}

table *page_add_table(page *into, char *title, size_t line_count)
{
    table *added = ARRAY_PUSH(into->tables, into->table_count);
    *added = (table){.title = title, .line_count = line_count, .footnote_places = json_object()};
    return added;
}

column *table_add_column(table *into, char *group, char *title, column_role role)
{
    column *added = ARRAY_PUSH(into->columns, into->column_count);
    *added = (column){group, title, role, memory_zeroed(into->line_count, sizeof(cell))};
    return added;
}

cell *table_add_cells(table *into, const char *title, column_role role)
{
    return table_add_column(into, NULL, text_copy(title), role)->cells;
}

static void clear_column(column *old, size_t line_count)
{
    for (size_t line = 0; line < line_count; line++) {
        free(old->cells[line].text);
        free(old->cells[line].spread);
        free(old->cells[line].marks);
    }
    free(old->cells);
    free(old->group);
    free(old->title);
}

void table_drop_if_empty(table *from)
{
    column *newest = &from->columns[from->column_count - 1];
    for (size_t line = 0; line < from->line_count; line++) {
        if (newest->cells[line].text)
            return;
    }
    clear_column(newest, from->line_count);
    from->column_count--;
}

/* a to z, then aa. */
static char *mark_of(size_t index)
{
    char letters[16] = {0};
    size_t at = sizeof letters - 1;
    for (size_t rest = index + 1; rest > 0; rest = (rest - 1) / 26)
        letters[--at] = (char)('a' + (rest - 1) % 26);
    return text_copy(letters + at);
}

void cell_add_mark(cell *marked, const char *mark)
{
    text_append(&marked->marks, "%s%s", marked->marks ? "," : "", mark);
}

void table_footnote(table *in, cell *marked, char *text, tone kind)
{
    size_t place = place_of(in->footnote_places, text);
    if (place == in->footnotes.count)
        entries_add(&in->footnotes, mark_of(place), text_copy(text), kind);
    cell_add_mark(marked, in->footnotes.items[place].term);
    free(text);
}

size_t table_group_span(const table *in, size_t first)
{
    const char *group = in->columns[first].group;
    size_t end = first + 1;
    while (group && end < in->column_count && text_equal(in->columns[end].group, group))
        end++;
    return end - first;
}

static void clear_entries(entries *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].term);
        free(list->items[i].text);
    }
    free(list->items);
}

static void clear_table(table *old)
{
    for (size_t i = 0; i < old->column_count; i++)
        clear_column(&old->columns[i], old->line_count);
    free(old->columns);
    free(old->title);
    free(old->subtitle);
    clear_entries(&old->notes);
    clear_entries(&old->footnotes);
    json_decref(old->footnote_places);
}

void page_clear(page *old)
{
    for (size_t i = 0; i < old->table_count; i++)
        clear_table(&old->tables[i]);
    free(old->tables);
    free(old->title);
    clear_entries(&old->intro);
    clear_entries(&old->closing);
    if (old->findings)
        page_clear(old->findings);
    free(old->findings);
    *old = (page){0};
}
