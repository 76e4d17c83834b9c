//! Cranelift's description of the CPU, limited to one instruction set.

use cranelift::codegen::ir::LibCall;
use cranelift::codegen::isa::OwnedTargetIsa;
use cranelift::prelude::{Configurable, settings};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::default_libcall_names;
use std::sync::OnceLock;
use wavegrind_simd::InstructionSet;

/// An empty module for code in the current instruction set.
pub fn new_module() -> Result<JITModule, String> {
    static ISAS: [OnceLock<Result<OwnedTargetIsa, String>>; InstructionSet::ALL.len()] = [const { OnceLock::new() }; _];
    let set = InstructionSet::current();
    let isa = ISAS[set as usize].get_or_init(|| isa(set)).clone()?;
    let name_of = default_libcall_names();
    let symbols = library_calls().map(|(call, address)| (name_of(call), address));
    let mut builder = JITBuilder::with_isa(isa, name_of);
    builder.symbols(symbols);
    Ok(JITModule::new(builder))
}

fn isa(set: InstructionSet) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    // Our own passes have done the optimising, and the emitter places what it hoists.
    let values = [
        ("opt_level", "none"),
        ("enable_verifier", verify),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("enable_pinned_reg", "true"),
        ("unwind_info", "false"),
        ("use_colocated_libcalls", "false"),
        ("is_pic", "false"),
    ];
    values.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;

    // Cranelift must not ask the CPU itself, or it would use instructions that no set covers and no test has run.
    let mut cpu = cranelift_native::builder_with_options(false)?;
    for feature in InstructionSet::ALL.into_iter().filter(|&other| other <= set).flat_map(added_features) {
        cpu.enable(feature).map_err(|error| error.to_string())?;
    }
    cpu.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
}

/// Cranelift's names for what a set adds to the one before it.
fn added_features(set: InstructionSet) -> &'static [&'static str] {
    match set {
        InstructionSet::Baseline => &[],
        InstructionSet::Avx2 => &[
            "has_sse3",
            "has_ssse3",
            "has_sse41",
            "has_sse42",
            "has_avx",
            "has_avx2",
            "has_fma",
            "has_bmi1",
            "has_bmi2",
            "has_lzcnt",
            "has_popcnt",
        ],
        InstructionSet::Avx512 => &["has_avx512f", "has_avx512vl", "has_avx512dq"],
    }
}

/// The functions that stand in for instructions which the baseline lacks. Cranelift would otherwise look for them by
/// name in the user's process, which may have none, or its own.
fn library_calls() -> [(LibCall, *const u8); 10] {
    macro_rules! method {
        ($ty:ident::$method:ident($($operand:ident),*)) => {{
            extern "C" fn function($($operand: $ty),*) -> $ty {
                $ty::$method($($operand),*)
            }
            function as *const u8
        }};
    }
    [
        (LibCall::FmaF32, method!(f32::mul_add(a, b, c))),
        (LibCall::FmaF64, method!(f64::mul_add(a, b, c))),
        (LibCall::FloorF32, method!(f32::floor(a))),
        (LibCall::FloorF64, method!(f64::floor(a))),
        (LibCall::CeilF32, method!(f32::ceil(a))),
        (LibCall::CeilF64, method!(f64::ceil(a))),
        (LibCall::TruncF32, method!(f32::trunc(a))),
        (LibCall::TruncF64, method!(f64::trunc(a))),
        (LibCall::NearestF32, method!(f32::round_ties_even(a))),
        (LibCall::NearestF64, method!(f64::round_ties_even(a))),
    ]
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn cranelift_gets_only_the_features_of_the_set() {
        let enabled = |set| {
            let flags = isa(set).unwrap().isa_flags().into_iter();
            Vec::from_iter(flags.filter(|flag| flag.as_bool() == Some(true)).map(|flag| flag.name))
        };
        assert_eq!(enabled(InstructionSet::Baseline), [""; 0]);
        assert!(enabled(InstructionSet::Avx2).contains(&"has_fma"));
        assert!(!enabled(InstructionSet::Avx2).contains(&"has_avx512f"));
        assert!(enabled(InstructionSet::Avx512).contains(&"has_avx512vl"));
    }
}
