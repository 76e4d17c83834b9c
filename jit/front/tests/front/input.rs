//! Options, headers and untidy text.

use crate::{assert_refused, build_units, module, unit};
use wavegrind_front::{Environment, MacroOption, OptionError, Options};

#[test]
fn options_are_split_as_drivers_split_them() {
    let options = Options::parse(r#"-DA -D B="x y" -DC='c' -D S(x)=#x -UA -I "my dir" -cl-std=CL2.0 -O3"#).unwrap();
    let define = |name: &str, body: &str| MacroOption::Define(name.into(), body.into());
    let undefine = MacroOption::Undefine("A".into());
    assert_eq!(
        options.macros,
        [define("A", "1"), define("B", "x y"), define("C", "'c'"), define("S(x)", "#x"), undefine]
    );
    assert_eq!((options.include_dirs, options.version), (vec!["my dir".into()], Some(200)));
    assert_eq!(Options::parse("-fast"), Err(OptionError::Unknown("-fast".into())));
    assert_eq!(Options::parse("-I"), Err(OptionError::MissingValue("-I".into())));
    assert_eq!(Options::parse("-DA=\""), Err(OptionError::OpenQuote));
}

#[test]
fn untidy_text_gives_the_same_program() {
    let clean = "#define N 1 + \\\n 2\n// note\nkernel void k(global int *p) { *p = N; }\n";
    let latin: Vec<u8> = clean.bytes().map(|byte| if byte == b'o' { 0xF6 } else { byte }).collect();
    let at = clean.find("note").unwrap();
    let variants = [
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace('\\', "\\ \t").into_bytes(),
        format!("\u{FEFF}{clean}\0").into_bytes(),
        clean.trim_end().into(),
        [&clean.as_bytes()[..at], &latin[at..at + 4], &clean.as_bytes()[at + 4..]].concat(),
    ];
    for variant in variants {
        assert_eq!(module(variant).to_string(), module(clean).to_string());
    }
}

#[test]
fn the_headers_read_repeat_the_build() {
    let mut unit = unit("#include <a.h>\n#include <a.h>\n#include \"c.h\"\nkernel void k() { b(); c(); }", "-I lib");
    unit.headers.push(("c.h".into(), "void c(void) {}".into()));
    let disk = |path: &str| match path {
        "lib/a.h" => Some("#pragma once\n#include \"sub/b.h\"".into()),
        "lib/sub/b.h" => Some("void b(void) {}".into()),
        _ => None,
    };
    let environment = Environment::default();
    let units = [unit];
    let first = wavegrind_front::build(&environment, &units, &disk);
    assert_eq!(first.headers_read.iter().map(|header| &header.0).collect::<Vec<_>>(), ["lib/a.h", "lib/sub/b.h"]);
    let stored = |path: &str| first.headers_read.iter().find(|header| header.0 == path).map(|header| header.1.clone());
    let second = wavegrind_front::build(&environment, &units, &stored);
    assert_eq!(second.module.unwrap().to_string(), first.module.unwrap().to_string());
    assert_refused(&units, "test.cl:1:10: error: 'a.h' file not found");
}

#[test]
fn warnings_can_be_hidden_or_made_errors() {
    let source = "kernel void k(global int *p) { global float *f = p; }";
    assert!(build_units(&[unit(source, "")]).log.starts_with("test.cl:1:50: warning: converting"));
    assert_eq!(build_units(&[unit(source, "-w")]).log, "");
    assert_refused(&[unit(source, "-Werror")], "error: converting");
}

#[test]
fn a_device_without_doubles_reads_literals_as_floats() {
    let environment = Environment { extensions: Vec::new(), max_version: 120, ..Environment::default() };
    let log =
        |source: &str, options: &str| wavegrind_front::compile(&environment, &unit(source, options), &|_| None).log;
    assert_eq!(log("_Static_assert(sizeof(1.0) == 4, \"\");", ""), "");
    assert!(log("double f(void);", "").contains("needs cl_khr_fp64"));
    assert!(log("", "-cl-std=CL2.0").contains("does not support OpenCL C 2.0"));
}

#[test]
fn kernels_describe_themselves() {
    let module = module(
        "typedef struct { int a; } pair;
         kernel __attribute__((reqd_work_group_size(8, 2, 1), vec_type_hint(float4)))
         void k(global const unsigned int *restrict a, constant pair *b, pair c, write_only image2d_t d) {}",
    );
    let kernel = &module.kernels[0];
    let params: Vec<_> = kernel.params.iter().map(|p| (&*p.type_name, p.qualifiers.is_const, p.is_restrict)).collect();
    assert_eq!(
        params,
        [("uint*", true, true), ("pair*", true, false), ("pair", false, false), ("image2d_t", false, false)]
    );
    assert_eq!(kernel.attributes, "reqd_work_group_size(8,2,1) vec_type_hint(float4)");
    assert_eq!(kernel.required_group_size, Some([8, 2, 1]));
}
