/* An open OpenCL device, and what the files of this backend offer each other. A BackendBuffer is a
 * cl_mem. The driver keeps released objects alive for the commands that use them. */
#ifndef POLYOP_OPENCL_DEVICE_H
#define POLYOP_OPENCL_DEVICE_H

#include "backend/opencl/loader.h"
#include "backend/shared/landing.h"

enum {
    OPENCL_MAX_TIMED = 256
};

typedef struct {
    BackendInfo info;
    BackendOptions options;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    uint64_t allocation_count;
    struct BufferImage *images;

    Timeline timeline;
    cl_event slot_events[TIMELINE_SLOTS]; /* each submission's last command */
    cl_event last_event;                  /* of the last command enqueued, if it gave one */

    Staging staging;
    cl_mem staging_buffer;
    Landing landing;
    cl_command_queue side_queue; /* fills the pads; made on first use */

    bool used_clblast;
    cl_mem gemm_scratch;
    size_t gemm_scratch_bytes;

    cl_event timed_events[OPENCL_MAX_TIMED]
                         [2]; /* the first and last of work whose time is yet to be added */
    int timed;
    double kernel_seconds;
} OpenclDevice;

typedef struct {
    const char *name;
    cl_program program;
    cl_kernel entry;
    int binding_count, image_binding;
    size_t parameter_bytes;
    size_t group_size;
} OpenclKernel;

/* errors.c. Reports a call's failure, and loses the device if the code means that. */
Status opencl_fail(OpenclDevice *device, const char *call, cl_int code, Error *error);
bool opencl_is_out_of_memory(cl_int code);

/* queue.c */
void opencl_timeline_init(OpenclDevice *device);
Status opencl_queue_create(OpenclDevice *device, Error *error);
void opencl_queue_destroy(OpenclDevice *device);
/* Follows timeline_begin_command and an enqueuing call, taking over its event, which may be NULL.
 */
Status opencl_end_command(OpenclDevice *device, const char *call, cl_int code, cl_event event,
                          uint64_t bytes_touched, Error *error);
Status opencl_submit(BackendDevice *handle, Ticket *ticket, Error *error);
Status opencl_submit_and_report(BackendDevice *handle, BufferRange from, void *report,
                                Ticket *ticket, Error *error);
Status opencl_wait(BackendDevice *handle, Ticket ticket, Error *error);
Status opencl_poll(BackendDevice *handle, Ticket ticket, bool *done, Error *error);

/* buffers.c */
Status opencl_staging_create(OpenclDevice *device, Error *error);
void opencl_staging_destroy(OpenclDevice *device);
void opencl_trim(BackendDevice *handle);
Status opencl_buffer_create(BackendDevice *handle, size_t bytes, BackendBuffer **buffer,
                            Error *error);
Status opencl_buffer_wrap(BackendDevice *handle, const ForeignBuffer *foreign,
                          BackendBuffer **buffer, bool *read_only, Error *error);
BufferHandle opencl_buffer_handle(BackendBuffer *buffer);
void opencl_buffer_destroy(BackendDevice *handle, BackendBuffer *buffer);
uint64_t opencl_allocation_count(BackendDevice *handle);
Status opencl_write(BackendDevice *handle, BufferRange to, const void *data, Error *error);
Status opencl_enqueue_read(OpenclDevice *device, BufferRange from, void *data, Error *error);
Status opencl_read(BackendDevice *handle, BufferRange from, void *data, Error *error);
Status opencl_copy(BackendDevice *handle, BufferRange to, BufferRange from, Error *error);
Status opencl_zero(BackendDevice *handle, BufferRange range, Error *error);
/* These two, and opencl_enqueue_kernel, leave the timeline to the caller. event may be NULL. */
cl_int opencl_enqueue_copy(OpenclDevice *device, BufferRange to, BufferRange from, cl_event *event);
cl_int opencl_enqueue_zero(OpenclDevice *device, BufferRange range, cl_event *event);

/* images.c. A buffer's image is made when a kernel first wants it, and dropped before the buffer.
 */
cl_int opencl_image_of(OpenclDevice *device, cl_mem buffer, cl_mem *image);
void opencl_drop_image(OpenclDevice *device, cl_mem buffer);

/* kernels.c */
Status opencl_kernel_create(BackendDevice *handle, const KernelSpec *spec, const Blob *cached,
                            BackendKernel **created, bool *used_cache, Error *error);
Blob opencl_kernel_export(BackendDevice *handle, BackendKernel *kernel_handle);
void opencl_kernel_destroy(BackendDevice *handle, BackendKernel *kernel_handle);
Status opencl_dispatch(BackendDevice *handle, BackendKernel *kernel_handle,
                       const BufferRange *bindings, const void *parameters, GroupGrid grid,
                       Error *error);

cl_int opencl_set_arguments(OpenclDevice *device, const OpenclKernel *kernel,
                            const BufferRange *bindings, const void *parameters);
cl_int opencl_enqueue_kernel(OpenclDevice *device, const OpenclKernel *kernel, GroupGrid grid,
                             cl_event *event);

/* sequences.c */
Status opencl_sequence_create(BackendDevice *handle, const Command *commands, int count,
                              BackendSequence **created, Error *error);
Status opencl_sequence_run(BackendDevice *handle, BackendSequence *sequence_handle, Error *error);
void opencl_sequence_destroy(BackendDevice *handle, BackendSequence *sequence_handle);

/* timers.c. Without timers, nothing is timed. */
Status opencl_time(OpenclDevice *device, cl_event first, cl_event last, Error *error);
Status opencl_timed_library_gemm(BackendDevice *handle, const LibraryGemm *gemm, Error *error);
Status opencl_kernel_seconds(BackendDevice *handle, double *seconds, Error *error);
void opencl_timers_release(OpenclDevice *device);

/* clblast.c */
bool opencl_has_library_gemm(void);
Status opencl_choose_gemm(OpenclDevice *device, Error *error);
void opencl_release_gemm(OpenclDevice *device);
bool opencl_library_is_sound(BackendDevice *handle, const LibraryGemm *gemm);
Status opencl_library_gemm(BackendDevice *handle, const LibraryGemm *gemm, Error *error);

#endif
