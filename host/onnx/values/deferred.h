/* Float32 constants that stay off the device while a model with the option float16 loads. Which of
 * them can be narrowed is known only at the end, and by then all of them together might not fit.
 *
 * Their elements stay in the model's file, or in host memory if the load has worked them out. */
#ifndef POLYOP_ONNX_DEFERRED_H
#define POLYOP_ONNX_DEFERRED_H

#include "onnx/read/read_tensor.h"
#include "onnx/values/sizes.h"

/* Views share one. Both ignore NULL. */
Deferred *deferred_retain(Deferred *deferred);
void deferred_release(Deferred *deferred);

/* `data` is the message's, and is only looked at. The message must outlast the load. */
Value *value_deferred(Context *c, Shape shape, const struct Pb__Tensor *message,
                      DataFolders folders, const float *data);

/* Takes a float32 value off the device again, if the load defers. NULL is ignored. */
void deferred_withdraw(Context *c, Value *value);

/* A new tensor with the elements, as float32 or float16. */
Tensor deferred_upload(Context *c, Deferred *deferred, DataType stored);

/* Puts a value on the device for good, if it is still deferred. */
void deferred_place(Context *c, Value *value, DataType stored);

/* Of a value that is deferred or on the host; false for any other. */
bool value_sizes(const Value *value, Sizes *sizes);

#endif
