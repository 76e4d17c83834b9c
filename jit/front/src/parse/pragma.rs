//! The pragmas that change the meaning of what follows. Those that cannot be obeyed are errors, and hints are ignored.

use super::Parser;
use wavegrind_ir::Span;
use wavegrind_preprocess::literal;

/// The state of `#pragma pack`.
#[derive(Default)]
pub(super) struct Packing {
    /// The most that a member is aligned to.
    pub limit: Option<u64>,
    /// The limits that `push` has saved, each with its label.
    saved: Vec<(Option<String>, Option<u64>)>,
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
                ["pack", "(", ref arguments @ .., ")"] if self.packing.apply(arguments).is_some() => {}
                ["OPENCL", "SELECT_ROUNDING_MODE", "rte"] | ["STDC", "FENV_ROUND", "FE_TONEAREST" | "FE_DYNAMIC"] => {}
                ["pack", ..]
                | ["OPENCL", "SELECT_ROUNDING_MODE", ..]
                | ["STDC", "FENV_ROUND", ..]
                | ["options", "align", ..]
                | ["align", "=", ..]
                | ["ms_struct", "on"] => {
                    self.check.diagnostics.error(pragma.tokens[0].span, "this pragma is not supported")
                }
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
}

impl Packing {
    /// `pack: (limit | "show" | ("push" | "pop") ("," label)? ("," limit)?)?`
    ///
    /// `None` if the arguments have another form.
    fn apply(&mut self, arguments: &[&str]) -> Option<()> {
        let mut words: Vec<&str> = arguments.iter().copied().filter(|&word| word != ",").collect();
        let limit = words.pop_if(|word| word.starts_with(|first: char| first.is_ascii_digit()));
        match words[..] {
            [] => self.limit = None,
            ["show"] => {}
            ["push"] => self.saved.push((None, self.limit)),
            ["push", label] => self.saved.push((Some(label.into()), self.limit)),
            ["pop"] => self.limit = self.saved.pop().map_or(self.limit, |(_, limit)| limit),
            ["pop", label] => {
                let at = self.saved.iter().rposition(|(saved, _)| saved.as_deref() == Some(label))?;
                self.limit = self.saved.drain(at..).next()?.1;
            }
            _ => return None,
        }
        if let Some(limit) = limit {
            self.limit = match literal::integer(limit.as_bytes()).ok()?.value {
                0 => None,
                bytes if bytes.is_power_of_two() => Some(bytes),
                _ => return None,
            };
        }
        Some(())
    }
}
