//! Notes what builds here and would not with AMD's own compilers. The machine makes `portability` warnings of the notes.

use super::Checker;
use crate::Compiler;
use wavegrind_builtins::Overload;
use wavegrind_ir::{CType, Departure, DepartureKind, Span};

/// The functions of `cl_khr_subgroups`, which is the only extension for sub-groups that AMD's drivers have.
fn is_basic_sub_group_function(builtin: &Overload) -> bool {
    let name = &*builtin.name;
    let folds = ["sub_group_reduce_", "sub_group_scan_inclusive_", "sub_group_scan_exclusive_"];
    match name {
        "sub_group_barrier" | "sub_group_all" | "sub_group_any" => true,
        "sub_group_broadcast" => matches!(builtin.result, CType::Scalar(_)),
        _ if name.starts_with("get_") => !name.ends_with("_mask"),
        _ => folds.iter().any(|fold| matches!(name.strip_prefix(fold), Some("add" | "min" | "max"))),
    }
}

/// Clang has the others for one type of element, so it finds no call of them ambiguous.
fn is_overloaded_by_clang(name: &str) -> bool {
    !["__builtin_", "native_", "half_"].iter().any(|prefix| name.starts_with(prefix))
}

impl Checker<'_> {
    fn note_departure(&mut self, kind: DepartureKind, span: Span, reason: String, help: &'static str) {
        if !self.program.departures.iter().any(|known| known.reason == reason) {
            self.program.departures.push(Departure { kind, span, reason, help });
        }
    }

    /// For what clang refuses. Whether Catalyst's compiler did is not known.
    pub fn rocm_refuses(&mut self, span: Span, reason: impl Into<String>, help: &'static str) {
        if self.dialect.environment.compiler == Compiler::Rocm {
            self.note_departure(DepartureKind::Refused, span, reason.into(), help);
        }
    }

    pub(super) fn note_departures_of_call(&mut self, builtin: &Overload, span: Span) {
        let name = &*builtin.name;
        if name.contains("sub_group") {
            self.note_sub_group_function(builtin, span);
        } else if name == "popcnt" {
            self.rocm_refuses(span, "the compiler has no `popcnt`", "use popcount");
        } else if builtin.is_ambiguous && is_overloaded_by_clang(name) {
            let reason = format!("the compiler finds a call of `{name}` ambiguous");
            self.rocm_refuses(span, reason, "cast the arguments to the types of one overload");
        }
    }

    fn note_sub_group_function(&mut self, builtin: &Overload, span: Span) {
        let (reason, help) = if !is_basic_sub_group_function(builtin) {
            let help = "test for its extension with #ifdef; ROCm has __builtin_amdgcn_ds_bpermute and its kin";
            (format!("the compiler has no such `{}`, as the driver has only cl_khr_subgroups", builtin.name), help)
        } else if self.dialect.language.version < 200 {
            ("the compiler has sub-groups only in OpenCL C 2.0".into(), "build with -cl-std=CL2.0")
        } else {
            return;
        };
        self.note_departure(DepartureKind::Advertised, span, reason, help);
    }

    pub fn note_departures_of_options(&mut self) {
        let options = self.dialect.options;
        if let Some(refusal) = crate::options::compile_refusal(&options.text, self.dialect.environment.compiler) {
            self.note_departure(refusal.kind, refusal.span, refusal.reason, refusal.help);
        }
        if self.dialect.language.version > 200 {
            let reason = "the driver has no -cl-std=CL3.0, and reports OpenCL 2.0".into();
            self.note_departure(DepartureKind::Advertised, Span::default(), reason, "build with -cl-std=CL2.0");
        }
    }
}
