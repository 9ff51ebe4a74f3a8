# Every build describes these sources to the linter. Only the one that ./run fuzz configures, with
# Clang and -fsanitize=fuzzer-no-link, compiles them.
add_library(polyop_fuzz_sources OBJECT EXCLUDE_FROM_ALL tape.c fuzz_operators.c fuzz_cache.c
                                                        record_corpus.c)
target_include_directories(polyop_fuzz_sources PRIVATE ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(polyop_fuzz_sources PRIVATE polyop_mock polyop_conform)
if(TARGET polyop_npy)
  target_sources(polyop_fuzz_sources PRIVATE fuzz_npy.c)
  target_link_libraries(polyop_fuzz_sources PRIVATE polyop_npy)
endif()
if(TARGET polyop_onnx)
  target_sources(polyop_fuzz_sources PRIVATE fuzz_onnx.c mutate_onnx.c write_mutants.c)
  target_link_libraries(polyop_fuzz_sources PRIVATE polyop_onnx_messages)
endif()
if(NOT CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  return()
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
file(GLOB inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/polyop/*.h
                                   ${PROJECT_SOURCE_DIR}/python/generator/*.py)
set(wrap_options ${CMAKE_CURRENT_BINARY_DIR}/wrap_options)
add_custom_command(
  OUTPUT wrappers.c ${wrap_options}
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/python ${Python3_EXECUTABLE} -B
          ${CMAKE_CURRENT_SOURCE_DIR}/write_wrappers.py ${PROJECT_SOURCE_DIR}/include/polyop
          wrappers.c ${wrap_options}
  DEPENDS write_wrappers.py ${inputs}
  VERBATIM)

add_library(polyop_tape OBJECT tape.c wrappers.c)
target_include_directories(polyop_tape PUBLIC . ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(polyop_tape PUBLIC polyop_mock)
target_link_options(polyop_tape INTERFACE @${wrap_options})
# Only the library's coverage should guide the search.
target_compile_options(polyop_tape PRIVATE -fno-sanitize=fuzzer-no-link)

add_executable(record_corpus record_corpus.c ${PROJECT_SOURCE_DIR}/host/base/os_posix.c)
target_link_libraries(record_corpus PRIVATE polyop_tape polyop_mock polyop_conform)

add_executable(fuzz_operators fuzz_operators.c)
target_link_libraries(fuzz_operators PRIVATE polyop_tape -fsanitize=fuzzer)

add_executable(fuzz_cache fuzz_cache.c)
target_link_libraries(fuzz_cache PRIVATE polyop_objects -fsanitize=fuzzer)

if(TARGET polyop_npy)
  set(cli ${PROJECT_SOURCE_DIR}/tools/cli)
  add_executable(fuzz_npy fuzz_npy.c ${cli}/bytes.c ${cli}/explanation.c)
  target_link_libraries(fuzz_npy PRIVATE polyop_npy -fsanitize=fuzzer)
endif()
if(TARGET polyop_onnx)
  add_executable(fuzz_onnx fuzz_onnx.c mutate_onnx.c)
  target_include_directories(fuzz_onnx PRIVATE ${PROJECT_SOURCE_DIR}/host)
  target_link_libraries(fuzz_onnx PRIVATE polyop_onnx_objects polyop_mock -fsanitize=fuzzer)

  add_executable(write_mutants write_mutants.c mutate_onnx.c
                               ${PROJECT_SOURCE_DIR}/host/base/os_posix.c)
  target_include_directories(write_mutants PRIVATE ${PROJECT_SOURCE_DIR}/host)
  target_link_libraries(write_mutants PRIVATE polyop_onnx_messages)
endif()
