//! What accesses look like, and where they say they are.

use crate::{build_units, module, unit};
use wavegrind_ir::{Inst, Module, Op, Space};

fn instructions(module: &Module) -> impl Iterator<Item = &Inst> {
    module.functions.values().flat_map(|function| function.blocks.values()).flat_map(|block| &block.insts)
}

/// Each access to global memory as `line:text xCOMPONENTS @ALIGNMENT+SKEW macros`.
fn accesses(source: &str) -> Vec<String> {
    let module = module(source);
    let describe = |inst: &Inst| {
        let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
        let resolved = module.sources.resolve(inst.origin.span).filter(|_| access.space == Space::Global)?;
        let at = &resolved.position;
        let count = inst.results.len() + inst.args.len() - 1;
        let text = &at.text[at.column as usize - 1..][..at.length as usize];
        let macros: String = resolved.macros.iter().map(|(name, at)| format!(" {name}:{}", at.line)).collect();
        let skew = if access.skew == 0 { String::new() } else { format!("+{}", access.skew) };
        Some(format!("{}:{text} x{count} @{}{skew}{macros}", at.line, access.align))
    };
    instructions(&module).filter_map(describe).collect()
}

#[test]
fn an_access_names_its_expression_and_macros() {
    let source = "#define AT(a, i) (a)[i]\n#define TWICE(e) ((e) * 2)\n#define FIRST AT(p, 0)
        kernel void k(global int *p, int i) {
            p[i + 1] = FIRST;
#line 40
            AT(p, i) = TWICE(p[2]);
        }";
    assert_eq!(
        accesses(source),
        ["5:FIRST x1 @4 FIRST:3 AT:1", "5:p[i + 1] x1 @4", "40:p[2] x1 @4", "40:AT(p, i) x1 @4 AT:1"]
    );
}

#[test]
fn an_access_has_the_components_and_alignment_of_its_type() {
    let source =
        "typedef float4 __attribute__((aligned(4))) loose; struct __attribute__((packed)) s { char c; int a[2]; };
        kernel void k(global float4 *v, global float3 *t, global loose *l, global struct s *s) {
            v->zwx = *t; l[1] = s->a[1];
        }";
    let expected = ["3:*t x3 @16", "3:v->zwx x2 @16+8", "3:v->zwx x1 @16", "3:s->a[1] x1 @1", "3:l[1] x4 @4"];
    assert_eq!(accesses(source), expected);
}

#[test]
fn contraction_stays_within_an_expression_and_obeys_the_pragma() {
    let fused = |body: &str| {
        let module = module(format!("kernel void k(float a, float b, float c) {{\n{body}\n}}"));
        instructions(&module).filter(|inst| inst.op == Op::Fma).count()
    };
    assert_eq!(fused("c = a * b + c; c = c - a * b; c += a * b; c = (a * b) - c;"), 4);
    assert_eq!(fused("a = a * b; c += a; c = 2.0f * 3.0f + a;"), 0);
    assert_eq!(fused("{\n#pragma OPENCL FP_CONTRACT OFF\n c += a * b; } c += a * b;"), 1);
}

#[test]
fn an_error_has_an_excerpt_and_its_macros() {
    let log = build_units(&[unit("#define BAD nothing\nint f(void) { return BAD; }", "")]).log;
    let expected = "\
test.cl:2:22: error: use of undeclared identifier 'nothing'
  |
2 | int f(void) { return BAD; }
  |                      ^^^
test.cl:1:13: note: expanded from macro 'BAD'
  |
1 | #define BAD nothing
  |             ^^^^^^^
";
    assert_eq!(log, expected);
}
