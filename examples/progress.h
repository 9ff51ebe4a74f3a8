/* Reports training as it goes: a bar on a terminal, and a line now and then anywhere else. */
#ifndef EXAMPLES_PROGRESS_H
#define EXAMPLES_PROGRESS_H

#include <stdbool.h>

typedef struct {
    int total_steps;
    int samples_per_step;
    const char *samples_name; /* such as "images" */
    bool every_loss;          /* print each step's exact loss instead */
    bool on_terminal;
    int steps_done;
    double smoothed_loss;
    double start_time;
    double first_step_time;
    double last_draw_time;
} Progress;

Progress progress_start(int total_steps, int samples_per_step, const char *samples_name,
                        bool every_loss);

/* Call after each step. The last one also prints a summary. */
void progress_step(Progress *progress, float loss);

#endif
