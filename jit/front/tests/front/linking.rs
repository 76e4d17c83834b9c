//! Several units, and the initial content of variables.

use crate::{assert_refused, build_units, module, unit};
use wavegrind_front::{Environment, Unit};

const CALLER: &str = "extern constant int n; int f(int); kernel void k(global int *p) { *p = f(n); }";

fn units(sources: &[&str]) -> Vec<Unit> {
    sources.iter().map(|&source| unit(source, "")).collect()
}

#[test]
fn units_share_what_is_external() {
    assert!(wavegrind_front::compile(&Environment::default(), &unit(CALLER, ""), &|_| None).ok);
    let helpers = "static int g(void) { return 1; } inline int h(void) { return 2; }";
    let library = format!("{helpers} constant int n = 7; int f(int x) {{ return x + g() + h(); }}");
    let module = build_units(&units(&[CALLER, &library, helpers])).module.unwrap();
    assert_eq!(module.functions.len(), 4);
    assert_eq!(module.globals.values().map(|global| &global.initial).collect::<Vec<_>>(), [&[7, 0, 0, 0]]);
}

#[test]
fn faults_of_linking_are_named() {
    let f = "int f(int x) { return x; }";
    assert_refused(&units(&[CALLER, f]), "variable 'n' is declared but never defined");
    assert_refused(&units(&[CALLER, &format!("static {f}")]), "function 'f' is declared but never defined");
    assert_refused(&units(&[f, f]), "'f' is defined in more than one program");
    assert_refused(&units(&[CALLER, "int f(float4 x) { return 1; }"]), "'f' is defined with another type");
    let cycle = "constant int n = 1; int f(int); int g(int x) { return f(x); } int f(int x) { return g(x); }";
    assert_refused(&units(&[CALLER, cycle]), "recursive");
}

#[test]
fn initialisers_give_these_bytes() {
    let cases: [(&str, &[u8]); 11] = [
        ("char2 v = (char2)(1, 2) + true", &[2, 3]),
        ("char v[] = \"a\\x41\\101\\n\"", b"aAA\n\0"),
        ("char v[2][3] = {\"ab\", {1}}", b"ab\0\x01"),
        ("char v[2][2] = {1, 2, 3}", &[1, 2, 3]),
        ("char v[] = {[2] = 3, 4, [0 ... 1] = 9}", &[9, 9, 3, 4]),
        ("struct { char a; short b[2]; } v = {.b[0] = 258, 3, .a = 1}", &[1, 0, 2, 1, 3, 0]),
        ("struct { union { char a; short b; }; char c; } v = {.b = -1, 5}", &[255, 255, 5]),
        ("char3 v[2] = {(char3)((char2)(1, 2).yx, 3), 4}", &[2, 1, 3, 0, 4, 4, 4, 0]),
        ("float v[] = {0x1p-149f, -INFINITY}", &[1, 0, 0, 0, 0, 0, 0x80, 0xFF]),
        ("uchar4 v = as_uchar4(0x04030201) << 9", &[2, 4, 6, 8]),
        ("char2 v = (char2)(-1, 1) ? (char2)(true) : (char2)(7)", &[255, 7]),
    ];
    for (declaration, bytes) in cases {
        let module = module(format!("constant {declaration}; kernel void k() {{ constant void *p = &v; }}"));
        assert_eq!(module.globals.values().next().unwrap().initial, bytes, "{declaration}");
    }
}

#[test]
fn pointers_in_initialisers_are_relocated() {
    let module = module(
        "constant int a[4] = {0}; constant int *constant p[] = {0, &a[1] + 2}; kernel void k(global int *o) { *o = *p[1]; }",
    );
    let relocation = module.globals.values().next().unwrap().relocations[0];
    assert_eq!((relocation.at, &*module.globals[relocation.target].variable.name, relocation.addend), (8, "a", 12));
}
