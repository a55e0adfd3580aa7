# The native parts of the Python package. Each carries its own C++ and CUDA runtimes and exports
# only its C interface, so it cannot clash with the copies that PyTorch or conda have loaded.
function(cugat_module target folder)
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--as-needed LINKER:--no-undefined
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

set(package ${CMAKE_CURRENT_BINARY_DIR}/cugat)

# The layers' kernels. This library needs nothing but a compiler.
add_library(cugat_binding_objects OBJECT
            binding/binding.cpp binding/sampler.cpp binding/whole_dynamic.cpp binding/whole_gat.cpp)
cugat_module(cugat_binding ${package} cugat_binding_objects cugat_cuda_kernels_only)
set(modules cugat_binding)

# The command line, for cugat.fit and the cugat command.
if(CUGAT_TRAINER)
  add_library(cugat_trainer_objects OBJECT trainer/python_featurizer.cpp trainer/trainer.cpp)
  target_compile_definitions(cugat_trainer_objects PRIVATE CUGAT_VERSION="${PROJECT_VERSION}")
  set(trainer cugat_trainer_objects cugat_cli cugat_train)
  cugat_module(cugat_trainer ${package} ${trainer} cugat_cuda)
  # The toolkit's cuBLAS and cuSPARSE are seldom on the loader's path.
  set_target_properties(cugat_trainer PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  list(APPEND modules cugat_trainer)
endif()
if(CUGAT_NVCC)
  set(cuda_major ${CUDAToolkit_VERSION_MAJOR})
endif()
configure_file(trainer/_build.py.in ${package}/_build.py @ONLY)

if(SKBUILD)
  install(TARGETS ${modules} LIBRARY DESTINATION cugat)
  install(FILES ${package}/_build.py DESTINATION cugat)
  install(PROGRAMS trainer/cugat DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

# In the main build, this folder becomes a relocatable entry for PYTHONPATH.
add_custom_target(cugat-python ALL
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/cugat ${package})
add_dependencies(cugat-python ${modules})

if(TARGET cugat_cuda_emulated) # The tests load these in place of the real ones.
  set(folder ${CMAKE_CURRENT_BINARY_DIR})
  cugat_module(cugat_binding_emulated ${folder} cugat_binding_objects cugat_cuda_emulated)
  cugat_module(cugat_trainer_emulated ${folder} ${trainer} cugat_cuda_emulated)
  add_dependencies(cugat-python cugat_binding_emulated cugat_trainer_emulated)
endif()
