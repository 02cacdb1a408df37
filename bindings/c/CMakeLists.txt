# Builds the library with Cargo, and installs it with files for find_package and pkg-config.
cmake_minimum_required(VERSION 3.20)
project(framelock VERSION 0.1.0 LANGUAGES C)
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

option(FRAMELOCK_TLS "Support wss:// addresses" OFF)
set(FRAMELOCK_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
find_program(CARGO cargo REQUIRED)

set(built "${FRAMELOCK_TARGET_DIR}/release")
set(static_name "${CMAKE_STATIC_LIBRARY_PREFIX}framelock_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared_name "${CMAKE_SHARED_LIBRARY_PREFIX}framelock_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
# What Rust's standard library, the sockets and the system's certificates need.
if(WIN32)
  set(system_libraries ws2_32 userenv ntdll bcrypt advapi32 crypt32)
elseif(APPLE)
  set(system_libraries "-framework Security" "-framework CoreFoundation")
else()
  set(system_libraries -lpthread -ldl -lm)
endif()
list(JOIN system_libraries " " system_flags)

add_custom_target(framelock_build ALL
  COMMAND "${CARGO}" build --release --package framelock-c --target-dir "${FRAMELOCK_TARGET_DIR}"
          "$<$<BOOL:${FRAMELOCK_TLS}>:--features=tls>"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMAND_EXPAND_LISTS USES_TERMINAL)

configure_package_config_file(packaging/framelock-config.cmake.in framelock-config.cmake
  INSTALL_DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/framelock"
  PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(framelock-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH up_to_prefix "/prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig" /prefix)
configure_file(packaging/framelock.pc.in framelock.pc @ONLY)

install(DIRECTORY include/ TYPE INCLUDE)
install(FILES "${built}/${static_name}" TYPE LIB)
if(WIN32)
  install(FILES "${built}/${shared_name}" TYPE BIN)
  install(FILES "${built}/${shared_name}.lib" TYPE LIB)
else()
  install(FILES "${built}/${shared_name}" TYPE LIB)
endif()
install(FILES "${PROJECT_BINARY_DIR}/framelock.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES "${PROJECT_BINARY_DIR}/framelock-config.cmake" "${PROJECT_BINARY_DIR}/framelock-config-version.cmake"
  DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/framelock")
