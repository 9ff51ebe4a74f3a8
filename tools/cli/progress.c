#include "progress.h"

#include "system.h"

#include <string.h>

enum {
    BAR_COLUMNS = 20,
    MAX_COLUMNS = 120
};

static const double redraw_seconds = 0.1;

Progress progress_begin(int total)
{
    int columns = system_terminal_columns(stderr);
    return (Progress){.total = total,
                      .columns = columns < MAX_COLUMNS ? columns : MAX_COLUMNS,
                      .started = system_seconds()};
}

void progress_show(Progress *progress, int done, const char *label)
{
    double now = system_seconds();
    if (!progress->columns || (progress->shown && now - progress->drawn < redraw_seconds))
        return;
    char bar[BAR_COLUMNS + 1] = "", line[MAX_COLUMNS];
    memset(bar, '#', (size_t)done * BAR_COLUMNS / (size_t)progress->total);
    int elapsed = (int)(now - progress->started);
    /* The last column stays empty, as some terminals wrap on reaching it. */
    snprintf(line, (size_t)progress->columns, "[%-*s] %d/%d %d:%02d %s", BAR_COLUMNS, bar, done,
             progress->total, elapsed / 60, elapsed % 60, label);
    fflush(stdout);
    fprintf(stderr, "\r%-*s", progress->shown, line);
    progress->shown = (int)strlen(line);
    progress->drawn = now;
}

void progress_clear(Progress *progress)
{
    if (progress->shown)
        fprintf(stderr, "\r%*s\r", progress->shown, "");
    progress->shown = 0;
}
