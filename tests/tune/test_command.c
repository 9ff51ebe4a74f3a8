/* `polyop tune` on a real device, with a clock that the test winds and faults that it plants. The
 * linker sends the command's calls to the __wrap_ functions. */
#include "commands.h"
#include "private/tuner.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum {
    SOUND,
    ONE_ELEMENT_OFF,
    OFF_WHEN_RAGGED,
    STALE, /* the previous call's result, as if nothing had been written */
    FAILS
} Fault;

typedef struct {
    double seconds[2]; /* by turns, every second call */
    Fault fault;
} Behaviour;

/* Only the default and two other tiles are offered. */
enum {
    USUAL,
    FIRST,
    SECOND,
    ROLES,
    SIDE = 128
};

static Behaviour behaviours[ROLES];
static char names[ROLES][TUNING_NAME_BYTES];
static int role, calls[ROLES];
static double now;
static TuningListener tuners_listener;
static void *tuners_context;
static Path path;

const char *program_name = "polyop";

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
const TunerInterface *__real_polyop_tuner_interface(int version);
const TunerInterface *__wrap_polyop_tuner_interface(int version);
Status __real_polyop_matmul(Tensor a, Tensor b, bool transpose_a, bool transpose_b, Tensor *c);
Status __wrap_polyop_matmul(Tensor a, Tensor b, bool transpose_a, bool transpose_b, Tensor *c);
double __wrap_system_seconds(void);

static const TunerInterface *library(void)
{
    return __real_polyop_tuner_interface(PRIVATE_INTERFACE_VERSION);
}

static void hear(void *unused, const TuningQuestion *given, int answer)
{
    (void)unused;
    TuningQuestion question = *given;
    for (int i = 0, next = FIRST; i < question.count; i++) {
        bool offered = i == question.usual || (next < ROLES && !(question.unfit >> i & 1));
        question.unfit |= (uint64_t)!offered << i;
        int own = i == question.usual ? USUAL : offered ? next++ : -1;
        if (offered)
            snprintf(names[own], sizeof names[own], "%s", question.names[i]);
        role = i == answer ? own : role;
    }
    if (tuners_listener)
        tuners_listener(tuners_context, &question, answer);
}

static void listen_always(PolyopDevice *device, TuningListener listener, void *context)
{
    tuners_listener = listener;
    tuners_context = context;
    library()->listen(device, hear, NULL);
}

static Status force_noting_role(const char *function, PolyopDevice *device, const char *choices)
{
    role = ROLES - 1;
    while (role > USUAL && strcmp(strrchr(choices, '=') + 1, names[role]) != 0)
        role--;
    return library()->force(function, device, choices);
}

const TunerInterface *__wrap_polyop_tuner_interface(int version)
{
    static TunerInterface functions;
    functions = *__real_polyop_tuner_interface(version);
    functions.listen = listen_always;
    functions.force = force_noting_role;
    return &functions;
}

double __wrap_system_seconds(void)
{
    return now;
}

