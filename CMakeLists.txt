cmake_minimum_required(VERSION 3.22)

file(STRINGS include/sparsum.h version_line REGEX "define SPARSUM_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(sparsum VERSION ${version} LANGUAGES C)

option(SPARSUM_CUDA "Build the GPU code if nvcc is found" ON)
option(SPARSUM_MPI "Build sparsum-mpi if MPI is found" ON)
option(SPARSUM_PLUGINS "Build the plug-ins for Parquet, Arrow and HDF5 if their libraries are found" ON)
option(SPARSUM_STRICT "Treat warnings and missing plug-ins as errors" OFF)
option(SPARSUM_SANITIZE "Build with ASan and UBSan" OFF)
option(SPARSUM_FUZZ "Build the fuzz targets; needs clang and SPARSUM_SANITIZE" OFF)
option(SPARSUM_TESTS "Build the tests and the benchmark tools" ON)
set(SPARSUM_LICENSES "" CACHE PATH "A folder with the licences of the libraries in a wheel, if they are not the system's")
set(SPARSUM_ARCHITECTURES "" CACHE STRING "GPU architectures, such as 90, or all; empty for the cards that are here, or else 90")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wvla;-fno-math-errno>")
if(SPARSUM_STRICT)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Werror>")
endif()
if(SPARSUM_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(SPARSUM_SANITIZE)
endif()
if(SPARSUM_FUZZ) # unoptimized code compiles four times as fast, and keeps every branch for the fuzzer to find
  add_compile_options(-O0 -fsanitize=fuzzer-no-link -Wno-pass-failed)
endif()

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(JANSSON_INCLUDE jansson.h REQUIRED)
find_path(ISAL_INCLUDE isa-l/igzip_lib.h REQUIRED)
find_path(ZSTD_INCLUDE zstd.h REQUIRED)
find_path(UTF8PROC_INCLUDE utf8proc.h REQUIRED)
include_directories(SYSTEM ${JANSSON_INCLUDE} ${ISAL_INCLUDE} ${ZSTD_INCLUDE} ${UTF8PROC_INCLUDE})
find_library(UTF8PROC utf8proc REQUIRED)
find_library(ISAL isal REQUIRED)
find_library(ZSTD zstd REQUIRED)
# Programs carry jansson inside them. The shared library cannot: Debian's archive is not position-independent.
find_library(JANSSON_STATIC NAMES libjansson.a jansson REQUIRED)
find_library(JANSSON_SHARED NAMES jansson REQUIRED)
# Few machines have these, so they lie beside the programs, and the folder runs on a cluster's nodes too.
foreach(library ${JANSSON_SHARED} ${ISAL} ${UTF8PROC})
  file(REAL_PATH ${library} versioned)
  string(REGEX MATCH "[^/]+\\.so\\.[0-9]+" name ${versioned})
  configure_file(${library} ${name} COPYONLY)
  list(APPEND carried_libraries ${PROJECT_BINARY_DIR}/${name})
endforeach()
set(CMAKE_BUILD_RPATH $ORIGIN $ORIGIN/..)

include(cmake/cuda.cmake)

# A file's name says how it is built: *_cuda.c and *.cu need nvcc, *_none.c stands in without it, and
# *_simd.c is compiled once for each instruction set.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cu)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS src/*_simd.c)
list(REMOVE_ITEM sources ${simd_sources})
if(with_cuda)
  list(FILTER sources EXCLUDE REGEX "_none\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "(_cuda\\.c|\\.cu)$")
endif()

add_library(internals INTERFACE)
target_include_directories(internals INTERFACE include src)
target_compile_definitions(internals INTERFACE SPARSUM_CUDA=$<BOOL:${with_cuda}>)
target_link_libraries(internals INTERFACE Threads::Threads ZLIB::ZLIB ${ISAL} ${ZSTD} ${UTF8PROC} m ${CMAKE_DL_LIBS}
                      $<$<BOOL:${with_cuda}>:CUDA::cudart_static>)

# gcc's OpenMP runs on the library's own pool, by a renaming that link-time optimization would lose. Other
# compilers keep their own runtime.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  target_compile_options(internals INTERFACE
    "$<$<COMPILE_LANGUAGE:C>:-fopenmp;-fno-lto;--include=${PROJECT_SOURCE_DIR}/src/runtime/threads/openmp.h>")
else()
  find_package(OpenMP REQUIRED COMPONENTS C)
  target_link_libraries(internals INTERFACE OpenMP::OpenMP_C)
endif()

file(GLOB page_files CONFIGURE_DEPENDS src/explore/page/*.html src/explore/page/*.css src/explore/page/*.js)
add_custom_command(OUTPUT page.c DEPENDS ${page_files} cmake/page.cmake COMMAND ${CMAKE_COMMAND}
                   -DFOLDER=${PROJECT_SOURCE_DIR}/src/explore/page -DOUTPUT=page.c -P ${PROJECT_SOURCE_DIR}/cmake/page.cmake)

add_library(objects OBJECT ${sources} ${PROJECT_BINARY_DIR}/page.c)
target_link_libraries(objects PRIVATE internals)
set(all_objects $<TARGET_OBJECTS:objects>)

# For `make test-architectures`. Nothing runs this code, so it is compiled with the least effort.
if(with_cuda)
  set(kernels ${sources})
  list(FILTER kernels INCLUDE REGEX "\\.cu$")
  list(TRANSFORM all_architectures REPLACE "^([0-9]+).*" "\\1" OUTPUT_VARIABLE others)
  list(REMOVE_ITEM others ${CMAKE_CUDA_ARCHITECTURES})
  list(TRANSFORM others APPEND -real)
  add_library(other_architectures OBJECT EXCLUDE_FROM_ALL ${kernels})
  set_target_properties(other_architectures PROPERTIES CUDA_ARCHITECTURES "${others}")
  target_link_libraries(other_architectures PRIVATE internals)
  target_compile_options(other_architectures PRIVATE -Xcompiler=-O0
                         $<$<VERSION_GREATER_EQUAL:${CUDAToolkit_VERSION},13>:-Ofc=max>)
endif()

# A sanitized build is slow to compile and stays on this machine, so it has only the sets that it will run.
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT SPARSUM_FUZZ)
  list(APPEND instruction_sets avx2 avx512)
  file(STRINGS /proc/cpuinfo has_avx512 REGEX avx512vl LIMIT_COUNT 1)
  if(SPARSUM_SANITIZE AND NOT has_avx512)
    list(REMOVE_ITEM instruction_sets avx512)
  endif()
endif()
list(LENGTH instruction_sets set_count)
target_compile_definitions(internals INTERFACE INSTRUCTION_SETS=${set_count})
set(flags_avx2 -DSIMD_AVX2 -mavx2 -mfma)
set(flags_avx512 -DSIMD_AVX512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
foreach(set IN LISTS instruction_sets)
  add_library(simd_${set} OBJECT ${simd_sources})
  target_compile_options(simd_${set} PRIVATE ${flags_${set}} -ffp-contract=fast)
  target_link_libraries(simd_${set} PRIVATE internals)
  list(APPEND all_objects $<TARGET_OBJECTS:simd_${set}>)
endforeach()
# The map is the same everywhere (src/layout/step.h).
set_source_files_properties(src/layout/layout_simd.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set_source_files_properties(src/layout/layout_cuda.cu PROPERTIES COMPILE_OPTIONS --fmad=false)

add_library(sparsum_static STATIC ${all_objects})
add_library(sparsum_shared SHARED ${all_objects})
foreach(library sparsum_static sparsum_shared)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:internals>)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME sparsum)
endforeach()
target_link_libraries(sparsum_static PUBLIC ${JANSSON_STATIC})
target_link_libraries(sparsum_shared PRIVATE ${JANSSON_SHARED})
set_target_properties(sparsum_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# The pool's threads wait in the library's code, so dlclose must leave it.
target_link_options(sparsum_shared PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                    LINKER:-z,nodelete)

# The command has the public header, the tables of options and src/base. Each file in cli/commands is a command.
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
file(GLOB commands CONFIGURE_DEPENDS cli/commands/*.c)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c$" "\\1_command" OUTPUT_VARIABLE names)
list(JOIN names ", " declared)
list(JOIN names ", &" listed)
file(CONFIGURE OUTPUT commands.c CONTENT [[
#include "command.h"
extern const command @declared@;
const command *const COMMANDS[] = {&@listed@, NULL};
]])
add_library(command OBJECT ${command_sources} ${commands} ${PROJECT_BINARY_DIR}/commands.c)
target_include_directories(command PUBLIC cli src)
target_link_libraries(command PUBLIC sparsum_static)
add_executable(sparsum cli/main/alone.c)
target_link_libraries(sparsum PRIVATE command)

# Python reads its structs from the header, and its keywords from the tables of options.
add_executable(describe_options cli/main/describe_options.c)
target_link_libraries(describe_options PRIVATE command)
add_custom_command(OUTPUT options.json COMMAND describe_options options.json DEPENDS describe_options)
add_custom_target(options_json ALL DEPENDS options.json)
configure_file(include/sparsum.h sparsum.h COPYONLY)
if(SPARSUM_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(MPI_FOUND)
  add_executable(sparsum-mpi cli/main/mpi.c)
  target_link_libraries(sparsum-mpi PRIVATE command MPI::MPI_C)
endif()

if(SPARSUM_PLUGINS AND NOT SPARSUM_FUZZ)
  include(cmake/plugins.cmake)
endif()
include(cmake/install.cmake)

if(SPARSUM_FUZZ)
  add_subdirectory(fuzz)
endif()
if(SPARSUM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
