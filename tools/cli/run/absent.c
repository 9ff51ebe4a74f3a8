/* `polyop run` in a build that has no ONNX library. */
#include "../commands.h"

#include <stdio.h>
#include <stdlib.h>

int command_run(int argc, char **argv)
{
    (void)argc, (void)argv;
    fputs("polyop run: this polyop was built without ONNX, which needs POLYOP_ONNX on and "
          "protobuf-c (Debian packages: libprotobuf-c-dev, protobuf-c-compiler)\n",
          stderr);
    return EXIT_FAILURE;
}
