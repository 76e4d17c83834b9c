# Names CTest's tests in wavegrind's findings. Load it with find_package(Wavegrind), in the top CMakeLists.txt.
#
# Under `wavegrind run -- ctest`, each finding then says which tests had it. With -DWAVEGRIND_EACH_TEST=ON, plain `ctest`
# runs each test under a `wavegrind run` of its own, with the options in WAVEGRIND_OPTIONS, so a finding fails its test.
include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.22)
    message(FATAL_ERROR "wavegrind's module needs CMake 3.22 or later")
endif()

option(WAVEGRIND_EACH_TEST "Run each test under wavegrind" OFF)
set(WAVEGRIND_OPTIONS "" CACHE STRING "A list of options for each test's `wavegrind run`")
find_program(WAVEGRIND_EXECUTABLE wavegrind HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin")
if(WAVEGRIND_EACH_TEST AND NOT WAVEGRIND_EXECUTABLE)
    message(FATAL_ERROR "WAVEGRIND_EACH_TEST is on, but the wavegrind command was not found")
endif()

# CTest reads this before any test, so it also sees the tests that GoogleTest or Catch2 discover after the build.
file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/WavegrindTests.cmake" @ONLY CONTENT [===[
set(wavegrind_each_test "@WAVEGRIND_EACH_TEST@")
set(wavegrind_run [==[@WAVEGRIND_EXECUTABLE@;run;@WAVEGRIND_OPTIONS@]==])
set(wavegrind_reports [==[@CMAKE_BINARY_DIR@/wavegrind-reports]==])
include([==[@CMAKE_CURRENT_LIST_DIR@/WavegrindTests.cmake]==])
]===])
set_property(DIRECTORY "${CMAKE_SOURCE_DIR}" APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_BINARY_DIR}/WavegrindTests.cmake")
