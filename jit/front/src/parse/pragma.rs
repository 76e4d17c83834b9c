//! The pragmas that change the meaning of what follows. Others are ignored.

use super::Parser;
use wavegrind_ir::Span;

/// The state of `#pragma pack`.
#[derive(Default)]
pub(super) struct Packing {
    /// The most that a member is aligned to.
    pub limit: Option<u64>,
    saved: Vec<Option<u64>>,
}

impl Parser<'_> {
    /// Carries out the pragmas that come before the next token.
    pub(super) fn apply_pragmas(&mut self) {
        while let [pragma, rest @ ..] = self.pragmas
            && pragma.before <= self.at
        {
            self.pragmas = rest;
            let words: Vec<_> = pragma.tokens.iter().map(|&token| self.text(token)).collect();
            match words.iter().map(|word| &**word).collect::<Vec<_>>()[..] {
                ["OPENCL" | "STDC", "FP_CONTRACT", state] | ["clang", "fp", "contract", "(", state, ")"] => {
                    self.check.contracts = !state.eq_ignore_ascii_case("off");
                }
                ["OPENCL", "EXTENSION", name, ":", state] => self.switch_extension(name, state, pragma.tokens[2].span),
                ["pack", "(", ref arguments @ .., ")"] => self.pack(arguments),
                _ => {}
            }
        }
    }

    fn switch_extension(&mut self, name: &str, state: &str, span: Span) {
        let is_supported = self.check.dialect.has_extension(name);
        if matches!(name, "cl_khr_fp16" | "all") {
            self.half_is_enabled = is_supported && state == "enable";
        }
        if state == "enable" && !is_supported {
            self.check.diagnostics.warning(span, format!("the device does not support the extension '{name}'"));
        }
    }

    fn pack(&mut self, arguments: &[&str]) {
        let packing = &mut self.packing;
        match arguments.first() {
            Some(&"push") => packing.saved.push(packing.limit),
            Some(&"pop") | None => packing.limit = packing.saved.pop_if(|_| !arguments.is_empty()).flatten(),
            Some(_) => {}
        }
        let limit = arguments.last().and_then(|limit| limit.parse::<u64>().ok());
        packing.limit = limit.filter(|limit| limit.is_power_of_two()).or(packing.limit);
    }
}
