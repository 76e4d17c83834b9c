//! When two findings are the same one.

use crate::{Finding, HostFrame, Kind, Severity};

/// Findings with one identity are reported once, with their counts summed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    kind: Kind,
    severity: Severity,
    kernel: Option<String>,
    place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Place {
    /// The line's text tells apart programs whose sources have no file.
    Source { file: String, line: u32, column: u32, text: String },
    /// An interpreter makes all its calls from one place, so the message's words count too.
    Host { call: Option<String>, caller: Option<HostFrame>, words: String },
}

impl Finding {
    pub fn identity(&self) -> Identity {
        let place = match self.locations.first() {
            Some(at) => {
                Place::Source { file: at.file.clone(), line: at.line, column: at.column, text: at.text.clone() }
            }
            None => Place::Host {
                call: self.call.clone(),
                caller: self.host_stack.first().cloned(),
                words: self.message.split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect(),
            },
        };
        Identity { kind: self.kind, severity: self.severity, kernel: self.kernel.clone(), place }
    }
}
