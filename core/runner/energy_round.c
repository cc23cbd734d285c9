/* The last round. Seconds of steady load heat a device and bring it to its power limit, so energy
 * is read only once every time has been taken. */
#include "runner/session.h"

#include "base/text.h"

static bool lacks_energy(const run *session, const result_row *row)
{
    const plan_section *section = session_section(session, row->section);
    return section && section->case_count && section->cases->sampling.energy &&
           row->status == OUTCOME_OK && !row_is_probe(row) &&
           !json_object_get(row->metrics, "energy") && !row_note_text(row, "no_energy");
}

static bool take(run *session, json_t *indexes, result_row *row, fault *why)
{
    plan_case item;
    target *on = run_target_named(session, row->device);
    if (!on || !session_find_case(session, NULL, indexes, row, &item))
        return fault_skip(why, "unavailable", "its device is no longer to be had");
    if (item.suite->take_share)
        return fault_skip(why, "unsupported", "the work is not one process's, to repeat steadily");
    session->progress.device = on->id;
    session_enter(session, session_section(session, row->section));
    share part = {on,
                  &item,
                  .hint = json_get_text(row->chosen, "tile"),
                  .decided = row->chosen,
                  .host_only = item.suite->rates_on_host || !time_exists(&row->device_us),
                  .energy = true};
    bool taken = target_start(on, why) && share_take(session, &part, why);
    if (taken) {
        row->metrics = row->metrics ? row->metrics : json_object();
        row->notes = row->notes ? row->notes : json_array();
        json_object_update(row->metrics, part.remarks.metrics);
        json_object_update(row->chosen, part.remarks.chosen);
        json_array_extend(row->notes, part.remarks.notes);
    }
    share_clear(&part);
    return taken;
}

void session_add_energy(run *session)
{
    const results *record = run_results(session);
    json_t *indexes = json_object();
    for (size_t which = 0; which < json_array_size(record->devices); which++) {
        const char *id = json_get_text(json_array_get(record->devices, which), "id");
        bool alone = false;
        for (size_t i = 0; i < record->row_count && !run_stopped(session); i++) {
            if (!text_equal(record->rows[i].device, id) || !lacks_energy(session, &record->rows[i]))
                continue;
            if (!alone)
                run_stop_workers(session);
            alone = true;
            result_row row = row_copy(&record->rows[i]);
            fault why;
            bool taken = take(session, indexes, &row, &why);
            if (!taken && why.outcome == OUTCOME_WRONG)
                row_set_fault(&row, &why);
            else if (!taken)
                row_note(&row, "no_energy", "no energy: %s", why.text);
            run_amend(session, &row);
            row_clear(&row);
        }
    }
    json_decref(indexes);
}
