include(${PROJECT_SOURCE_DIR}/cmake/Kernels.cmake)

# Only headers are needed: the loaders are opened at run time, and volk and xxHash compile in.
foreach(need IN ITEMS vulkan/vulkan.h=libvulkan-dev volk.c=libvulkan-volk-dev
                      CL/cl.h=opencl-c-headers xxhash.h=libxxhash-dev)
  string(REPLACE "=" ";" need ${need})
  list(GET need 0 header)
  list(GET need 1 package)
  string(MAKE_C_IDENTIFIER POLYOP_DIR_${header} folder)
  find_path(${folder} ${header})
  if(NOT ${folder})
    message(FATAL_ERROR "${header} was not found; on Debian and Ubuntu it is in ${package}")
  endif()
  list(APPEND dependency_folders ${${folder}})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS base/*.c backend/*.c core/*.c ops/*.c)
file(GLOB templates CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/shaders/*.kernel)

# The objects are a target of their own so that white-box tests can reach what the library hides.
add_library(polyop_objects OBJECT ${sources})
polyop_add_kernels(polyop_objects ${templates})
target_include_directories(polyop_objects PUBLIC ${PROJECT_SOURCE_DIR}/include
                                                 ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(polyop_objects SYSTEM PRIVATE ${dependency_folders})
target_compile_definitions(polyop_objects PRIVATE POLYOP_BUILDING)
target_link_libraries(polyop_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
set_target_properties(polyop_objects PROPERTIES C_VISIBILITY_PRESET hidden
                                                POSITION_INDEPENDENT_CODE ON)

add_library(polyop SHARED)
add_library(polyop::polyop ALIAS polyop)
target_link_libraries(polyop PRIVATE polyop_objects)
target_include_directories(polyop PUBLIC ${PROJECT_SOURCE_DIR}/include)
set_target_properties(polyop PROPERTIES VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR})
if(CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
  # Threads that exit after a dlclose still run our cleanup.
  target_link_options(polyop PRIVATE LINKER:-z,nodelete)
endif()

# Its device addresses need the room of 64-bit pointers.
if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_subdirectory(acl)
endif()
