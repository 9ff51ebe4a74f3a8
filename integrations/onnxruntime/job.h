/* What the provider does for one call from ONNX Runtime. A failure jumps out of the job, which then
 * releases what it owns, so the work in it has no clean-up of its own. */
#ifndef POLYOP_PROVIDER_JOB_H
#define POLYOP_PROVIDER_JOB_H

#include <onnxruntime_c_api.h>
#include <polyop/types.h>

/* That of ONNX Runtime 1.24. Nothing newer is used, whichever headers the provider is built with.
 */
enum {
    OLDEST_API_VERSION = 24
};

/* ONNX Runtime's functions, from the time when it loads the provider. */
extern const OrtApi *ort;
extern const OrtEpApi *ort_ep;
/* Such as 12404 for 1.24.4. */
extern long ort_version;

typedef struct Job Job;

/* NULL if the work succeeded. */
OrtStatus *job_run(void (*work)(Job *job, void *argument), void *argument);

_Noreturn void fail(Job *job, OrtErrorCode code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check(Job *job, OrtStatus *status);
void check_polyop(Job *job, PolyopStatus status);

/* Fails for NULL, which malloc and its kin give. */
void *allocated(Job *job, void *memory);

/* These last until the job ends. */
void *job_own(Job *job, void *thing, void (*release)(void *thing));
PolyopTensor *job_own_tensor(Job *job, PolyopTensor *tensor);
OrtValue *job_own_value(Job *job, OrtValue *value);
void *job_zeros(Job *job, size_t count, size_t size);
char *job_text(Job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define NEW(job, Type, count) ((Type *)job_zeros(job, count, sizeof(Type)))

#endif
