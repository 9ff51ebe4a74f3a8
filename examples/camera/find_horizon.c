/* Finds the horizon in camera frames that never pass through the host. The application owns the
 * device, the queue and the frame buffer; each frame's work is queued before the frame arrives. */
#include "camera.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    HEIGHT = 120,
    WIDTH = 160,
    FRAMES = 4
};

static void check(Status status)
{
    if (status != STATUS_SUCCESS) {
        fprintf(stderr, "%s\n", polyop_last_error());
        exit(EXIT_FAILURE);
    }
}

/* The row below which the picture darkens most. */
static Tensor find_horizon(Tensor frame, Tensor filter)
{
    Tensor image, edges, rows, row;
    check(polyop_cast(frame, TYPE_FLOAT32, &image));
    check(polyop_conv_forward(image, filter, NULL, NULL, &edges));
    check(polyop_sum(edges, (int[]){0, 1, 3}, 3, false, &rows));
    check(polyop_argmax(rows, 0, false, &row));
    return row;
}

static void process_frame(PolyopDevice *device, Tensor frame, Tensor filter, size_t sky_rows)
{
    camera.await_frame();
    camera.paint(0, sky_rows * WIDTH, 0xe0e0e0e0);
    camera.paint(sky_rows * WIDTH, (HEIGHT - sky_rows) * WIDTH, 0x20202020);

    PolyopEvent *event;
    check(polyop_batch_begin(device));
    Tensor row = find_horizon(frame, filter);
    check(polyop_batch_submit(device, &event));

    bool done;
    check(polyop_event_wait(event, 0, &done));
    printf("%s; ", done ? "done too soon" : "waiting for the sensor");
    camera.deliver();
    while (!done) /* a real application would draw or read its input between the tries */
        check(polyop_event_wait(event, 0.005, &done));
    polyop_event_release(event);

    int64_t last_sky_row;
    check(camera.show(row, &last_sky_row));
    printf("the sky has %d rows\n", (int)last_sky_row + 1);
}

int main(void)
{
    PolyopDevice *device;
    Tensor frame, filter;
    check(camera.open(NULL, &device));
    check(camera.wrap(device, 0, TYPE_UINT8, (Shape){.ndim = 4, .dims = {1, 1, HEIGHT, WIDTH}},
                      &frame));
    check(polyop_tensor_create(device, TYPE_FLOAT32, (Shape){.ndim = 4, .dims = {1, 1, 2, 1}},
                               (float[]){1, -1}, &filter));
    for (size_t i = 0; i < FRAMES; i++) {
        check(polyop_scope_begin());
        process_frame(device, frame, filter, 30 + 20 * i);
        check(polyop_scope_end());
    }
    polyop_tensor_release(frame);
    polyop_tensor_release(filter);
    polyop_device_close(device);
    camera.close();
    return EXIT_SUCCESS;
}
