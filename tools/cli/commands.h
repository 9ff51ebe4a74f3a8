/* The subcommands of `polyop`. Each takes the arguments after its name and gives the exit code. */
#ifndef POLYOP_CLI_COMMANDS_H
#define POLYOP_CLI_COMMANDS_H

#include <polyop/device.h>

enum {
    EXIT_USAGE = 2
};

int command_bench(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_conform(int argc, char **argv);
int command_conform_worker(int argc, char **argv);
int command_devices(int argc, char **argv);
int command_run(int argc, char **argv);
int command_tune(int argc, char **argv);

/* "discrete GPU" */
const char *device_kind_name(PolyopDeviceKind kind);

#endif
