# Read by CTest, and not by CMake: it stands in front of the two commands that CTest's own files are made of.
if(COMMAND _add_test)
    return()
endif()

# Arguments are passed on as code, since a list would lose the empty ones and split those that have a semicolon.
macro(wavegrind_quote_arguments first)
    set(quoted "")
    set(index ${first})
    while(index LESS ARGC)
        string(APPEND quoted " \"\${ARGV${index}}\"")
        math(EXPR index "${index} + 1")
    endwhile()
endmacro()

if(DEFINED ENV{WAVEGRIND_SESSION})
    set(wavegrind_each_test OFF)
endif()

# Each test takes its report back, so those of tests that are gone stay out of a merge.
if(wavegrind_each_test)
    file(GLOB wavegrind_earlier_reports "${wavegrind_reports}/*.json")
    foreach(report IN LISTS wavegrind_earlier_reports)
        file(RENAME "${report}" "${report}.old" RESULT ignored)
    endforeach()
endif()

function(add_test name)
    set(wrapper "")
    if(wavegrind_each_test)
        string(MD5 digest "${CMAKE_CURRENT_LIST_DIR} ${name}")
        set(report "${wavegrind_reports}/${digest}.json")
        file(RENAME "${report}.old" "${report}" RESULT ignored)
        set(wrapper ${wavegrind_run} --one-test --report "${report}" --)
        # CTest looks for a bare name in the test's folder first.
        if(NOT ARGV1 MATCHES "/" AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/${ARGV1}")
            set(ARGV1 "${CMAKE_CURRENT_LIST_DIR}/${ARGV1}")
        endif()
    endif()
    wavegrind_quote_arguments(1)
    cmake_language(EVAL CODE "_add_test(\"\${name}\" \${wrapper} ${quoted})")
    wavegrind_name_test("${name}" "")
    # With PASS_REGULAR_EXPRESSION, CTest ignores the exit status.
    if(wavegrind_each_test)
        _set_tests_properties("${name}" PROPERTIES FAIL_REGULAR_EXPRESSION "wavegrind: findings fail this test")
    endif()
endfunction()

function(wavegrind_name_test name changes)
    string(REPLACE ";" "\\;" escaped "${name}")
    _set_tests_properties("${name}" PROPERTIES ENVIRONMENT_MODIFICATION "WAVEGRIND_TEST=set:${escaped};${changes}")
endfunction()

# A test's own changes to its environment would replace ours.
function(set_tests_properties name)
    wavegrind_quote_arguments(0)
    cmake_language(EVAL CODE "_set_tests_properties(${quoted})")
    foreach(index RANGE ${ARGC})
        math(EXPR next "${index} + 1")
        if(next LESS ARGC AND "${ARGV${index}}" STREQUAL "ENVIRONMENT_MODIFICATION")
            wavegrind_name_test("${name}" "${ARGV${next}}")
        endif()
    endforeach()
endfunction()
