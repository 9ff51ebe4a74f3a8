/* volk is shipped as source. Its function pointers stay private to this library. */
#include <volk.c> // NOLINT(bugprone-suspicious-include)
