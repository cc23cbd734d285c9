/* A first run spends a third of its time in the drivers' compilers. They keep their work on disk,
 * so all the devices compile together, before anything is timed. */
#include "runner/session.h"

#include "base/memory.h"
#include "runner/share.h"

#include <stdlib.h>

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

static void compile_case(run *session, target **team, size_t count, const plan_case *item)
{
    bool *told = memory_zeroed(count, sizeof *told);
    fault ignored;
    for (size_t i = 0; i < count; i++) {
        if (!team[i] || run_find(session, team[i], item))
            continue;
        json_t *request = share_request(
            &(share){team[i], item, .hint = session_earlier_tile(session, team[i], item)});
        json_set_text(request, "do", "compile");
        told[i] = child_tell(team[i]->worker, request, &ignored);
        if (!told[i])
            drop(&team[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (told[i] && (run_stopped(session) ||
                        !child_await(team[i]->worker, item->sampling.timeout, NULL, &ignored)))
            drop(&team[i]);
    free(told);
}

void session_compile_ahead(run *session)
{
    target **team = NULL, *on;
    size_t count = 0;
    for (size_t i = 0; (on = run_target_at(session, i)); i++)
        if (on->open && keeps_kernels(on))
            *ARRAY_PUSH(team, count) = on;
    const plan *todo = session->options->plan;
    for (size_t i = 0; count > 1 && i < todo->section_count; i++) {
        const plan_section *section = &todo->sections[i];
        for (size_t n = 0; section->suite->list_candidates && n < section->case_count; n++)
            if (run_tick(session))
                compile_case(session, team, count, &section->cases[n]);
    }
    free((void *)team);
}
