# A libFuzzer program for each reader and for the model file. run.sh runs them.
add_library(fuzz_support OBJECT support.c)
target_link_libraries(fuzz_support PUBLIC sparsum_static)

function(add_fuzzer name source)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

# A format has seeds of its name.
file(GLOB formats CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/seeds seeds/*)
list(TRANSFORM formats REPLACE "\\..*" "")
list(REMOVE_DUPLICATES formats)
list(REMOVE_ITEM formats names id_list)
foreach(format IN LISTS formats)
  add_fuzzer(${format} formats.c)
  target_compile_definitions(fuzz_${format} PRIVATE FORMAT="${format}")
endforeach()
foreach(name names id_list model packed)
  add_fuzzer(${name} ${name}.c)
endforeach()
target_link_libraries(fuzz_packed PRIVATE internals)
target_link_options(fuzz_model PRIVATE LINKER:--wrap=crc32_z)
