//! What the IR tells of built-ins and of the options that bear on accuracy.

use crate::{build_units, module, unit};
use wavegrind_ir::{BuiltinCall, Convert, Op};

#[test]
fn an_instruction_knows_its_built_in_through_macros_and_not_from_comments() {
    let module = module(
        "#define WAVE native_sin
        kernel void k(global float *p, global char *c) { p[0] = WAVE(p[1]); c[0] = sin(p[2]); /* half_sin */ }",
    );
    let function = &module.functions[module.kernels[0].function];
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    let computing = insts.filter(|inst| matches!(inst.op, Op::Library(_) | Op::Convert(Convert::FloatToSigned)));
    let calls = computing.map(|inst| function.builtin_of(inst).map(|call| (&*call.name, call.result.name())));
    let expected = [("native_sin", "float"), ("sin", "float"), (BuiltinCall::CAST, "char")];
    assert_eq!(Vec::from_iter(calls), expected.map(Some));
}

#[test]
fn a_function_has_the_options_of_its_own_unit() {
    let relaxed = unit("float half_of(float x) { return x / 2; }", "-cl-fast-relaxed-math");
    let strict = unit(
        "float half_of(float); kernel void k(global float *p) { *p = half_of(*p); }",
        "-DNOTE=\"no -cl-fast-relaxed-math here\"",
    );
    let module = build_units(&[relaxed, strict]).module.unwrap();
    let options = module.functions.values().map(|function| (&*function.name, function.float_options.unsafe_math));
    assert_eq!(Vec::from_iter(options), [("k", false), ("half_of", true)]);
}
