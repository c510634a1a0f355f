# Each test_*.c is a program. Those that test a method run once for each back end, which
# SPARSUM_TEST_DEVICE and SPARSUM_ISA choose; one that this machine lacks is skipped.
set(method_tests algebra als ccd nmf recommend neighbors communities concepts api)

file(GLOB test_sources CONFIGURE_DEPENDS c/test_*.c)
add_library(test_support OBJECT c/check.c c/samples.c c/sample_frame.c c/limits.c)
target_link_libraries(test_support PUBLIC internals)

file(CREATE_LINK ../sparsum-plugins ${CMAKE_CURRENT_BINARY_DIR}/sparsum-plugins SYMBOLIC)

# The command, with limits that its tests can lower.
add_executable(limited_sparsum ${PROJECT_SOURCE_DIR}/cli/main/alone.c c/limits.c)
target_link_libraries(limited_sparsum PRIVATE command)
if(with_cuda AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  target_sources(limited_sparsum PRIVATE c/launches.c)
  target_link_options(limited_sparsum PRIVATE
                      LINKER:--wrap=__cudaRegisterFunction,--wrap=__cudaGetKernel,--wrap=__cudaLaunchKernel)
endif()

function(add_run name program label)
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 ENVIRONMENT "${ARGN}")
endfunction()

foreach(source IN LISTS test_sources)
  get_filename_component(program ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${program})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_support sparsum_static)
  if(name IN_LIST method_tests)
    set(sets ${instruction_sets})
    if(name STREQUAL "communities") # which has no code for an instruction set
      set(sets baseline)
    endif()
    foreach(set IN LISTS sets)
      add_run(${name}.${set} ${program} cpu SPARSUM_TEST_DEVICE=cpu SPARSUM_ISA=${set})
    endforeach()
    add_run(${name}.cuda ${program} gpu SPARSUM_TEST_DEVICE=cuda)
    if(NOT name STREQUAL "api")
      add_run(${name}.small-card ${program} gpu SPARSUM_TEST_DEVICE=cuda SPARSUM_SHARED_BYTES=65536)
    endif()
  elseif(name STREQUAL "full_gpu")
    add_run(${name} ${program} gpu SPARSUM_TEST_DEVICE=cuda)
  else()
    add_run(${name} ${program} cpu SPARSUM_TEST_DEVICE=cpu)
  endif()
endforeach()

target_sources(test_allocations PRIVATE c/exhaust.c)
target_compile_definitions(test_allocations PRIVATE CASES_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/cases")
add_run(view.cuda test_view gpu SPARSUM_TEST_DEVICE=cuda)
add_run(allocations.cuda test_allocations gpu SPARSUM_TEST_DEVICE=cuda)
set(wrapped aligned_alloc free mmap mremap munmap cudaMalloc cudaFree cudaMallocHost cudaFreeHost cudaHostRegister
    cudaHostUnregister cudaMemGetInfo)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
foreach(program test_allocations test_full_gpu)
  target_sources(${program} PRIVATE c/faults.c)
  target_link_options(${program} PRIVATE ${wrapped})
endforeach()
target_link_options(test_threads PRIVATE LINKER:--wrap=pthread_create)
set(wrapped architectures_cover cudaGetDeviceCount cudaGetDeviceProperties cudaGetDeviceProperties_v2
    cudaDriverGetVersion cudaDeviceGetAttribute cudaSetDevice cudaMemGetInfo cudaStreamCreateWithFlags cudaStreamDestroy
    cudaFree cudaFreeHost)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(test_cards PRIVATE ${wrapped})

# The header by itself, and the shared library, as a user's program meets them.
add_executable(recommend_example ${PROJECT_SOURCE_DIR}/examples/recommend.c)
target_link_libraries(recommend_example PRIVATE sparsum_shared)
add_test(NAME example COMMAND recommend_example ${PROJECT_SOURCE_DIR}/examples/ratings.csv ada)
set_tests_properties(example PROPERTIES LABELS cpu PASS_REGULAR_EXPRESSION "^(f[0-9]+ [0-9.]+\n)+$")
