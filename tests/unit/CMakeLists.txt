find_package(GTest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS */*.cpp)
add_executable(unit_tests ${test_sources} ../fuzz/targets.cpp)
compile_by_folder(unit_tests)
target_include_directories(unit_tests PRIVATE .)
target_compile_options(unit_tests PRIVATE ${warnings})
target_compile_definitions(unit_tests PRIVATE IBKIT_SAMPLES="${PROJECT_SOURCE_DIR}/../shared/samples"
                                              IBKIT_TESTS="${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(unit_tests PRIVATE module_utils GTest::gtest GTest::gtest_main)

# The planner's tests check variables against the roles' real declarations.
file(GLOB specs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/roles/*/meta/argument_specs.yml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${specs} declarations.py)
execute_process(COMMAND ${IBKIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/declarations.py ${specs} OUTPUT_VARIABLE declarations
                COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT ${generated}/declarations.inc CONTENT "R\"json(@declarations@)json\"" @ONLY)
