cmake_minimum_required(VERSION 3.20)

# The version is written once, in the header that users see.
file(STRINGS include/polyop/types.h version_lines REGEX "^#define POLYOP_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(polyop VERSION ${version} LANGUAGES C
        DESCRIPTION "Neural-network operators on any GPU, through Vulkan or OpenCL")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(POLYOP_BUILD_TESTS "Build the test suites (needs Check)" ${is_top_level})
option(POLYOP_BUILD_EXAMPLES "Build the examples (needs zlib)" ${is_top_level})
option(POLYOP_WERROR "Treat warnings as errors" OFF)

if(is_top_level AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_XOPEN_SOURCE=700)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla $<$<BOOL:${POLYOP_WERROR}>:-Werror>)
find_package(Threads REQUIRED)

add_subdirectory(tools/shadergen)
add_subdirectory(host)
add_subdirectory(tools/cli)
if(POLYOP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tools/conform)
  add_subdirectory(tests)
endif()
if(POLYOP_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
