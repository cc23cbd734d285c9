#include "cli/progress.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/flags.h"

#include <math.h>

/* A terminal that redraws often takes a core from the case being measured. */
#define REDRAW_S 0.25
#define ERASE "\r\x1b[K"

progress_line progress_begin(void)
{
    return (progress_line){flags_is_lively(stderr), clock_seconds(), 0};
}

void progress_draw(progress_line *line, const run_progress *progress)
{
    double now = clock_seconds();
    if (!line->enabled || now - line->drawn < REDRAW_S || !progress->device)
        return;
    line->drawn = now;
    char left[48] = "";
    if (progress->done > 0) {
        double seconds =
            ceil((now - line->started) / progress->done * (progress->total - progress->done));
        snprintf(left, sizeof left, seconds < 120 ? ", about %.0f s left" : ", about %.0f min left",
                 seconds < 120 ? seconds : seconds / 60);
    }
    char *section = text_printable(progress->section, false);
    /* With wrapping off, a line longer than the window can still be erased. */
    fprintf(stderr, ERASE "\x1b[?7l%.0f of %.0f cases%s: %s on %s%s%s\x1b[?7h\r",
            floor(progress->done), progress->total, left, section, progress->device,
            *progress->detail ? ", " : "", progress->detail);
    free(section);
}

void progress_end(progress_line *line)
{
    if (line->drawn > 0)
        fputs(ERASE, stderr);
    line->enabled = false;
}
