find_package(ZLIB REQUIRED)

add_library(example_support STATIC options.c progress.c training.c)
target_link_libraries(example_support PUBLIC polyop m)

add_executable(train_fashion_mnist train_fashion_mnist.c fashion_mnist.c)
target_link_libraries(train_fashion_mnist PRIVATE example_support ZLIB::ZLIB)

add_executable(train_lstm_ctc train_lstm_ctc.c)
target_link_libraries(train_lstm_ctc PRIVATE example_support)

if(POLYOP_BUILD_TESTS)
  foreach(check steps accuracy bad_input)
    add_test(NAME demo_${check}
             COMMAND ${PROJECT_SOURCE_DIR}/tests/demo/check_demo.sh
                     $<TARGET_FILE:train_fashion_mnist> ${check})
  endforeach()
  set(cache ${PROJECT_BINARY_DIR}/tests/cache)
  set_tests_properties(demo_steps demo_accuracy PROPERTIES LABELS long TIMEOUT 900 ENVIRONMENT
    "POLYOP_CACHE_DIR=;POCL_CACHE_DIR=${cache}/pocl;MESA_SHADER_CACHE_DIR=${cache}/mesa")
endif()

if(TARGET polyop_acl)
  add_executable(ascend_conv_tbc ascend_conv_tbc.c)
  target_link_libraries(ascend_conv_tbc PRIVATE polyop_acl)
endif()

if(TARGET polyop_onnx)
  add_executable(generate generate.c)
  target_link_libraries(generate PRIVATE polyop_onnx)
  if(POLYOP_BUILD_TESTS)
    add_test(NAME demo_generate
             COMMAND python3 -B ${PROJECT_SOURCE_DIR}/tests/demo/check_generate.py $<TARGET_FILE:generate>)
    set_tests_properties(demo_generate PROPERTIES ENVIRONMENT
      "POLYOP_CACHE_DIR=;POCL_CACHE_DIR=${cache}/pocl;MESA_SHADER_CACHE_DIR=${cache}/mesa")
  endif()
endif()

add_subdirectory(camera)

# Linking it takes ONNX Runtime's library, which the build does not have.
if(TARGET polyop_onnxruntime)
  add_library(onnxruntime_session OBJECT onnxruntime_session.c)
  target_include_directories(onnxruntime_session SYSTEM PRIVATE ${POLYOP_ONNXRUNTIME_INCLUDE})
endif()
