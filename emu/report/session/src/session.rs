//! The driver's end of a run.

use crate::coverage::News;
use crate::current_test::CurrentTest;
use crate::folder::Link;
use crate::{Config, Counter, Covered, HostStack, Message, Recorded, Related, SourceText};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use wavegrind_findings::{Finding, HostFrame, Identity, text};
use wavegrind_threads::without_write_signals;

/// This process's session: the run that it is under, or else one that prints its findings itself.
pub fn current() -> &'static Session {
    static CURRENT: OnceLock<Session> = OnceLock::new();
    CURRENT.get_or_init(|| match Link::find() {
        None => Session::alone(),
        Some(folder) => Session::join(&folder).unwrap_or_else(|error| {
            say(&format!("cannot join the run in {}: {error}", folder.display()));
            Session::alone()
        }),
    })
}

fn say(message: &str) {
    write_line(format!("wavegrind: {}", text::printable(message)));
}

fn show(finding: &Finding) {
    write_line(text::render(finding, &[], text::stderr_has_colour()) + "\n");
}

fn write_line(text: String) {
    // The program may have closed its stderr, which is no reason to stop it.
    let _ = without_write_signals(|| io::stderr().write_all((text + "\n").as_bytes()));
}

/// What may keep a program from running its kernels. It is a finding only if the program does not get past it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Setback {
    FailedBuild,
    RefusedDevice,
}

/// All that may give two findings different fingerprints: their identity, their cause, and for the host's their callers.
/// Each test has its own too.
type Key = (Identity, String, Vec<HostFrame>, Option<Arc<str>>);

/// What is recorded beside a finding.
#[derive(Default)]
pub(crate) struct Circumstances<'a> {
    /// The text of the program that its locations lie in.
    pub source: Option<&'a SourceText>,
    pub related: Option<Related>,
    pub test: Option<Arc<str>>,
    pub is_provisional: bool,
}

/// What the tool knows to have run of one program.
#[derive(Default)]
struct Ran {
    kernels: HashSet<usize>,
    marks: HashSet<u32>,
}

fn directory() -> String {
    std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned()
}

pub struct Session {
    config: Config,
    link: Option<Link>,
    /// Each finding made so far, and the slot that counts it. A forked child rightly inherits both.
    seen: Mutex<HashMap<Key, Option<usize>>>,
    /// The slots of the provisional findings that stand so far.
    setbacks: Mutex<HashSet<(Setback, usize)>>,
    noted: Mutex<HashSet<String>>,
    /// The programs and the failed builds that the tool knows of.
    outlined: Mutex<HashSet<String>>,
    /// By the program's id.
    covered: Mutex<HashMap<String, Ran>>,
    /// Only a run wants to know.
    test: Option<CurrentTest>,
}

impl Session {
    fn new(config: Config, link: Option<Link>) -> Self {
        Self {
            test: link.as_ref().map(|link| CurrentTest::new(&link.folder, config.outer_test.clone())),
            config,
            link,
            seen: Mutex::default(),
            setbacks: Mutex::default(),
            noted: Mutex::default(),
            outlined: Mutex::default(),
            covered: Mutex::default(),
        }
    }

    fn alone() -> Self {
        let config = Config::from_environment().unwrap_or_else(|error| {
            say(&format!("{error}; using the default settings"));
            Config::default()
        });
        if !config.schedule.is_reference() {
            say(&format!("the schedule is {}", config.schedule));
        }
        Self::new(config, None)
    }

