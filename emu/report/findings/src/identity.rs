//! When two findings are the same one.

use crate::{Finding, HostFrame, Kind, Severity};

/// Findings with one identity are reported once, with their counts summed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    kind: Kind,
    severity: Severity,
    kernel: Option<String>,
    place: Whereabouts,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Whereabouts {
    /// The line's text tells apart programs whose sources have no file.
    Source { file: String, line: u32, column: u32, text: String },
    /// An interpreter makes all its calls from one place, so the message's words count too.
    Host { call: Option<String>, caller: Option<HostFrame>, words: String },
}

impl Finding {
    /// What tells it from other findings with its identity: its signature, or else its message less the numbers,
    /// which change with the data.
    pub fn distinction(&self) -> String {
        let words = self.message.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words = words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()));
        // A number decides between "byte" and "bytes".
        let singular = words.map(|word| word.trim_end_matches('s'));
        self.signature.clone().unwrap_or_else(|| Vec::from_iter(singular).join(" "))
    }

    pub fn identity(&self) -> Identity {
        let place = match self.locations.first() {
            Some(at) => {
                Whereabouts::Source { file: at.file.clone(), line: at.line, column: at.column, text: at.text.clone() }
            }
            None => Whereabouts::Host {
                call: self.call.clone(),
                caller: self.host_stack.first().cloned(),
                words: self.message.split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect(),
            },
        };
        Identity { kind: self.kind, severity: self.severity, kernel: self.kernel.clone(), place }
    }
}

/// A short name for a list of texts. Users' baselines hold these, so it must never change.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    const DIGITS: usize = 16;
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
    }
    hasher.finalize().to_hex()[..DIGITS].into()
}
