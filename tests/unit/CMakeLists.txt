find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE core GTest::gtest_main GTest::gmock rapidcheck)
target_compile_definitions(unit_tests PRIVATE IBDOCTOR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(unit_tests PRIVATE -O0)
