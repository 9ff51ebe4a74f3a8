/* PyTorch's guard for a device in Python calls Python for the device's type, from functions that
 * must not throw: a Ctrl-C that lands there aborts the process, as does a hook's error that
 * autograd is unwinding from. This gives the guard methods that answer the same without Python. */
#include <stdint.h>
#include <string.h>

/* As c10::Device and c10::Stream. */
typedef struct {
    int8_t type, index;
} Device;

typedef struct {
    Device device;
    int64_t id;
} Stream;

/* Places among c10::impl::DeviceGuardImplInterface's virtual methods, which guard.py checks. */
enum {
    TYPE = 0,
    EXCHANGE_DEVICE = 1,
    GET_DEVICE = 2,
    GET_STREAM = 5,
    GET_NEW_STREAM = 8,
    EXCHANGE_STREAM = 9,
    MAX_METHODS = 64,
    WORDS_BEFORE_METHODS = 2 /* which say what class it is */
};

typedef void (*Method)(void);

static Device device;

/* None reads its arguments. On Windows, a method returns any class through a pointer. */
#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#define DEFINE_METHOD(Type, name, ...)                                                             \
    static Type *name(const void *guard, Type *result)                                             \
    {                                                                                              \
        (void)guard;                                                                               \
        *result = __VA_ARGS__;                                                                     \
        return result;                                                                             \
    }
#else
#define EXPORTED
#define DEFINE_METHOD(Type, name, ...)                                                             \
    static Type name(void)                                                                         \
    {                                                                                              \
        return __VA_ARGS__;                                                                        \
    }
#endif

DEFINE_METHOD(Device, first_device, device)
DEFINE_METHOD(Stream, default_stream, (Stream){device, 0})

static int8_t device_type(void)
{
    return device.type;
}

EXPORTED void polyop_replace_guard_methods(const Method **guard, int type);

/* A C++ object begins with the address of its methods. There is one guard in a process. */
void polyop_replace_guard_methods(const Method **guard, int type)
{
    static Method table[WORDS_BEFORE_METHODS + MAX_METHODS];
    Method *methods = table + WORDS_BEFORE_METHODS;
    device.type = (int8_t)type;
    memcpy(table, *guard - WORDS_BEFORE_METHODS, sizeof table);
    methods[TYPE] = (Method)device_type;
    methods[EXCHANGE_DEVICE] = methods[GET_DEVICE] = (Method)first_device;
    methods[GET_STREAM] = methods[GET_NEW_STREAM] = methods[EXCHANGE_STREAM] =
        (Method)default_stream;
    *guard = methods;
}
