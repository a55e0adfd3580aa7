# A new operation's two files are found by their folders.
function(cugat_sources variable pattern)
  file(GLOB_RECURSE found RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${pattern})
  list(REMOVE_ITEM found "" ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# cugat_base: what every back end shares.
cugat_sources(base base/*.cpp)
add_library(cugat_base STATIC ${base})
add_dependencies(cugat_base cugat_layers)
include(../cmake/KernelBuild.cmake)

# cugat_cpu: the CPU back end.
find_package(OpenMP REQUIRED COMPONENTS CXX)
set(cpu_host cpu/runtime/context.cpp cpu/runtime/dispatch.cpp cpu/runtime/engine.cpp
             cpu/runtime/team.cpp cpu/graph/graph_setup.cpp cpu/graph/plan.cpp)
cugat_sources(cpu_kernels cpu/*.cpp ${cpu_host})
add_library(cugat_cpu STATIC ${cpu_host})
target_link_libraries(cugat_cpu PUBLIC cugat_base PRIVATE OpenMP::OpenMP_CXX)

# Compiles the CPU kernels for one instruction set, into the namespace of that name.
function(cugat_cpu_kernels isa)
  add_library(cugat_cpu_${isa} OBJECT ${cpu_kernels})
  target_compile_definitions(cugat_cpu_${isa} PRIVATE CUGAT_ISA=${isa} CUGAT_ISA_NAME="${isa}")
  target_compile_options(cugat_cpu_${isa} PRIVATE ${ARGN} -fopenmp-simd -fno-math-errno
                                                  -ffp-contract=fast)
  target_sources(cugat_cpu PRIVATE $<TARGET_OBJECTS:cugat_cpu_${isa}>)
endfunction()
# Its flattened dispatcher would take in every kernel whose body it could see.
set_source_files_properties(cpu/runtime/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

cugat_cpu_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Untuned, GCC copies a struct of vectors in 16-byte halves, which stalls the loads that follow.
  set(avx2_flags -mavx2 -mfma -mf16c -mtune=skylake-avx512)
  set(avx512_flags -mavx512f -mavx512vl -mavx512dq -mfma -mf16c)
  set(wider avx2 avx512)
  if(CUGAT_NATIVE) # Only the widest that this CPU has. The baseline stays, for any other.
    include(CheckCXXSourceRuns)
    foreach(feature avx2 avx512vl)
      check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"${feature}\"); }"
                            CUGAT_CPU_HAS_${feature})
    endforeach()
    set(wider "")
    if(CUGAT_CPU_HAS_avx512vl)
      set(wider avx512)
    elseif(CUGAT_CPU_HAS_avx2)
      set(wider avx2)
    endif()
    if(wider)
      target_compile_options(cugat_cpu_baseline PRIVATE -O1)
    endif()
  endif()
  foreach(isa IN LISTS wider)
    cugat_cpu_kernels(${isa} ${${isa}_flags})
    string(TOUPPER ${isa} name)
    target_compile_definitions(cugat_cpu PRIVATE CUGAT_${name})
  endforeach()
endif()

# cugat_cuda: the CUDA back end. cugat_cuda_kernels_only leaves out cuBLAS and cuSPARSE.
set(on_libraries cuda/graph/graph_setup.cu cuda/dense/multiply.cpp)
set(on_thrust cuda/graph/plan.cu cuda/graph/sort.cu)
cugat_sources(cuda_kernels cuda/*.cu ${on_libraries} ${on_thrust})
# engine.cpp calls every specialisation of `run`, so in one unit it must come after them.
cugat_sources(cuda_host cuda/*.cpp ${on_libraries}
              cuda/runtime/absent.cpp cuda/runtime/no_libraries.cpp cuda/runtime/engine.cpp)
list(APPEND cuda_host cuda/runtime/engine.cpp)

# The tests build the same sources for the emulated device.
set(sources ${cuda_kernels} ${on_thrust} ${on_libraries} ${cuda_host})
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(CUGAT_CUDA_SOURCES ${sources} CACHE INTERNAL "")

if(CUGAT_NVCC)
  # Subnormal numbers are taken as zero, as on the CPU, which spares an exp its scaling steps.
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-ftz=true>)
  # It would fuse differently in the two forms of a kernel, and a run's bits would depend on its company.
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-fmad=false>)
  add_library(cugat_cuda_objects OBJECT ${cuda_host})
  # Three units of about equal weight, which no kernel is in twice.
  cugat_sources(attention "cuda/attention/attention_*.cu")
  cugat_sources(dynamic "cuda/attention/dynamic_*.cu")
  list(APPEND dynamic cuda/attention/edge_scores.cu)
  list(REMOVE_ITEM cuda_kernels ${attention} ${dynamic})
  cugat_cuda_unit(cugat_cuda_objects attention ${attention})
  cugat_cuda_unit(cugat_cuda_objects dynamic ${dynamic})
  cugat_cuda_unit(cugat_cuda_objects kernels ${cuda_kernels})
  cugat_cuda_unit(cugat_cuda_objects thrust ${on_thrust})
  target_link_libraries(cugat_cuda_objects PRIVATE CUDA::cudart_static)

  if(CUGAT_TRAINER)
    add_library(cugat_cuda STATIC ${on_libraries} $<TARGET_OBJECTS:cugat_cuda_objects>)
    target_link_libraries(cugat_cuda PUBLIC cugat_cpu CUDA::cudart_static CUDA::cublas CUDA::cusparse)
  endif()
  add_library(cugat_cuda_kernels_only STATIC cuda/runtime/no_libraries.cpp $<TARGET_OBJECTS:cugat_cuda_objects>)
  target_link_libraries(cugat_cuda_kernels_only PUBLIC cugat_cpu CUDA::cudart_static)
else()
  add_library(cugat_cuda STATIC cuda/runtime/absent.cpp)
  target_link_libraries(cugat_cuda PUBLIC cugat_cpu)
  add_library(cugat_cuda_kernels_only ALIAS cugat_cuda)
endif()
