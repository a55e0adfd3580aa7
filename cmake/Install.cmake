# `cmake --install` and `cpack`: the command line, the headers, and find_package(cugat).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# One shared library, so that its users need no development package and no CUDA compiler. The
# objects put the whole public API in it; the archives bring what those need.
set(parts cugat_api cugat_train cugat_tasks cugat_config cugat_model cugat_data cugat_io
          cugat_graph cugat_cuda cugat_cpu cugat_base)
add_library(cugat-library SHARED)
add_library(cugat::cugat ALIAS cugat-library)
if(CUGAT_NVCC)
  target_sources(cugat-library PRIVATE $<TARGET_OBJECTS:cugat_cuda_objects>)
endif()
foreach(part IN LISTS parts)
  target_sources(cugat-library PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()
target_link_libraries(cugat-library PRIVATE ${parts})
# Hides the static CUDA runtime, which would otherwise stand in for the program's own.
target_link_options(cugat-library PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(cugat-library INTERFACE cxx_std_20)
target_include_directories(cugat-library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(cugat-library PROPERTIES
  OUTPUT_NAME cugat EXPORT_NAME cugat LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# cuBLAS and cuSPARSE are seldom on the loader's path.
set_target_properties(cugat-library cugat-cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cugat)
install(TARGETS cugat-cli)
install(TARGETS cugat-library EXPORT cugat INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/cugat TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC)
install(EXPORT cugat FILE cugatConfig.cmake NAMESPACE cugat:: DESTINATION ${package_folder})
write_basic_package_version_file(cugatConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cugatConfigVersion.cmake DESTINATION ${package_folder})

set(CPACK_GENERATOR TGZ ZIP)
set(CPACK_PACKAGE_FILE_NAME cugat-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "/\\.venv/" "/build[^/]*/" "/dist/" "_cache/" "/__pycache__/")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
