include(${PROJECT_SOURCE_DIR}/cmake/Dependencies.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Kernels.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/StaticLibrary.cmake)

if(WIN32)
  set(system_libraries bcrypt -static-libgcc)
else()
  set(system_libraries Threads::Threads ${CMAKE_DL_LIBS} m)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS base/*.c backend/shared/*.c core/*.c engines/*.c
     ops/*.c private/*.c)
file(GLOB templates CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/shaders/*/*.kernel)

# The objects are a target of their own so that white-box tests can reach what the library hides.
add_library(polyop_objects OBJECT EXCLUDE_FROM_ALL ${sources})
polyop_add_kernels(polyop_objects ${templates})
target_include_directories(polyop_objects PUBLIC ${PROJECT_SOURCE_DIR}/include
                                                 ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(polyop_objects PRIVATE POLYOP_BUILDING)
target_link_libraries(polyop_objects PUBLIC ${system_libraries})
set_target_properties(polyop_objects PROPERTIES C_VISIBILITY_PRESET hidden
                                                POSITION_INDEPENDENT_CODE ON)

polyop_use_headers(polyop_objects libxxhash-dev xxhash.h)
polyop_use_headers(polyop_objects libstb-dev stb/stb_image.h)
if(POLYOP_VULKAN)
  set(way_out "-DPOLYOP_VULKAN=OFF builds without it")
  polyop_use_headers(polyop_objects "libvulkan-dev. ${way_out}" vulkan/vulkan.h vulkan/*.h vk_video/*.h)
  polyop_use_headers(polyop_objects "libvulkan-volk-dev. ${way_out}" volk.c volk.h)
  file(GLOB sources CONFIGURE_DEPENDS backend/vulkan/*.c)
  target_sources(polyop_objects PRIVATE ${sources})
else()
  target_compile_definitions(polyop_objects PRIVATE POLYOP_NO_VULKAN)
endif()
if(POLYOP_OPENCL)
  set(way_out "-DPOLYOP_OPENCL=OFF builds without it")
  polyop_use_headers(polyop_objects "opencl-c-headers. ${way_out}" CL/cl.h CL/*.h)
  file(GLOB sources CONFIGURE_DEPENDS backend/opencl/*.c)
  target_sources(polyop_objects PRIVATE ${sources})
else()
  target_compile_definitions(polyop_objects PRIVATE POLYOP_NO_OPENCL)
endif()

add_library(polyop SHARED)
add_library(polyop::polyop ALIAS polyop)
target_link_libraries(polyop PRIVATE polyop_objects)
target_include_directories(polyop PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(polyop PROPERTIES VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR})
if(CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  # Threads that exit after a dlclose still run our cleanup.
  target_link_options(polyop PRIVATE LINKER:-z,nodelete)
endif()

if(POLYOP_BUILD_STATIC)
  polyop_add_static_library(polyop_static polyop_objects)
  add_library(polyop::polyop_static ALIAS polyop_static)
  target_include_directories(polyop_static PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(polyop_static PRIVATE ${system_libraries})
endif()

if(POLYOP_ONNX)
  add_subdirectory(onnx)
endif()

# Its device addresses need the room of 64-bit pointers.
if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_subdirectory(acl)
endif()
