# The fuzzer links these too.
add_library(polyop_npy OBJECT EXCLUDE_FROM_ALL host_tensor.c npy.c npy_header.c)
target_include_directories(polyop_npy PUBLIC .. ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(polyop_npy PUBLIC polyop_conform)

add_library(polyop_run OBJECT EXCLUDE_FROM_ALL classes.c complain.c exif.c imagenet.c inputs.c jpeg.c
            label_lines.c labels.c photo.c profile.c result_files.c results.c run.c stb_image.c
            ${PROJECT_SOURCE_DIR}/host/base/words.c)
target_link_libraries(polyop_run PRIVATE polyop_npy)
target_link_libraries(polyop_cli PRIVATE polyop_run polyop_npy)

polyop_use_headers(polyop_run libstb-dev stb/stb_image.h)

# With its own copy of the ONNX library, the command needs no file but libpolyop on a device.
if(can_hide_symbols)
  polyop_merge_objects(merged polyop_onnx_objects)
  add_library(polyop_run_onnx STATIC EXCLUDE_FROM_ALL ${merged})
  set_target_properties(polyop_run_onnx PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(polyop_run_onnx PRIVATE polyop polyop_onnx_messages Threads::Threads
                                                ${CMAKE_DL_LIBS} m)
  target_link_libraries(polyop_cli PRIVATE polyop_run_onnx)
else()
  target_link_libraries(polyop_cli PRIVATE polyop_onnx)
endif()
