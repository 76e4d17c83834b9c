//! Long programs build, and endless ones are refused, even from a thread with little stack.

use crate::{assert_refused, module, unit};
use std::sync::Arc;
use wavegrind_ir::CType;

fn in_kernel(body: &str) -> String {
    format!("kernel void k(global int *p, int x) {{ {body} }}")
}

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + core + &close.repeat(depth)
}

fn on_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(128 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn long_chains_build() {
    on_small_stack(|| {
        let bodies = [
            format!("*p = x{};", " + x".repeat(19_000)),
            format!("if (x{}) *p = 1;", " && x".repeat(2_000)),
            format!("{} *p = 0;", "if (x) *p = 1; else ".repeat(3_000)),
            format!("*p = {};", nest("(", "x", ")", 1_000)),
            nest("{", "*p = 1;", "}", 1_000),
        ];
        for body in bodies {
            assert_eq!(module(in_kernel(&body)).kernels.len(), 1);
        }
    });
}

#[test]
fn deep_nesting_is_refused() {
    on_small_stack(|| {
        let deep = |open, core, close| nest(open, core, close, 30_000);
        let bodies = [
            deep("(", "x", ")"),
            deep("{", "", "}"),
            deep("({", "x;", "});"),
            deep("- ", "x", ""),
            deep("(int)", "x", ""),
            deep("x = ", "x", ""),
            deep("x ? x : ", "x", ""),
            deep("sizeof ", "x", ""),
            deep("if (x) ", "", ""),
            deep("", "x", " + x"),
            deep("struct {", "int a;", "} a;"),
            format!("int {}", deep("*", "a", "")),
            format!("int {}", deep("(", "a", ")")),
            format!("int a = {}", deep("{", "1", "}")),
            format!("\n#if {}\n#endif\n", deep("(", "1", ")")),
            format!("\n#define F(a) a\n{}", nest("F(", "x", ")", 1_100)),
        ];
        for body in bodies {
            assert_refused(&[unit(in_kernel(&(body + ";")), "")], " deep");
        }
    });
}

#[test]
fn endless_expansion_and_huge_objects_are_refused() {
    let doubling = format!("#define D(a) a a\n{}", nest("D(", "x", ")", 40));
    assert_refused(&[unit(doubling, "")], "tokens");
    let mut looping = unit("#include \"self.h\"", "");
    looping.headers.push(("self.h".into(), looping.source.clone()));
    assert_refused(&[looping], "#include is nested more than 200 deep");
    assert_refused(&[unit("constant int a[1L << 40] = {0};", "")], "too large");
    assert_refused(&[unit("constant char a[] = {[1 << 30] = 1};", "")], "larger than");
}

#[test]
fn records_that_point_at_each_other_are_freed() {
    let types = "struct A { global struct A *own; global struct B *other[2]; }; struct B { global struct A *back; };";
    let module = crate::module(format!("{types} kernel void k(global struct A *a) {{ a->own = a->other[1]->back; }}"));
    let CType::Pointer(to) = &module.kernels[0].params[0].ty else { panic!("not a pointer") };
    let CType::Record(record) = &to.ty else { panic!("not a record") };
    let record = Arc::downgrade(record);
    drop(module);
    assert_eq!(record.strong_count(), 0);
}
