//! The `__builtin_amdgcn_*` functions of ROCm's compiler, each of which stands for one instruction.
//!
//! Their types, and which cards have them, follow clang's `BuiltinsAMDGPU.def`. What they compute follows AMD's ISA guides.

mod atomic;
mod dpp;
mod float;
mod integer;
mod lanes;
mod scalar;

use crate::Language;
use crate::builtin::Builtin;

const PREFIX: &str = "__builtin_amdgcn_";

/// The chip that ROCm compiles for: gfx942 is 9, 4 and 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processor {
    pub major: u32,
    pub minor: u32,
    pub stepping: u32,
}

impl Processor {
    pub const GFX906: Self = Self { major: 9, minor: 0, stepping: 6 };

    /// Reads a name such as `gfx90a` or `gfx906:xnack-`.
    pub fn parse(name: &str) -> Option<Self> {
        let digits = name.strip_prefix("gfx")?.split(|c: char| !c.is_ascii_hexdigit()).next()?;
        let (major, rest) = digits.split_at(digits.len().checked_sub(2)?);
        let rest = u32::from_str_radix(rest, 16).ok()?;
        Some(Self { major: major.parse().ok()?, minor: rest >> 4, stepping: rest & 0xf })
    }

    /// Whether it is gfx90a or a later chip of its line.
    fn is_cdna2_or_later(self) -> bool {
        self.major == 9 && (self.minor >= 4 || self.stepping == 0xa)
    }

    fn has_dot_products(self) -> bool {
        match self.major {
            9 => matches!(self.stepping, 6 | 8) || self.is_cdna2_or_later(),
            10 => self.minor >= 3 || matches!(self.stepping, 1 | 2),
            major => major > 10,
        }
    }
}

/// What a function needs of a card, if the card does not have that.
fn unmet_need(name: &str, processor: Processor, language: &Language) -> Option<&'static str> {
    let major = processor.major;
    let (is_met, need) = match name {
        "ballot_w32" => (language.target.wavefront_width == 32, "wavefronts of 32 lanes"),
        "mov_dpp" | "update_dpp" | "perm" | "ds_atomic_fadd_f32" => (major >= 8, "gfx8 or later"),
        "mov_dpp8" | "permlane16" | "permlanex16" => (major >= 10, "gfx10 or later"),
        "permlane64" | "sudot4" | "sudot8" => (major >= 11, "gfx11 or later"),
        "permlane16_var" | "permlanex16_var" | "s_sleep_var" => (major >= 12, "gfx12 or later"),
        "global_atomic_fadd_f32" => (processor.is_cdna2_or_later() || major >= 11, "gfx90a, gfx94x, or gfx11 or later"),
        "ds_atomic_fadd_f64" | "global_atomic_fadd_f64" | "global_atomic_fmin_f64" | "global_atomic_fmax_f64" => {
            (processor.is_cdna2_or_later(), "gfx90a or gfx94x")
        }
        "udot4" | "udot8" | "fdot2" => (processor.has_dot_products(), "a card with dot products"),
        "sdot2" | "udot2" | "sdot4" | "sdot8" => {
            (processor.has_dot_products() && major < 11, "a card with dot products, before gfx11")
        }
        _ => return None,
    };
    (!is_met).then_some(need)
}

fn definition(name: &str, processor: Processor) -> Option<Builtin> {
    let of_any_card = [lanes::find, integer::find, float::find, atomic::find].iter().find_map(|find| find(name));
    of_any_card.or_else(|| dpp::find(name, processor)).or_else(|| scalar::find(name, processor))
}

pub fn find(name: &str, language: &Language) -> Option<Builtin> {
    let name = name.strip_prefix(PREFIX)?;
    let processor = language.processor.filter(|&processor| unmet_need(name, processor, language).is_none())?;
    Some(definition(name, processor)?.scalar_only())
}

/// Why a function that [`find`] does not know is missing, if it is of this family.
pub fn explain_absence(whole_name: &str, language: &Language) -> Option<String> {
    let name = whole_name.strip_prefix(PREFIX)?;
    let Some(processor) = language.processor else {
        return Some(format!("'{whole_name}' exists only in ROCm's compiler for GPUs"));
    };
    Some(match unmet_need(name, processor, language) {
        Some(need) => format!("'{whole_name}' needs {need}"),
        None => format!("'{whole_name}' is not supported"),
    })
}
