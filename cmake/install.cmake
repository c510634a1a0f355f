# `cmake --install`: the command, the header, the shared library, and how pkg-config and CMake find them.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sparsum)
set_target_properties(sparsum_shared PROPERTIES EXPORT_NAME sparsum INSTALL_RPATH $ORIGIN)
set_target_properties(sparsum PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS sparsum)
# The program prints its own manual page and completions.
function(install_printed name folder)
  set(file ${PROJECT_BINARY_DIR}/printed/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:sparsum>\" ${ARGN} OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()
install_printed(sparsum.1 man/man1 --manual)
install_printed(sparsum bash-completion/completions --completion bash)
install_printed(_sparsum zsh/site-functions --completion zsh)
install_printed(sparsum.fish fish/vendor_completions.d --completion fish)
if(TARGET sparsum-mpi)
  set_target_properties(sparsum-mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS sparsum-mpi)
endif()
install(TARGETS sparsum_shared EXPORT sparsum INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/sparsum.h TYPE INCLUDE)
install(EXPORT sparsum NAMESPACE sparsum:: FILE sparsum-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(sparsum-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/sparsum-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(src/io/plugins/plugins.c PROPERTIES
                            COMPILE_DEFINITIONS "PLUGINS_FROM_PROGRAM=\"${lib_from_bin}\"")
if(plugin_folder)
  install(DIRECTORY ${plugin_folder} TYPE LIB USE_SOURCE_PERMISSIONS)
endif()

# Relative to itself, so that `--prefix` can still be chosen when installing.
file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT sparsum.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@include_from_pkgconfig@

Name: sparsum
Description: The structure in a sparse table, on an NVIDIA GPU and on the CPU
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lsparsum
]])
install(FILES ${PROJECT_BINARY_DIR}/sparsum.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The wheel holds no links, and brings jansson, ISA-L, utf8proc and the plug-ins with their licences.
set(in_wheel DESTINATION sparsum/native COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS sparsum ${in_wheel})
install(FILES include/sparsum.h ${PROJECT_BINARY_DIR}/options.json ${in_wheel})
install(TARGETS sparsum_shared LIBRARY ${in_wheel} NAMELINK_SKIP)
install(CODE [[
  file(GLOB versioned "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/sparsum/native/libsparsum.so.0.*")
  file(RENAME "${versioned}" "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/sparsum/native/libsparsum.so.0")
]] COMPONENT wheel EXCLUDE_FROM_ALL)
install(FILES ${carried_libraries} ${in_wheel})
if(plugin_folder)
  install(DIRECTORY ${plugin_folder} USE_SOURCE_PERMISSIONS ${in_wheel})
endif()
if(SPARSUM_LICENSES)
  install(DIRECTORY ${SPARSUM_LICENSES}/ ${in_wheel})
  return()
endif()
find_file(jansson_license NAMES libjansson4/copyright jansson/LICENSE PATHS /usr/share/doc /usr/share/licenses)
find_file(isal_license NAMES libisal2/copyright isa-l/LICENSE PATHS /usr/share/doc /usr/share/licenses)
find_file(utf8proc_license NAMES libutf8proc-dev/copyright utf8proc/LICENSE.md PATHS /usr/share/doc /usr/share/licenses)
foreach(library jansson isal utf8proc)
  if(${library}_license)
    install(FILES ${${library}_license} RENAME ${library}-license.txt ${in_wheel})
  endif()
endforeach()
