cugat_device_tests(cugat-tests
  SOURCES attention_test.cpp backend_test.cpp dynamic_test.cpp edge_scores_test.cpp graph_test.cpp
          grouped_test.cpp lists_test.cpp node_order_test.cpp projection_test.cpp ranker_test.cpp readout_test.cpp
          rows_test.cpp sampling_test.cpp schedule_test.cpp training_test.cpp user_cases_test.cpp
          walks_test.cpp
          arrays.cpp dynamic_layer.cpp layer.cpp link_reference.cpp problem.cpp reference.cpp
  LIBRARIES cugat_train
  REAL_SOURCES cpu_test.cpp pieces_test.cpp
  EMULATED_SOURCES emulated_test.cpp)

# The tests above take the widest instruction set that the CPU has. These take the narrower ones.
foreach(isa baseline avx2)
  add_test(NAME Cpu.EveryOperation/${isa} COMMAND cugat-tests
           --gtest_filter=Cpu.*:Attention.*/cpu:UserCases.*/cpu:Dynamic.*/cpu:EdgeScores.*/cpu:GroupedProducts.*/cpu:LinkWalks.*/cpu:Lists.*/cpu:Projections.*/cpu:RankerOps.*/cpu:RankerSteps.*/cpu:Readouts.*/cpu:RowOps.*/cpu:Sampling.*/cpu:TrainingOps.*/cpu)
  set_tests_properties(Cpu.EveryOperation/${isa} PROPERTIES
    ENVIRONMENT CUGAT_CPU_ISA=${isa} SKIP_REGULAR_EXPRESSION "CUGAT_CPU_ISA is '${isa}', but")
endforeach()

if(CUDAToolkit_FOUND) # These name the CUDA back end's own classes.
  add_library(cugat_cuda_tests OBJECT cuda_test.cpp variants_test.cpp work_order_test.cpp)
  target_include_directories(cugat_cuda_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(cugat_cuda_tests PUBLIC cugat_test_support)
  target_link_libraries(cugat-tests-emulated PRIVATE cugat_cuda_tests)
  target_sources(cugat-tests-emulated PRIVATE emulated_variants_test.cpp other_gpus_test.cpp)
  if(CUGAT_NVCC)
    target_link_libraries(cugat-tests PRIVATE cugat_cuda_tests)
  endif()
endif()
