find_package(benchmark 1.7 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

set(commit ${CMAKE_CURRENT_BINARY_DIR}/commit.cpp)
add_custom_target(cugat_bench_commit BYPRODUCTS ${commit}
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/commit.cmake)

# Everything but main and what needs the CUDA toolkit.
add_library(cugat_bench OBJECT cache_model.cpp numbering.cpp
  best_table.cpp contender.cpp copy_case.cpp inputs.cpp layer_cases.cpp load_case.cpp measure.cpp
  options.cpp power_law.cpp reference.cpp report.cpp rig.cpp run.cpp sampled_case.cpp
  step_cases.cpp training_cases.cpp tune.cpp workload.cpp ${commit})
add_dependencies(cugat_bench cugat_bench_commit)
target_link_libraries(cugat_bench
  PUBLIC cugat_autotune cugat_train benchmark::benchmark fmt::fmt
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Nothing in these is timed, and optimising their libraries takes long.
set_source_files_properties(options.cpp report.cpp run.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(${commit} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # It changes often.

set(gpu_sources gpu.cpp cusparse_products.cpp cusparse_pipeline.cu)
if(CUGAT_NVCC)
  add_library(cugat_bench_gpu STATIC ${gpu_sources})
else()
  add_library(cugat_bench_gpu STATIC no_gpu.cpp)
endif()
target_link_libraries(cugat_bench_gpu PUBLIC cugat_cuda)

add_executable(cugat-bench main.cpp)
target_link_libraries(cugat-bench PRIVATE cugat_bench cugat_bench_gpu)

if(CUGAT_TESTS)
  if(CUDAToolkit_FOUND) # It runs the GPU cases on the emulated device, and only verifies them.
    cugat_emulate(cugat_bench_gpu_emulated ${gpu_sources})
    target_link_libraries(cugat_bench_gpu_emulated PUBLIC cugat_cuda_emulated)
    add_executable(cugat-bench-emulated main.cpp)
    target_compile_definitions(cugat-bench-emulated PRIVATE CUGAT_EMULATED)
    target_link_libraries(cugat-bench-emulated PRIVATE cugat_bench cugat_bench_gpu_emulated)
  endif()
  add_subdirectory(../../tests/bench ${PROJECT_BINARY_DIR}/tests/bench)
endif()
