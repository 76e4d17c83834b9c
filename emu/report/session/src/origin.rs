//! The places in the host program that a finding points at.

use crate::session::Circumstances;
use crate::{Api, HostStack, Related, Setback, SourceText, current};
use std::sync::{Arc, OnceLock};
use wavegrind_findings::{Checks, Finding, HostFrame};

static LISTENER: OnceLock<fn(&Finding)> = OnceLock::new();

/// Which call made an object or a command, and from where.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub call: &'static str,
    /// The one that the call belongs to.
    pub api: &'static Api,
    stack: Option<Arc<HostStack>>,
    test: Option<Arc<str>>,
}

impl Origin {
    /// The call in progress. It walks the stack only if a check or a quirk might want it.
    pub fn capture(api: &'static Api, call: &'static str) -> Self {
        let config = current().config();
        let wants_stack = config.checks != Checks::NONE || !config.quirks.is_empty();
        let test = wants_stack.then(|| current().test()).flatten();
        Self { call, api, stack: wants_stack.then(|| Arc::new(HostStack::capture())), test }
    }

    pub fn test(&self) -> Option<Arc<str>> {
        self.test.clone()
    }

    /// Keeps only the call's name, which takes no memory.
    pub fn forget_stack(&mut self) {
        self.stack = None;
    }

    pub fn related(&self, label: String) -> Related {
        Related { label, frames: self.frames() }
    }

    /// Has a function told of each finding that is in no command's outcome, so that a trace can hold those too.
    pub fn on_report(listener: fn(&Finding)) {
        LISTENER.get_or_init(|| listener);
    }

    pub fn report(&self, finding: Finding, related: Option<Related>) {
        self.tell_listener(&finding);
        current().record(self.blamed_for(finding), Circumstances { related, ..self.circumstances() });
    }

    /// For a finding that lies in a kernel's source, and is in no command's outcome.
    pub fn report_in_source(&self, finding: Finding, source: Option<&SourceText>) {
        self.tell_listener(&finding);
        self.report_from_command(finding, source);
    }

    fn tell_listener(&self, finding: &Finding) {
        if let Some(listener) = LISTENER.get().filter(|_| current().config().wants(finding)) {
            listener(&Finding { call: Some(self.call.into()), ..finding.clone() });
        }
    }

    /// For a finding that stands unless the program gets past its setback.
    pub fn report_provisionally(&self, setback: Setback, finding: Finding) {
        current().report_provisionally(setback, self.blamed_for(finding), self.circumstances());
    }

    /// For a finding that a command's outcome holds.
    pub fn report_from_command(&self, finding: Finding, source: Option<&SourceText>) {
        current().record(self.blamed_for(finding), Circumstances { source, ..self.circumstances() });
    }

    fn circumstances(&self) -> Circumstances<'static> {
        Circumstances { test: self.test.clone(), ..Circumstances::default() }
    }

    fn blamed_for(&self, finding: Finding) -> Finding {
        Finding { call: Some(self.call.into()), host_stack: self.frames(), ..finding }
    }

    pub fn frames(&self) -> Vec<HostFrame> {
        self.stack.as_ref().map(|stack| stack.frames()).unwrap_or_default()
    }
}
