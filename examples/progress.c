#include "progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 24,
    PLAIN_LINES = 10
};
static const double redraw_seconds = 0.1;
static const double loss_smoothing = 0.05;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* The first step compiles the kernels, so it counts only while it is the only one. */
static double samples_per_second(const Progress *progress, double now)
{
    if (progress->steps_done == 1)
        return progress->samples_per_step / (now - progress->start_time);
    double samples = (double)(progress->steps_done - 1) * progress->samples_per_step;
    return samples / (now - progress->first_step_time);
}

static void print_figures(const Progress *progress, double now)
{
    printf("step %d/%d  loss %.3f  %.0f %s/s", progress->steps_done, progress->total_steps,
           progress->smoothed_loss, samples_per_second(progress, now), progress->samples_name);
}

static void draw_bar(const Progress *progress, double now)
{
    int filled = (int)((double)progress->steps_done / progress->total_steps * BAR_WIDTH);
    printf("\r[");
    for (int i = 0; i < BAR_WIDTH; i++)
        putchar(i < filled ? '#' : '.');
    printf("] ");
    print_figures(progress, now);
    printf("\033[K%s", progress->steps_done == progress->total_steps ? "\n" : "");
}

Progress progress_start(int total_steps, int samples_per_step, const char *samples_name,
                        bool every_loss)
{
    Progress progress = {.total_steps = total_steps,
                         .samples_per_step = samples_per_step,
                         .samples_name = samples_name,
                         .every_loss = every_loss,
                         .on_terminal = isatty(STDOUT_FILENO),
                         .start_time = seconds_now()};
    if (progress.on_terminal && !every_loss)
        printf("preparing kernels...");
    fflush(stdout);
    return progress;
}

void progress_step(Progress *progress, float loss)
{
    double now = seconds_now();
    int step = ++progress->steps_done;
    bool is_last = step == progress->total_steps;
    if (step == 1)
        progress->first_step_time = now;
    /* A plain mean at first, so that the first loss does not linger. */
    double weight = 1.0 / step > loss_smoothing ? 1.0 / step : loss_smoothing;
    progress->smoothed_loss += weight * (loss - progress->smoothed_loss);

    if (progress->every_loss) {
        printf("step %d loss %.6f\n", step, loss);
    } else if (progress->on_terminal) {
        if (is_last || now - progress->last_draw_time >= redraw_seconds) {
            draw_bar(progress, now);
            progress->last_draw_time = now;
        }
    } else if (is_last || step % ((progress->total_steps - 1) / PLAIN_LINES + 1) == 0) {
        print_figures(progress, now);
        putchar('\n');
    }

    if (is_last)
        printf("trained in %.1f s (%.1f s for the first step), %.0f %s/s\n",
               now - progress->start_time, progress->first_step_time - progress->start_time,
               samples_per_second(progress, now), progress->samples_name);
    fflush(stdout);
}
