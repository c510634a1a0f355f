# Sets `with_cuda`, and the CUDA language's options if it is true.
set(with_cuda FALSE)
if(SPARSUM_CUDA AND NOT SPARSUM_SANITIZE)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(with_cuda TRUE)
  endif()
endif()
if(NOT with_cuda)
  message(STATUS "sparsum: building for the CPU only")
  return()
endif()

set(CMAKE_CUDA_ARCHITECTURES 75) # for CMake's own trial compilation
enable_language(CUDA)
enable_language(CXX)
find_package(CUDAToolkit REQUIRED)

# Code for 80 also runs on 86 and 89. The last gets PTX as well, for cards that come later.
if(SPARSUM_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES ${SPARSUM_ARCHITECTURES})
elseif(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120)
elseif(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 11.8)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
else()
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80)
endif()
message(STATUS "sparsum: building for the GPU architectures ${CMAKE_CUDA_ARCHITECTURES}")

set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all;-Xcompiler=-Wall,-Wextra>")
