# Defines kKernelBuild, which ties a tuning file to the kernels that it was checked with. Included,
# this file adds its source to cugat_base, and runs itself as a script to write that.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(patterns base/*.h base/*.cpp cuda/*.h cuda/*.cpp cuda/*.cuh cuda/*.cu)
  list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/kernels/)
  file(GLOB_RECURSE digested CONFIGURE_DEPENDS ${patterns})
  set(kernel_build ${CMAKE_CURRENT_BINARY_DIR}/kernel_build.cpp)
  add_custom_command(OUTPUT ${kernel_build} DEPENDS ${digested} ${CMAKE_CURRENT_LIST_FILE}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${digested}" -DOUTPUT=${kernel_build}
            "-DFACTS=${CUDAToolkit_VERSION} ${CMAKE_CUDA_ARCHITECTURES}"
            -P ${CMAKE_CURRENT_LIST_FILE} VERBATIM)
  target_sources(cugat_base PRIVATE ${kernel_build})
  set_source_files_properties(${kernel_build} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  return()
endif()

foreach(file IN LISTS FILES)
  file(SHA256 ${file} digest)
  string(APPEND FACTS ${digest})
endforeach()
string(SHA256 digest "${FACTS}")
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE ${OUTPUT}
     "namespace cugat {\nextern const char* const kKernelBuild = \"${digest}\";\n}\n")
