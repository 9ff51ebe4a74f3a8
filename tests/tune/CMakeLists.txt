add_executable(test_tune_file test_file.c)
target_include_directories(test_tune_file PRIVATE ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(test_tune_file PRIVATE polyop_mock polyop_test_support)
polyop_use_headers(test_tune_file libxxhash-dev xxhash.h)
add_suite(tune_file.mock test_tune_file POLYOP_DEVICE=opencl)

# The command's own sources, with a clock and faults that the test controls.
set(cli ${PROJECT_SOURCE_DIR}/tools/cli)
add_executable(test_tune_command test_command.c ${cli}/tune.c ${cli}/tune_trial.c
               ${cli}/tune_workloads.c ${cli}/arguments.c ${cli}/progress.c ${cli}/system_posix.c
               ${cli}/text.c)
target_include_directories(test_tune_command PRIVATE ${cli} ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(test_tune_command PRIVATE polyop_test_support)
target_link_options(test_tune_command PRIVATE
                    LINKER:--wrap=system_seconds,--wrap=polyop_matmul,--wrap=polyop_tuner_interface)
add_suite(tune_command.opencl.gpu test_tune_command ${opencl.gpu})
