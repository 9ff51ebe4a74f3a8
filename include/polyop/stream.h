/* Streams: work that goes on while the host does.
 *
 * A stream is a batch (device.h) that lasts: it is entered and left any number of times, by one
 * thread at a time, and nothing waits until it is finished. Each has failures of its own.
 *
 * A device's streams share its queue, and their work starts in the order of the calls. A large
 * upload does not wait for that work: its data travels beside it, and only a copy within the device
 * is queued. So the next input can be written while the last is computed with. */
#ifndef POLYOP_STREAM_H
#define POLYOP_STREAM_H

#include <polyop/device.h>

typedef struct PolyopStream PolyopStream;

POLYOP_API PolyopStatus polyop_stream_create(PolyopDevice *device, PolyopStream **stream);
/* The work goes on. NULL is ignored. */
POLYOP_API void polyop_stream_release(PolyopStream *stream);

/* Between these two, the calling thread's calls on the stream's device only enqueue their work, as
 * in a batch; and a batch there does not wait at its end. Leaving starts the work. Streams nest. */
POLYOP_API PolyopStatus polyop_stream_enter(PolyopStream *stream);
POLYOP_API PolyopStatus polyop_stream_leave(PolyopStream *stream);

/* Starts the work so far, and gives an event for its end. The event's status is that of all the
 * stream's work since its last finish. */
POLYOP_API PolyopStatus polyop_stream_mark(PolyopStream *stream, PolyopEvent **event);
/* Has the stream's later work come after the event. The host waits only for another device's, and
 * then returns its status. */
POLYOP_API PolyopStatus polyop_stream_follow(PolyopStream *stream, PolyopEvent *event);

/* Waits for the work so far, and returns the first error that the device has found in it since the
 * last finish. */
POLYOP_API PolyopStatus polyop_stream_finish(PolyopStream *stream);

#endif
