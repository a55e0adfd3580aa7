# cugat_core: what every back end shares, and the CPU back end.
find_package(OpenMP REQUIRED COMPONENTS CXX)
add_library(
  cugat_core STATIC
  base/limits.cpp base/graph_check.cpp ../host/graph/convert.cpp
  base/checked_ops.cpp base/plan.cpp
  cpu/backend.cpp cpu/context.cpp cpu/dispatch.cpp cpu/engine.cpp cpu/graph_setup.cpp cpu/half.cpp
  cpu/plan.cpp)
target_link_libraries(cugat_core PRIVATE OpenMP::OpenMP_CXX)

# Compiles the CPU kernels for one instruction set, into the namespace of that name.
function(cugat_cpu_kernels isa)
  add_library(
    cugat_cpu_${isa} OBJECT
    cpu/attention_forward.cpp cpu/attention_backward.cpp cpu/edge_logits.cpp cpu/softmax.cpp
    cpu/aggregate.cpp cpu/project_sparse.cpp cpu/project_dense.cpp cpu/multiply.cpp cpu/scores.cpp
    cpu/activate.cpp cpu/loss.cpp cpu/adam.cpp cpu/kernels.cpp)
  target_compile_definitions(cugat_cpu_${isa} PRIVATE CUGAT_ISA=${isa} CUGAT_ISA_NAME="${isa}")
  target_compile_options(cugat_cpu_${isa} PRIVATE ${ARGN} -fopenmp-simd -fno-math-errno
                                                  -ffp-contract=fast)
  target_sources(cugat_core PRIVATE $<TARGET_OBJECTS:cugat_cpu_${isa}>)
endfunction()
# Its flattened dispatcher would take in every kernel whose body it could see.
set_source_files_properties(cpu/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

cugat_cpu_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  cugat_cpu_kernels(avx2 -mavx2 -mfma)
  cugat_cpu_kernels(avx512 -mavx512f -mavx512vl -mavx512dq -mfma)
endif()

# cugat_cuda: the CUDA back end. The tests build the same sources for the emulated device.
set(attention_kernels cuda/attention_forward.cu cuda/attention_backward.cu cuda/edge_logits.cu
                      cuda/softmax.cu cuda/aggregate.cu cuda/plan.cu)
set(model_kernels cuda/graph_setup.cu cuda/project_sparse.cu cuda/project_dense.cu cuda/scores.cu
                  cuda/activate.cu cuda/loss.cu cuda/adam.cu)
set(model_host cuda/multiply.cpp cuda/capture.cpp cuda/engine.cpp)
set(sources ${attention_kernels} cuda/backend.cpp ${model_kernels} ${model_host})
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(CUGAT_CUDA_SOURCES ${sources} CACHE INTERNAL "")

if(CUGAT_NVCC)
  add_library(cugat_cuda STATIC cuda/backend.cpp)
  cugat_cuda_unit(cugat_cuda attention ${attention_kernels})
  # Subnormal numbers are taken as zero, as on the CPU, which halves the cost of an exp.
  target_compile_options(cugat_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-ftz=true>)
  target_link_libraries(cugat_cuda PUBLIC CUDA::cudart_static)
  if(NOT SKBUILD) # Under PyTorch only attention is ours, so the wheel needs no cuBLAS or cuSPARSE.
    cugat_cuda_unit(cugat_cuda model ${model_kernels})
    target_sources(cugat_cuda PRIVATE ${model_host})
    target_link_libraries(cugat_cuda PUBLIC CUDA::cublas CUDA::cusparse)
  endif()
else()
  add_library(cugat_cuda STATIC cuda/absent.cpp)
endif()
target_link_libraries(cugat_cuda PUBLIC cugat_core)