    /// Joins the run that owns this folder.
    pub fn join(folder: &Path) -> io::Result<Self> {
        let (link, config) = Link::open(folder)?;
        let session = Self::new(config, Some(link));
        session.count(Counter::Processes);
        Ok(session)
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn count(&self, counter: Counter) {
        if let Some(link) = &self.link {
            link.counters.counter(counter).fetch_add(1, Relaxed);
        }
    }

    /// Counts a launch that has run.
    pub fn launched(&self, kernel: &str) {
        let Some(link) = &self.link else { return };
        self.count(Counter::Launches);
        for launches in self.config.patterns_for(kernel).filter_map(|pattern| link.counters.slot(pattern)) {
            launches.fetch_add(1, Relaxed);
        }
    }

    /// The test that is running, if the run wants to know.
    pub(crate) fn test(&self) -> Option<Arc<str>> {
        self.test.as_ref()?.name()
    }

    /// Passes on what is new to this process. A program may be built many times.
    pub fn cover(&self, mut news: News) {
        let Some(link) = &self.link else { return };
        let is_new = match &mut news {
            News::Built(outline) => self.outlined.lock().insert(outline.id.clone()),
            News::BuildFailed(failed) => self.outlined.lock().insert(failed.digest.clone()),
            News::Ran { program, kernel, marks } => {
                let mut covered = self.covered.lock();
                let known = covered.entry(program.clone()).or_default();
                marks.retain(|&mark| known.marks.insert(mark));
                known.kernels.insert(*kernel) || !marks.is_empty()
            }
        };
        if !is_new {
            return;
        }
        let has_files = matches!(&news, News::Built(outline) if !outline.files.is_empty());
        let host_stack = if has_files { HostStack::capture().frames() } else { Vec::new() };
        if let Err(error) = link.append(&Message::Coverage(Covered { news, directory: directory(), host_stack })) {
            self.fail(&format!("cannot record which kernels run: {error}"));
        }
    }

    /// Records a finding that stands unless it is withdrawn. It is written now, since the process may end in any way.
    pub(crate) fn report_provisionally(&self, setback: Setback, finding: Finding, around: Circumstances) {
        let Some(link) = &self.link else { return };
        let Some(slot) = self.append(link, finding, Circumstances { is_provisional: true, ..around }) else { return };
        if self.setbacks.lock().insert((setback, slot)) {
            link.publish_setback(slot);
        }
    }

    /// Withdraws the setbacks of the processes above this one, which have handed their kernels to it.
    pub fn withdraw_ancestors(&self) {
        self.link.iter().for_each(Link::withdraw_ancestors_setbacks);
    }

    /// Withdraws the findings of the setbacks that the program has got past.
    pub fn withdraw(&self, is_past: impl Fn(Setback) -> bool) {
        let Some(link) = &self.link else { return };
        for (_, slot) in self.setbacks.lock().extract_if(|&(setback, _)| is_past(setback)) {
            link.counters.slot(slot).inspect(|count| count.store(0, Relaxed));
        }
    }

    /// Records a note, or a finding unless its check is off.
    ///
    /// `source` is the text of the program that its locations lie in.
    pub fn report(&self, finding: Finding, source: Option<&SourceText>) {
        self.record(finding, Circumstances { source, test: self.test(), ..Circumstances::default() });
    }

    pub(crate) fn record(&self, finding: Finding, around: Circumstances) {
        match &self.link {
            Some(link) => _ = self.append(link, finding, around),
            None if !self.config.wants(&finding) || finding.is_allowed_by_comment() => {}
            None => {
                if self.seen.lock().insert((finding.identity(), String::new(), Vec::new(), None), None).is_none() {
                    show(&finding);
                }
            }
        }
    }

    /// Writes a finding to the log, or counts it if it is there already. Returns the slot that has its count.
    fn append(&self, link: &Link, finding: Finding, around: Circumstances) -> Option<usize> {
        let Circumstances { source, related, test, is_provisional } = around;
        if !self.config.wants(&finding) {
            return None;
        }
        let mut seen = self.seen.lock();
        let callers = if finding.locations.is_empty() { finding.host_stack.clone() } else { Vec::new() };
        let known = seen.entry((finding.identity(), finding.distinction(), callers, test.clone())).or_default();
        let is_new = known.is_none();
        let slot = known.or_else(|| link.counters.take_slot());
        *known = slot;
        match slot.and_then(|slot| link.counters.slot(slot)) {
            Some(count) => _ = count.fetch_add(finding.count, Relaxed),
            // With no slot it could not be withdrawn, and the run has thousands of findings already.
            None if is_provisional => return None,
            None => {}
        }
        if is_new {
            let source = source.and_then(|source| link.store(source).ok());
            let test = test.as_deref().map(String::from);
            let recorded = Recorded { finding, source, related, directory: directory(), test, is_provisional, slot };
            if let Err(error) = link.append(&Message::Finding(recorded.clone().into())) {
                self.fail(&format!("cannot record findings: {error}"));
                show(&recorded.finding);
            }
        }
        slot
    }

    /// Tells the user something on stderr, once.
    pub fn note(&self, message: &str) {
        if self.noted.lock().insert(message.into()) {
            say(message);
        }
    }

    /// Notes a fault of wavegrind's own, which keeps the run from passing.
    pub fn fail(&self, message: &str) {
        self.count(Counter::Failures);
        self.note(message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Folder;
    use wavegrind_findings::{Checks, Kind, Severity};

    #[test]
    fn repeats_only_raise_a_count_and_disabled_kinds_are_dropped() {
        let config = Config { checks: Checks::NONE.with(Kind::ApiError), ..Config::default() };
        let mut folder = Folder::create(&config).unwrap();
        let session = Session::join(folder.path()).unwrap();
        for size in 0..5 {
            session.report(Finding::new(Kind::ApiError, Severity::Error, format!("size {size} is wrong")), None);
        }
        session.report(Finding::new(Kind::Leak, Severity::Warning, "a leak"), None);
        session.count(Counter::Launches);

        let [Message::Finding(recorded)] = &folder.read_new().unwrap()[..] else { panic!("not one finding") };
        assert_eq!(folder.occurrences(recorded), 5);
        assert!(folder.read_new().unwrap().is_empty());
        assert_eq!([Counter::Processes, Counter::Launches, Counter::Transfers].map(|c| folder.count(c)), [1, 1, 0]);
    }
}
