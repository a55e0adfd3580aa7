# The native part of the Python package. It carries its own C++ and CUDA runtimes and exports only
# binding.h, so it cannot clash with the copies that PyTorch or conda have loaded.
add_library(cugat_binding_objects OBJECT binding/binding.cpp)

function(cugat_binding target backend folder)
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE cugat_binding_objects ${backend})
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--as-needed LINKER:--no-undefined
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/binding/exports.map)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

set(package ${CMAKE_CURRENT_BINARY_DIR}/cugat)
cugat_binding(cugat_binding cugat_cuda_kernels_only ${package})
if(SKBUILD)
  install(TARGETS cugat_binding LIBRARY DESTINATION cugat)
  return()
endif()

# In the main build, this folder becomes a relocatable entry for PYTHONPATH.
file(GLOB sources CONFIGURE_DEPENDS cugat/*.py cugat/py.typed)
add_custom_target(cugat-python ALL
  COMMAND ${CMAKE_COMMAND} -E make_directory ${package}
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${sources} ${package})
add_dependencies(cugat-python cugat_binding)

if(TARGET cugat_cuda_emulated) # The tests load this in place of the real one.
  cugat_binding(cugat_binding_emulated cugat_cuda_emulated ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(cugat-python cugat_binding_emulated)
endif()
