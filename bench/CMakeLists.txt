add_executable(workload workload/main.c workload/common.c workload/ratings.c workload/graph.c)
target_link_libraries(workload PRIVATE OpenMP::OpenMP_C m)
add_executable(large large.c)
target_link_libraries(large PRIVATE sparsum_static OpenMP::OpenMP_C)
