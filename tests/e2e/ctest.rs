//! The CMake module, under real CMake and CTest.

use crate::support::{Outcome, Sandbox, WAVEGRIND, repository};

/// Each overrun is the same finding.
fn configured(options: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    ["overrun", "transpose"].iter().for_each(|name| _ = sandbox.compile(&format!("tests/hosts/{name}.c"), &[]));
    let top = r#"
cmake_minimum_required(VERSION 3.22)
project(sample NONE)
enable_testing()
find_package(Wavegrind REQUIRED)
add_test(NAME clean COMMAND "${CMAKE_SOURCE_DIR}/transpose")
add_test(NAME "an overrun" COMMAND "${CMAKE_SOURCE_DIR}/overrun")
add_subdirectory(more)
"#;
    let inner = r#"
add_test(NAME own_environment COMMAND sh -c "test $A$B$#$2 = '122a;b' && \"$0\"" "${CMAKE_SOURCE_DIR}/overrun" "" "a;b")
set_tests_properties(own_environment PROPERTIES ENVIRONMENT A=1 ENVIRONMENT_MODIFICATION B=set:2)
"#;
    sandbox.write("CMakeLists.txt", top).write("more/CMakeLists.txt", inner);
    let mut cmake = sandbox.command("cmake");
    cmake.args(["-B", "build", &format!("-DWAVEGRIND_EXECUTABLE={WAVEGRIND}")]).args(options);
    Outcome::of(cmake.env("Wavegrind_DIR", repository("packaging/cmake"))).exits(0);
    sandbox
}

#[test]
fn one_run_around_ctest_names_each_findings_tests() {
    let sandbox = configured(&[]);
    let options = ["--junit", "junit.xml", "--trace", "run.trace"];
    let outcome = sandbox.run(&options, &["ctest", "--test-dir", "build", "-j", "2"]).exits(1);
    assert!(outcome.stdout.contains("100% tests passed"), "{}", outcome.stdout);
    let tests = serde_json::json!(["an overrun", "own_environment"]);
    assert_eq!(outcome.says("in the tests an overrun, own_environment").findings()[0]["tests"], tests);
    assert!(sandbox.read("junit.xml").contains(r#"<testcase name="an overrun" classname="wavegrind.tests">"#));
    assert_eq!(sandbox.reported("replay", &["run.trace"]).findings()[0]["tests"], tests);
}

#[test]
fn each_test_can_fail_by_itself() {
    let sandbox = configured(&["-DWAVEGRIND_EACH_TEST=ON", "-DWAVEGRIND_OPTIONS=--device;gfx1100"]);
    let stdout = Outcome::of(sandbox.command("ctest").args(["--test-dir", "build"])).stdout;
    assert!(stdout.contains("2 tests failed out of 3") && !stdout.contains("clean (Failed)"), "{stdout}");
    let merge = r#""$0" merge build/wavegrind-reports/*.json"#;
    Outcome::of(sandbox.command("sh").args(["-c", merge, WAVEGRIND]))
        .exits(1)
        .says("in the tests an overrun, own_environment");
}

#[test]
fn a_tests_own_rules_hold_beside_the_findings() {
    let sandbox = configured(&["-DWAVEGRIND_EACH_TEST=ON"]);
    let ctest = || Outcome::of(sandbox.command("ctest").args(["--test-dir", "build"])).stdout;
    ctest();
    let tests = r#"
add_test(NAME guilty COMMAND sh -c "\"$0\"; echo done" "${CMAKE_SOURCE_DIR}/overrun")
set_tests_properties(guilty PROPERTIES PASS_REGULAR_EXPRESSION done FAIL_REGULAR_EXPRESSION unheard)
add_test(NAME quiet COMMAND "${CMAKE_SOURCE_DIR}/transpose")
set_tests_properties(quiet PROPERTIES FAIL_REGULAR_EXPRESSION error)
add_test(NAME no_opencl COMMAND true)
"#;
    sandbox.write("more/CMakeLists.txt", tests);
    Outcome::of(sandbox.command("cmake").arg("build")).exits(0);
    let stdout = ctest();
    assert!(stdout.contains("2 tests failed out of 5") && stdout.contains("guilty (Failed)"), "{stdout}");
    let merge = r#""$0" merge build/wavegrind-reports/*.json"#;
    let merged = Outcome::of(sandbox.command("sh").args(["-c", merge, WAVEGRIND]));
    assert!(!merged.says("in the tests an overrun, guilty").stderr.contains("own_environment"));
}
