cmake_minimum_required(VERSION 3.20)
project(ibkit_infiniband LANGUAGES CXX)

option(IBKIT_UNIT_TESTS "Build the unit tests, with ASan and UBSan, instead of the modules" OFF)
option(IBKIT_FUZZER "Build the fuzzer, with Clang, instead of the modules" OFF)
option(IBKIT_COVERAGE "Build the modules and the unit tests to count the lines that they run" OFF)
option(IBKIT_ONE_OFF "Build for use rather than for development: whatever the compiler warns of" OFF)
option(IBKIT_BY_FOLDER "Compile each folder as one file: a whole build is sooner, a small change later" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_SKIP_RPATH ON)

include(cmake/headers.cmake)

if(IBKIT_UNIT_TESTS)
  add_compile_options(-O0 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
                      $<$<CXX_COMPILER_ID:Clang>:-fsanitize-address-outline-instrumentation>)  # compiles sooner
  add_link_options(-fsanitize=address,undefined)
elseif(IBKIT_FUZZER)
  add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
elseif(IBKIT_COVERAGE)
  add_compile_options(-O0 -D_GLIBCXX_ASSERTIONS)
  add_link_options(--coverage -static-libstdc++ -static-libgcc -s)
else()
  # The modules wait for tools, not for the CPU, and each is sent to every host.
  add_compile_options(-Os -ffunction-sections -fdata-sections -fvisibility=hidden
                      -fstack-protector-strong -fstack-clash-protection -D_FORTIFY_SOURCE=2 -D_GLIBCXX_ASSERTIONS)
  add_compile_definitions(__PRETTY_FUNCTION__=__func__)  # the assertions' full signatures are 100 KB of ib_fabric
  add_link_options(-pie -static-libstdc++ -static-libgcc -s LINKER:--gc-sections,-z,relro,-z,now,-z,noexecstack)
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-fsigned-char)  # as on the CPU that the tests run on
endif()
if(NOT IBKIT_ONE_OFF)
  set(warnings -Wall -Wextra -Wpedantic $<$<CXX_COMPILER_ID:GNU>:-Wshadow=local> -Werror)
endif()

# The options' structs are written while configuring, so that clang-tidy and editors have them without a build.
set(IBKIT_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has PyYAML")
set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB module_sources CONFIGURE_DEPENDS modules/*.cpp)
file(GLOB manuals CONFIGURE_DEPENDS plugins/modules/ib*.yml plugins/doc_fragments/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manuals} cmake/option_table.py)
execute_process(COMMAND ${IBKIT_PYTHON} ${PROJECT_SOURCE_DIR}/cmake/option_table.py ${PROJECT_SOURCE_DIR} ${generated}
                COMMAND_ERROR_IS_FATAL ANY)

# So are the rows of the table of checks. The file changes only with its content, so a reworded meaning costs nothing.
set(checks ${PROJECT_SOURCE_DIR}/module_utils/results/checks.yml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${checks} cmake/check_table.py)
execute_process(COMMAND ${IBKIT_PYTHON} ${PROJECT_SOURCE_DIR}/cmake/check_table.py ${checks}
                OUTPUT_VARIABLE check_rows COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT ${generated}/results/check_rows.inc CONTENT "@check_rows@" @ONLY)

# The order of the stages stands once, in the playbook that runs them.
foreach(playbook playbooks/bringup.yml playbooks/upgrade.yml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${playbook})
  file(STRINGS ${playbook} imports REGEX "import_playbook: stages/")
  list(APPEND stages ${imports})
endforeach()
list(TRANSFORM stages REPLACE ".*stages/(.*)\\.yml" "IBKIT_STAGE(\\1)\n")
list(JOIN stages "" stages)
file(CONFIGURE OUTPUT ${generated}/bringup/stage_list.inc CONTENT "${stages}")

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS module_utils/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(module_utils STATIC ${library_sources})
target_include_directories(module_utils PUBLIC module_utils ${generated})
target_compile_options(module_utils PRIVATE ${warnings})
# Before glibc 2.34, a program can load a library that has threads only if it has linked them itself.
target_link_libraries(module_utils PUBLIC ${CMAKE_DL_LIBS} pthread)

# Compiles each folder of the target as one file. Most of a file's time goes into the headers, so this is several times
# sooner. The price is that a folder's files cannot reuse each other's private names.
function(compile_by_folder target)
  if(NOT IBKIT_BY_FOLDER)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

compile_by_folder(module_utils)
if(IBKIT_UNIT_TESTS)
  add_subdirectory(tests/unit)
  # Clang spends a fifth of its time on these.
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set(common_headers <chrono> <filesystem> <functional> <set> <nlohmann/json.hpp>)
    target_precompile_headers(module_utils PRIVATE ${common_headers})
    target_precompile_headers(unit_tests PRIVATE ${common_headers} <gtest/gtest.h>)
  endif()
  return()
elseif(IBKIT_FUZZER)
  add_subdirectory(tests/fuzz)
  return()
elseif(IBKIT_COVERAGE)
  target_compile_options(module_utils PRIVATE --coverage)
  target_sources(module_utils PRIVATE tests/coverage/flush.cpp)
  target_link_options(module_utils INTERFACE LINKER:--wrap=_exit)
  add_subdirectory(tests/unit)
endif()

add_library(module_main OBJECT module_utils/ansible/main.cpp)
target_compile_options(module_main PRIVATE ${warnings})
target_link_libraries(module_main PUBLIC module_utils)

foreach(source ${module_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} ${generated}/${name}_table.cpp)
  target_compile_options(${name} PRIVATE ${warnings})
  target_link_libraries(${name} PRIVATE module_utils)
  if(NOT name STREQUAL ibkit)  # the command has a main of its own
    target_link_libraries(${name} PRIVATE module_main)
  endif()
endforeach()

file(GLOB page_parts CONFIGURE_DEPENDS module_utils/report/page/*)
add_custom_command(
  OUTPUT page_template.cpp
  COMMAND ${IBKIT_PYTHON} ${PROJECT_SOURCE_DIR}/cmake/page_template.py
          ${PROJECT_SOURCE_DIR}/module_utils/report/page/page.html page_template.cpp
  DEPENDS ${page_parts} ${PROJECT_SOURCE_DIR}/cmake/page_template.py)
add_library(page_template OBJECT ${PROJECT_BINARY_DIR}/page_template.cpp)
target_link_libraries(ib_report PRIVATE page_template)
if(TARGET ibkit)
  target_link_libraries(ibkit PRIVATE page_template)
endif()
