/* Each time is held against the median of its model, on a logarithmic scale. */
#include "compare/outliers.h"

#include "base/memory.h"
#include "base/text.h"
#include "compare/distributions.h"
#include "report/figures.h"
#include "report/view.h"
#include "report/row_index.h"

#include <math.h>
#include <string.h>

/* How far out a device must lie, in deviations among its peers. One case is noisier than a suite's
 * mean and there are many more of them, so it must also be several thresholds out. */
#define SUITE_DEVIATIONS 4
#define CASE_DEVIATIONS 6
#define CASE_THRESHOLDS 3

/* One device on one suite. */
typedef struct suite_score {
    double sum, cases;                /* of its excesses over the median */
    const result_row *worst, *broken; /* the latter is not ok, and the gravest such */
    double worst_excess;
    bool slow;
} suite_score;

typedef struct peer_group {
    size_t *members;
    size_t count;
} peer_group;

typedef struct peer_scores {
    const collection *all;
    const report_options *options;
    double threshold;
    peer_group *groups;
    size_t group_count;
    size_t *group_of;
    json_t *suites;      /* {name: index} */
    suite_score *scores; /* by device, then suite */
    double *scratch;     /* one for each device */
} peer_scores;

static void form_groups(peer_scores *of)
{
    json_t *places = json_object();
    for (size_t i = 0; i < of->all->device_count; i++) {
        if (of->all->devices[i].row_count == 0)
            continue;
        char *model = device_model(&of->all->devices[i]);
        size_t place = of->group_of[i] = place_of(places, model);
        peer_group *group =
            place < of->group_count ? &of->groups[place] : ARRAY_PUSH(of->groups, of->group_count);
        *ARRAY_PUSH(group->members, group->count) = i;
        free(model);
    }
    json_decref(places);
    for (size_t i = 0; i < of->all->record->row_count; i++)
        place_of(of->suites, of->all->record->rows[i].suite);
}

static suite_score *score_at(const peer_scores *of, size_t who, size_t suite)
{
    return &of->scores[who * json_object_size(of->suites) + suite];
}

/* A row that measured what most did, if most agree. */
static const result_row *commonest(const compared_case *peers)
{
    const result_row *leader = NULL;
    size_t lead = 0;
    for (size_t i = 0; i < peers->count; i++) {
        if (lead == 0)
            leader = peers->rows[i].row;
        lead = rows_differ_in(leader, peers->rows[i].row) ? lead - 1 : lead + 1;
    }
    return leader;
}

typedef struct norm {
    double centre, deviation;
} norm;

/* Of two, nothing says which is usual, so the faster is. */
static norm norm_of(double *values, size_t count)
{
    if (count < 3)
        return (norm){fmin(values[0], values[count - 1]), 0};
    double centre = median_of(values, count);
    return (norm){centre, robust_deviation(values, count, centre)};
}

static void score_case(peer_scores *of, const compared_case *peers)
{
    const result_row *usual = commonest(peers);
    /* One device that lacks a clock must not change it for all. */
    report_metric clock = row_clock(usual, of->options);
    size_t count = 0;
    for (const case_row *each = peers->rows; each < peers->rows + peers->count; each++) {
        double time = time_figure(row_time(each->row, clock), of->options->stat);
        if (!isnan(time) && !rows_differ_in(usual, each->row))
            of->scratch[count++] = log(time);
    }
    norm typical = count ? norm_of(of->scratch, count) : (norm){0};
    double limit =
        fmax(log1p(CASE_THRESHOLDS * of->threshold), CASE_DEVIATIONS * typical.deviation);
    for (const case_row *each = peers->rows; each < peers->rows + peers->count; each++) {
        suite_score *own = score_at(of, each->device, json_get_count(of->suites, usual->suite));
        const time_summary *time = row_time(each->row, clock);
        double excess = log(time_figure(time, of->options->stat)) - typical.centre;
        bool left_out = each->row->status == OUTCOME_SKIPPED && !row_is_out_of_reach(each->row) &&
                        2 * count > peers->count;
        if (each->row->status >= OUTCOME_WRONG || (left_out && !own->broken))
            own->broken = each->row;
        if (!time || isnan(excess) || count < 2 || rows_differ_in(usual, each->row))
            continue;
        own->sum += excess;
        own->cases++;
        own->slow |=
            count > 2 && time->ci_low > 0 && excess + log(time->ci_low / time->median) > limit;
        if (!own->worst || excess > own->worst_excess) {
            own->worst = each->row;
            own->worst_excess = excess;
        }
    }
}

