# The LSTM example, with the suites' driver caches. The CNN's tests are in examples/CMakeLists.txt.
if(POLYOP_BUILD_EXAMPLES)
  foreach(check lstm_steps lstm_accuracy)
    add_test(NAME demo_${check}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_demo.sh $<TARGET_FILE:train_lstm_ctc> ${check})
    set_tests_properties(demo_${check} PROPERTIES ENVIRONMENT "${common_environment}" TIMEOUT 900)
  endforeach()
endif()
