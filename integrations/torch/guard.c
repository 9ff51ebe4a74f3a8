/* PyTorch's guard for a device in Python calls Python for the device's type, from functions that
 * must not throw: a Ctrl-C that lands there aborts the process, as does a hook's error that
 * autograd is unwinding from. It also knows only device 0. This gives it methods without Python,
 * and a current device for each thread. */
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
    SET_DEVICE = 3,
    UNCHECKED_SET_DEVICE = 4,
    GET_STREAM = 5,
    GET_NEW_STREAM = 8,
    EXCHANGE_STREAM = 9,
    MAX_METHODS = 64,
    WORDS_BEFORE_METHODS = 2 /* which say what class it is */
};

typedef void (*Method)(void);

static int8_t type;
static _Thread_local int8_t current;
static volatile int8_t count = 1; /* of the devices up to the last that is open */

/* On Windows, a method returns any class through a pointer. */
#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#define DEFINE_METHOD(Result, name, Argument, value)                                               \
    static Result *name(const void *guard, Result *result, Argument given)                         \
    {                                                                                              \
        (void)guard, (void)given;                                                                  \
        *result = value;                                                                           \
        return result;                                                                             \
    }
#else
#define EXPORTED
#define DEFINE_METHOD(Result, name, Argument, value)                                               \
    static Result name(const void *guard, Argument given)                                          \
    {                                                                                              \
        (void)guard, (void)given;                                                                  \
        return value;                                                                              \
    }
#endif

EXPORTED int polyop_current_device(void);
EXPORTED int polyop_exchange_device(int index);
EXPORTED void polyop_count_device(int index);
EXPORTED void polyop_replace_guard_methods(const Method **guard, int device_type, int count_place);

int polyop_current_device(void)
{
    return current;
}

/* A negative index changes nothing. */
int polyop_exchange_device(int index)
{
    int before = polyop_current_device();
    current = (int8_t)(index < 0 ? before : index);
    return before;
}

/* Autograd keeps a stream for each that is counted. To count all would load the drivers. */
void polyop_count_device(int index)
{
    if (index >= count)
        count = (int8_t)(index + 1);
}

static int8_t get_count(void)
{
    return count;
}

static Device device_at(int index)
{
    return (Device){type, (int8_t)(index < 0 ? current : index)};
}

static Stream only_stream(Device device)
{
    return (Stream){device_at(device.index), 0};
}

DEFINE_METHOD(Device, get_device, int, device_at(current)) /* which is given no argument */
DEFINE_METHOD(Device, exchange_device, Device, device_at(polyop_exchange_device(given.index)))
DEFINE_METHOD(Stream, get_stream, Device, only_stream(given))
DEFINE_METHOD(Stream, exchange_stream, Stream, only_stream(given.device))

static void set_device(const void *guard, Device device)
{
    (void)guard;
    polyop_exchange_device(device.index);
}

static int8_t get_type(void)
{
    return type;
}

/* A C++ object begins with the address of its methods. There is one guard in a process. */
void polyop_replace_guard_methods(const Method **guard, int device_type, int count_place)
{
    static Method table[WORDS_BEFORE_METHODS + MAX_METHODS];
    Method *methods = table + WORDS_BEFORE_METHODS;
    type = (int8_t)device_type;
    memcpy(table, *guard - WORDS_BEFORE_METHODS, sizeof table);
    methods[TYPE] = (Method)get_type;
    methods[EXCHANGE_DEVICE] = (Method)exchange_device;
    methods[GET_DEVICE] = (Method)get_device;
    methods[SET_DEVICE] = methods[UNCHECKED_SET_DEVICE] = (Method)set_device;
    methods[GET_STREAM] = methods[GET_NEW_STREAM] = (Method)get_stream;
    methods[EXCHANGE_STREAM] = (Method)exchange_stream;
    methods[count_place] = (Method)get_count;
    *guard = methods;
}
