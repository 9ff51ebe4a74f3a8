/* Recordings: calls that are checked, planned and given their memory once, and then replayed for
 * next to no time on the host.
 *
 *     polyop_recording_begin(device, &recording);
 *     train_step(images, labels, &loss);
 *     polyop_recording_end(recording);
 *     for (...) {
 *         polyop_tensor_write(images, next, bytes);
 *         polyop_recording_replay(recording);
 *     }
 *
 * A replay does what the calls would have done. It reads the tensors that they read, as they are
 * then, and writes those that they wrote or gave, if the caller still had them at the end. */
#ifndef POLYOP_RECORDING_H
#define POLYOP_RECORDING_H

#include <polyop/types.h>

typedef struct PolyopRecording PolyopRecording;

/* Until the end, the calling thread's calls on the device are recorded, and do no work. Their
 * results have no contents before the first replay. A call that needs the host in the middle, such
 * as a read, is NOT_SUPPORTED and says why; like any bad argument, it leaves the recording as it
 * was. */
POLYOP_API PolyopStatus polyop_recording_begin(PolyopDevice *device, PolyopRecording **recording);
/* Compiles the kernels, on all cores, and lays the memory out. If it fails, only release is left.
 *
 * State that goes from one replay to the next is updated in place, with polyop_into or
 * an optimizer's step, or else replaced by the result of op_sgd or its kin. Releasing any other
 * tensor that was there before the recording and is read in it is INVALID_ARGUMENT: every replay
 * would start from its old contents. So is a second replay from a replaced tensor that was kept,
 * unless it has been written since the first. */
POLYOP_API PolyopStatus polyop_recording_end(PolyopRecording *recording);
/* One that has not ended is given up: at once by its own thread, and else when that thread ends.
 * NULL is ignored. */
POLYOP_API void polyop_recording_release(PolyopRecording *recording);

/* One call, which waits unless it is in a batch or a stream. Optimizers count their steps on from
 * one replay to the next, and a seed of 0 draws anew each time. */
POLYOP_API PolyopStatus polyop_recording_replay(PolyopRecording *recording);

/* Ends it as a function instead, whose inputs and outputs are other tensors at each call, so that
 * nothing is copied to or from it. The inputs are from before the recording, each all of a storage
 * of its own, and it has not written them (INVALID_ARGUMENT). No result of it ever has contents. */
POLYOP_API PolyopStatus polyop_recording_end_function(PolyopRecording *recording,
                                                      PolyopTensor *const *inputs, int inputs_len,
                                                      PolyopTensor *const *outputs,
                                                      int outputs_len);

/* Replays it on any views of the recorded types (TYPE_MISMATCH) and dimensions
 * (DIMENSIONS_MISMATCH), and fills the array `outputs` with new tensors. */
POLYOP_API PolyopStatus polyop_recording_call(PolyopRecording *recording,
                                              PolyopTensor *const *inputs, int inputs_len,
                                              PolyopTensor **outputs, int outputs_len);

/* These three hold for the replays that follow. */
/* Added to the optimizers' recorded steps in the next replay, from which they count on. 0 or more.
 */
POLYOP_API PolyopStatus polyop_recording_set_step_offset(PolyopRecording *recording,
                                                         int64_t offset);
/* Added to every seed other than 0. */
POLYOP_API PolyopStatus polyop_recording_set_seed_offset(PolyopRecording *recording,
                                                         int64_t offset);
/* What the optimizers' recorded learning rates are multiplied by; finite, and 0 or more. */
POLYOP_API PolyopStatus polyop_recording_set_rate_scale(PolyopRecording *recording, double scale);

#endif
