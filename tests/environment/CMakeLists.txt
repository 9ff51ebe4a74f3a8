add_test(NAME host_environment COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_folders.sh)
