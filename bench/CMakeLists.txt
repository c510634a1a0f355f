add_executable(workload workload/main.c workload/common.c workload/ratings.c workload/graph.c)
target_link_libraries(workload PRIVATE OpenMP::OpenMP_C m)
