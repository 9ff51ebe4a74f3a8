/* A fuzzer's input, as a sequence of operator calls.
 *
 * Each operator has a generated wrapper that passes every argument through one of the functions
 * below. While recording, they note the argument and return it; while playing, they ignore it and
 * return what the tape says. So the conformance cases record a corpus of valid calls, which random
 * bytes would never find, and there is one description of the format.
 *
 * Any bytes make calls that keep C's side of the contract: arrays are as long as they are said to
 * be, and pointers are NULL or valid. */
#ifndef TESTS_FUZZ_TAPE_H
#define TESTS_FUZZ_TAPE_H

#include <polyop/polyop.h>

/* A tape begins with these bytes, which are 0 in a recording. */
enum {
    TAPE_DEVICE,          /* which of the mock's */
    TAPE_FAILING_COMMAND, /* from 1 */
    TAPE_FAILING_MALLOC,  /* likewise */
    /* Three pairs. The first byte picks a small integer, and the second an extreme that replaces it
     * everywhere: operands must grow together if they are to pass the checks. */
    TAPE_SUBSTITUTIONS,
    TAPE_HEADER_BYTES = TAPE_SUBSTITUTIONS + 6
};

void tape_record(void);
/* The bytes last until the next recording. */
const uint8_t *tape_stop_recording(size_t *size);

/* Aborts if a call breaks a promise that every operator makes. */
void tape_play(const uint8_t *data, size_t size, PolyopDevice *device);

/* The generated code gives these. A player calls its wrapper with zeros. */
extern void (*const tape_players[])(void);
extern const int tape_player_count;
void tape_destroy_handles(void);

/* And it uses these. */
void tape_begin_call(int index);
Status tape_end_call(const char *function, Status status);

bool tape_flag(bool value);
int tape_choice(int value);
int tape_length(int value); /* of an array: never a large one */
int64_t tape_integer(int64_t value);
double tape_real(double value);
size_t tape_struct_size(size_t value, size_t whole);
const char *tape_text(const char *value);
Shape tape_shape(Shape value);
PolyopDevice *tape_device(PolyopDevice *value);
Tensor tape_tensor(Tensor value);

const int *tape_ints(const int *values, int count);
const int64_t *tape_int64s(const int64_t *values, int count);
const float *tape_floats(const float *values, int count);
const double *tape_doubles(const double *values, int count);
Tensor *tape_tensors(const Tensor *values, int count);

double *tape_real_output(double *value);
Tensor *tape_output(Tensor *value);
Tensor **tape_outputs(Tensor **values, int count);

#endif