/* Devices that ran two versions of a kernel are no peers in it. */
static int by_group(const void *a, const void *b, void *group_of)
{
    const case_row *first = a, *second = b;
    size_t x = ((const size_t *)group_of)[first->device];
    size_t y = ((const size_t *)group_of)[second->device];
    return x != y ? (x > y) - (x < y) : strcmp(first->row->case_name, second->row->case_name);
}

static void score_cases(peer_scores *of)
{
    case_row *sorted = memory_zeroed(of->all->device_count, sizeof *sorted);
    for (size_t i = 0; i < of->all->case_count; i++) {
        const compared_case *whole = &of->all->cases[i];
        for (size_t n = 0; n < whole->count; n++)
            sorted[n] = whole->rows[n];
        qsort_r(sorted, whole->count, sizeof *sorted, by_group, of->group_of);
        for (size_t first = 0, end = 1; first < whole->count; end++) {
            if (end == whole->count || by_group(&sorted[first], &sorted[end], of->group_of)) {
                score_case(of, &(compared_case){sorted + first, end - first});
                first = end;
            }
        }
    }
    free(sorted);
}

static void score_suite(peer_scores *of, const peer_group *group, size_t suite)
{
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        const suite_score *own = score_at(of, group->members[i], suite);
        if (own->cases > 0)
            of->scratch[count++] = own->sum / own->cases;
    }
    if (count < 2)
        return;
    norm typical = norm_of(of->scratch, count);
    double limit = fmax(log1p(of->threshold), SUITE_DEVIATIONS * typical.deviation);
    for (size_t i = 0; i < group->count; i++) {
        suite_score *own = score_at(of, group->members[i], suite);
        own->slow |= own->cases > 0 && own->sum / own->cases - typical.centre > limit;
    }
}

/* ---- What was found ---- */

static json_t *device_record(const peer_scores *of, size_t index)
{
    const compared_device *who = &of->all->devices[index];
    json_t *record = json_object();
    json_set_text(record, "file", of->all->files[who->file].label);
    json_set_text(record, "host", json_get_text(who->host, "name"));
    json_set_text(record, "device", who->own_id);
    json_set_text(record, "name", json_get_text(who->about, "name"));
    return record;
}

/* With the members of any other outlier. */
static json_t *stand_in_record(const peer_scores *of, size_t index)
{
    json_t *record = device_record(of, index);
    json_object_update_new(record, json_pack("{snsssnsnsnss}", "suite", "problem", "software",
                                             "ratio", "case", "case_ratio", "reason",
                                             "it runs on the CPU, where others have a GPU"));
    return record;
}

static json_t *outlier_record(const peer_scores *of, size_t index, const char *suite,
                              const suite_score *own)
{
    const result_row *shown = own->broken ? own->broken : own->worst;
    json_t *record = device_record(of, index);
    json_set_text(record, "suite", suite);
    json_set_text(record, "problem", own->broken ? outcome_name(own->broken->status) : "slow");
    json_set_real(record, "ratio", own->cases > 0 ? exp(own->sum / own->cases) : NAN);
    json_set_text(record, "case", shown->case_name);
    json_set_real(record, "case_ratio", own->broken ? NAN : exp(own->worst_excess));
    json_set_text(record, "reason", shown->reason);
    return record;
}

static json_t *group_record(peer_scores *of, const peer_group *group, json_t *outliers)
{
    for (size_t suite = 0; suite < json_object_size(of->suites); suite++)
        score_suite(of, group, suite);
    size_t named = 0;
    for (size_t i = 0; i < group->count; i++) {
        size_t before = json_array_size(outliers), suite = 0;
        if (device_stands_in_for(of->all, &of->all->devices[group->members[i]]))
            json_array_append_new(outliers, stand_in_record(of, group->members[i]));
        for (void *at = json_object_iter(of->suites); at;
             at = json_object_iter_next(of->suites, at)) {
            const suite_score *own = score_at(of, group->members[i], suite++);
            if (own->slow || own->broken)
                json_array_append_new(
                    outliers, outlier_record(of, group->members[i], json_object_iter_key(at), own));
        }
        named += json_array_size(outliers) > before;
    }
    const compared_device *first = &of->all->devices[group->members[0]];
    json_t *record = json_object();
    json_set_text(record, "backend", json_get_text(first->about, "backend"));
    json_set_text(record, "name", json_get_text(first->about, "name"));
    json_set_text(record, "kind", json_get_text(first->about, "kind"));
    json_set_count(record, "devices", group->count);
    json_set_count(record, "outliers", named);
    json_set_text(record, "alone_in", group->count == 1 ? of->all->files[first->file].label : NULL);
    return record;
}

typedef struct listed {
    const char *member, *title;
    column_role role;
} listed;

