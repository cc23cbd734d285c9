/* A first run spends a third of its time in the drivers' compilers. They keep their work on disk,
 * so all the devices compile together, before anything is timed. */
#include "runner/session.h"

#include "base/memory.h"
#include "runner/share.h"

#include <stdlib.h>

#define CASES_A_REQUEST 256

static bool keeps_kernels(const target *on)
{
    return target_is_gpu(on) && json_text_is(on->properties, "caches_kernels", "1");
}

/* A fault costs the device its part in this. It is left to the case that meets it again. */
static void drop(target **member)
{
    target_distrust(*member);
    *member = NULL;
}

/* A new request for so many of the plan's cases, from number `first` on; NULL past its end. */
static json_t *request_for(const run *session, target *on, size_t first)
{
    const plan *todo = session->options->plan;
    json_t *cases = json_array();
    size_t number = 0;
    for (const plan_section *in = todo->sections; in < todo->sections + todo->section_count; in++) {
        for (size_t i = 0; in->suite->list_candidates && i < in->case_count; i++, number++) {
            const plan_case *item = &in->cases[i];
            if (number < first || number >= first + CASES_A_REQUEST || run_find(session, on, item))
                continue;
            const share part = {on, item, .hint = session_earlier_tile(session, on, item)};
            json_array_append_new(cases, share_request(&part));
        }
    }
    if (number > first)
        return json_pack("{ssso}", "do", "compile", "cases", cases);
    json_decref(cases);
    return NULL;
}

/* False once there was nothing to ask. */
static bool compile_some(run *session, target **team, size_t count, size_t first)
{
    fault ignored;
    for (target **member = team; member < team + count; member++) {
        json_t *request = *member ? request_for(session, *member, first) : NULL;
        if (*member && !request)
            return false;
        if (*member && !child_tell((*member)->worker, request, &ignored))
            drop(member);
    }
    bool answered = false;
    for (target **member = team; member < team + count; member++) {
        if (*member && (run_stopped(session) ||
                        !child_await((*member)->worker, (*member)->patience, NULL, &ignored)))
            drop(member);
        answered |= *member != NULL;
    }
    return answered;
}

void session_compile_ahead(run *session)
{
    target **team = NULL, *on;
    size_t count = 0;
    for (size_t i = 0; (on = run_target_at(session, i)); i++)
        if (on->open && keeps_kernels(on))
            *ARRAY_PUSH(team, count) = on;
    for (size_t first = 0; count > 1 && compile_some(session, team, count, first);)
        first += CASES_A_REQUEST;
    free((void *)team);
}