Status __wrap_polyop_matmul(Tensor a, Tensor b, bool transpose_a, bool transpose_b, Tensor *c)
{
    static float values[SIDE * SIDE];
    static Tensor timed; /* the operand of calls whose results nobody reads, which are skipped */
    timed = tuners_listener ? a : timed;
    if (tuners_listener || a != timed)
        assert_ok(__real_polyop_matmul(a, b, transpose_a, transpose_b, c));
    const Behaviour *behaviour = &behaviours[role];
    now += behaviour->seconds[calls[role]++ / 2 % 2];
    if (behaviour->fault == FAILS)
        return __real_polyop_matmul(NULL, NULL, false, false, NULL);
    if (!*c)
        return STATUS_SUCCESS;
    size_t bytes = (size_t)shape_count(polyop_tensor_shape(*c)) * sizeof *values;
    if (behaviour->fault != STALE)
        assert_ok(polyop_tensor_read(*c, values, bytes));
    if (behaviour->fault == ONE_ELEMENT_OFF ||
        (behaviour->fault == OFF_WHEN_RAGGED && bytes < sizeof values))
        values[77 * SIDE + 101] += 0.001f;
    return polyop_tensor_write(*c, values, bytes);
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static int tune_with(char *option)
{
    char *words[] = {"--workload=gemm/128x128x128", "--dtype=f32", "--tuning", path.text, option};
    return command_tune(LENGTH(words) - !option, words);
}

static void prepare(const Behaviour *given)
{
    memcpy(behaviours, given, sizeof behaviours);
    memset(calls, 0, sizeof calls);
    path = path_in(scratch_folder(), "winners");
}

/* The role of the tile that a new device takes; -1 if nothing is stored. */
static int stored_role(void)
{
    PolyopDeviceOptions options = test_options();
    options.tuning = path.text;
    PolyopDevice *device = open_device(options);
    listen_always(device, NULL, NULL);
    int count = library()->tuning(device)->count;
    Tensor x = tensor_on(device, TYPE_FLOAT32, "128x128", 1), y = NULL;
    assert_ok(__real_polyop_matmul(x, x, false, false, &y));
    assert_values(y, "128x128", 128);
    polyop_tensor_release(x);
    polyop_tensor_release(y);
    polyop_device_close(device);
    ck_assert_int_le(count, 1);
    return count ? role : -1;
}

#define STEADY(time, fault)                                                                        \
    {                                                                                              \
        {time, time}, fault                                                                        \
    }

static const struct {
    Behaviour behaviours[ROLES];
    int winner, exit_code;
} races[] = {
    {{STEADY(0.1, SOUND), STEADY(0.08, SOUND), STEADY(0.05, SOUND)}, SECOND, 0},
    {{STEADY(0.1, SOUND), STEADY(0.08, SOUND), STEADY(0.05, ONE_ELEMENT_OFF)}, FIRST, 0},
    {{STEADY(0.1, SOUND), STEADY(0.01, STALE), STEADY(0.01, STALE)}, USUAL, 0},
    {{STEADY(0.1, SOUND), STEADY(0.01, FAILS), STEADY(0.05, SOUND)}, SECOND, 0},
    {{STEADY(0.1, SOUND), STEADY(0.08, SOUND), STEADY(0.05, OFF_WHEN_RAGGED)}, FIRST, 0},
    /* Faster by too little, and faster on average but not reliably. */
    {{STEADY(0.1, SOUND), STEADY(0.097, SOUND), STEADY(0.2, SOUND)}, USUAL, 0},
    {{STEADY(0.1, SOUND), {{0.03, 0.11}, SOUND}, STEADY(0.2, SOUND)}, USUAL, 0},
    {{STEADY(0.1, ONE_ELEMENT_OFF), STEADY(0.3, SOUND), STEADY(0.2, SOUND)}, SECOND, 1},
    {{STEADY(0.1, ONE_ELEMENT_OFF), STEADY(0.1, FAILS), STEADY(0.1, ONE_ELEMENT_OFF)}, -1, 1},
};

START_TEST(only_a_right_and_clearly_faster_tile_wins)
{
    prepare(races[_i].behaviours);
    ck_assert_int_eq(tune_with(NULL), races[_i].exit_code);
    ck_assert_int_eq(stored_role(), races[_i].winner);
}
END_TEST

START_TEST(it_stops_in_time_and_stores_no_half_trial)
{
    prepare(races[0].behaviours);
    double start = now;
    ck_assert_int_eq(tune_with("--seconds=1.5"), 0);
    ck_assert(now - start > 1 && now - start < 1.7);
    ck_assert_int_eq(stored_role(), -1);
}
END_TEST

START_TEST(another_run_replaces_a_winner_and_reset_removes_it)
{
    prepare(races[0].behaviours);
    ck_assert_int_eq(tune_with(NULL), 0);
    behaviours[FIRST] = (Behaviour)STEADY(0.02, SOUND);
    ck_assert_int_eq(tune_with(NULL), 0);
    ck_assert_int_eq(tune_with("--show"), 0);
    ck_assert_int_eq(stored_role(), FIRST);
    ck_assert_int_eq(tune_with("--reset"), 0);
    ck_assert_int_ne(access(path.text, F_OK), 0);
}
END_TEST

START_TEST(a_tile_that_is_wrong_once_loses_what_it_won_elsewhere)
{
    prepare(races[1].behaviours);
    ck_assert_int_eq(stored_role(), -1); /* which learns the names */
    PolyopDeviceOptions options = test_options();
    options.tuning = path.text;
    PolyopDevice *device = open_device(options);
    TuningWinner winner = {{DECIDE_GEMM_TILE, TYPE_FLOAT32, {1, 999, 999, 999}}, "", 50};
    memcpy(winner.candidate, names[SECOND], sizeof winner.candidate);
    assert_ok(library()->store_tuning("test", device, &winner, 1));
    polyop_device_close(device);
    ck_assert_int_eq(tune_with(NULL), 0);
    ck_assert_int_eq(stored_role(), FIRST); /* and it is the only winner */
}
END_TEST

START_TEST(another_file_is_left_alone)
{
    prepare(races[0].behaviours);
    FILE *file = fopen(path.text, "w+");
    ck_assert(file && fputs("my notes", file) >= 0 && fclose(file) == 0);
    ck_assert_int_eq(tune_with(NULL), 1);
    ck_assert_int_eq(tune_with("--reset"), 1);
    char text[16] = "";
    file = fopen(path.text, "r");
    ck_assert(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    ck_assert_str_eq(text, "my notes");
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
    prepare(races[0].behaviours);
    ck_assert_int_eq(tune_with("--dtype=i64"), EXIT_USAGE);
    ck_assert_int_eq(tune_with("--workload=nothing"), EXIT_USAGE);
    ck_assert_int_eq(tune_with("--seconds=-1"), EXIT_USAGE);
    ck_assert_int_eq(tune_with("--tuning=off"), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_a_right_and_clearly_faster_tile_wins, 0, LENGTH(races));
    tcase_add_test(tests, it_stops_in_time_and_stores_no_half_trial);
    tcase_add_test(tests, another_run_replaces_a_winner_and_reset_removes_it);
    tcase_add_test(tests, a_tile_that_is_wrong_once_loses_what_it_won_elsewhere);
    tcase_add_test(tests, another_file_is_left_alone);
    tcase_add_test(tests, bad_arguments_are_refused);
}