static table *add_listing(page *into, const char *title, const json_t *records,
                          const listed *columns, size_t count)
{
    table *added = page_add_table(into, text_copy(title), json_array_size(records));
    for (const listed *each = columns; each < columns + count; each++) {
        cell *cells = table_add_cells(added, each->title, each->role);
        for (size_t line = 0; line < added->line_count; line++) {
            const json_t *record = json_array_get(records, line);
            const json_t *value = json_object_get(record, each->member);
            const char *reason = json_get_text(record, "reason");
            cells[line].text =
                json_is_real(value) ? change_text(json_real_value(value)) : json_as_text(value);
            if (reason && text_equal(each->member, "problem"))
                table_footnote(added, &cells[line], text_copy(reason), TONE_BAD);
        }
        table_drop_if_empty(added);
    }
    return added;
}

static void add_tables(page *into, const json_t *groups, const json_t *outliers)
{
    static const listed group_columns[] = {
        {"backend", "backend", COLUMN_KEY},      {"name", "model", COLUMN_KEY},
        {"kind", "kind", COLUMN_TEXT},           {"devices", "devices", COLUMN_FIGURE},
        {"outliers", "outliers", COLUMN_FIGURE}, {"alone_in", "without peers, in", COLUMN_TEXT},
    };
    static const listed outlier_columns[] = {
        {"file", "file", COLUMN_KEY},
        {"host", "host", COLUMN_KEY},
        {"device", "device", COLUMN_KEY},
        {"suite", "suite", COLUMN_KEY},
        {"problem", "problem", COLUMN_TEXT},
        {"ratio", "suite's time", COLUMN_FIGURE},
        {"case_ratio", "worst case's", COLUMN_FIGURE},
        {"case", "worst case", COLUMN_TEXT},
    };
    add_listing(into, "models", groups, group_columns, COUNT_OF(group_columns));
    if (json_array_size(outliers) > 0)
        add_listing(into, "outliers", outliers, outlier_columns, COUNT_OF(outlier_columns))
            ->subtitle = text_copy("against the median of the same model");
}

static size_t count_bad_rows(const results *record)
{
    size_t count = 0;
    for (size_t i = 0; i < record->row_count; i++)
        count += row_is_bad(&record->rows[i]);
    return count;
}

static review write_up(peer_scores *of, bool strict)
{
    json_t *groups = json_array(), *outliers = json_array(), *incomplete = json_array();
    review made = {
        .page.title = text_copy("Outliers"),
        .verdicts.objects = outliers,
        .verdicts.names = "file host device name suite problem ratio case case_ratio reason",
    };
    size_t devices = 0, named = 0;
    for (size_t i = 0; i < of->group_count; i++) {
        json_t *group = group_record(of, &of->groups[i], outliers);
        devices += of->groups[i].count;
        named += json_get_count(group, "outliers");
        json_array_append_new(groups, group);
    }
    add_tables(&made.page, groups, outliers);
    for (size_t i = 0; i < of->all->file_count; i++) {
        const compared_file *file = &of->all->files[i];
        if (!file->complete) {
            json_array_append_new(incomplete, json_text(file->label));
            entries_add(&made.page.closing, text_copy("incomplete"), text_copy(file->label),
                        TONE_BAD);
        }
    }
    made.passed = count_bad_rows(of->all->record) == 0 &&
                  (!strict || (named == 0 && json_array_size(incomplete) == 0));
    entries_add(&made.page.closing, NULL,
                text_format("Outliers at %g%%: %zu of %zu devices, in %zu files.",
                            100 * of->threshold, named, devices, of->all->file_count),
                named ? TONE_BAD : TONE_GOOD);
    made.verdicts.document =
        json_pack("{sssisfsososo}", "format", "gpurun-outliers", "format_version", 1, "threshold",
                  of->threshold, "groups", groups, "outliers", outliers, "incomplete", incomplete);
    return made;
}

review outliers_review(const collection *all, double threshold, bool strict,
                       const report_options *options)
{
    peer_scores of = {
        .all = all,
        .options = options,
        .threshold = threshold,
        .group_of = memory_zeroed(all->device_count, sizeof(size_t)),
        .suites = json_object(),
        .scratch = memory_zeroed(all->device_count, sizeof(double)),
    };
    form_groups(&of);
    of.scores = memory_zeroed(all->device_count * json_object_size(of.suites), sizeof(suite_score));
    score_cases(&of);
    review made = write_up(&of, strict);
    for (size_t i = 0; i < of.group_count; i++)
        free(of.groups[i].members);
    free(of.groups);
    free(of.group_of);
    free(of.scores);
    free(of.scratch);
    json_decref(of.suites);
    return made;
}
