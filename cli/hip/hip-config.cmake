# `find_package(hip)` for the compilers in this folder's `bin`.
get_filename_component(hip_ROOT_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(HIP_PLATFORM amd)
set(HIP_COMPILER clang)
set(HIP_RUNTIME rocclr)
set(hip_HIPCC_EXECUTABLE "${hip_ROOT_DIR}/bin/hipcc")
set(HIP_HIPCC_EXECUTABLE "${hip_HIPCC_EXECUTABLE}")
set(hip_INCLUDE_DIRS "${hip_ROOT_DIR}/include")
set(hip_LIBRARIES hip::host hip::device)

if(NOT TARGET hip::host)
  add_library(hip::amdhip64 INTERFACE IMPORTED)
  set_target_properties(hip::amdhip64 PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__
    INTERFACE_LINK_LIBRARIES "${hip_ROOT_DIR}/lib/libamdhip64.so")
  foreach(name host device)
    add_library(hip::${name} INTERFACE IMPORTED)
    set_target_properties(hip::${name} PROPERTIES INTERFACE_LINK_LIBRARIES hip::amdhip64)
  endforeach()
endif()
