//! The processes under the program: those that outlive it, and those that have lost their link to the run.

use rustix::process::{Pid, WaitOptions, getpid, set_child_subreaper, wait};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// How the files of other OpenCL drivers begin.
const OTHER_DRIVERS: [&str; 8] = [
    "/libamdocl",
    "/libigdrcl",
    "/libintelocl",
    "/libMesaOpenCL",
    "/libnvidia-opencl",
    "/liboclgrind",
    "/libpocl",
    "/libRusticlOpenCL",
];

/// A process is looked at less often as it gets older, down to once in this time.
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub struct Descendants {
    /// Children that the tool had before the program, such as a shell's for `2> >(tee log)`.
    strangers: HashSet<Pid>,
    /// The emulator's file.
    driver: String,
    /// When each living process was first seen, and when to look at it next.
    visits: HashMap<Pid, (Instant, Instant)>,
    /// The names of the processes that have another driver and not the emulator.
    unlinked: HashMap<Pid, String>,
}

impl Descendants {
    /// To be called before the program is started. From now on, its orphans become our children.
    pub fn watch() -> Self {
        // Where that is refused, orphans are not seen.
        let _ = set_child_subreaper(Some(getpid()));
        Self {
            strangers: children(getpid()).into_iter().collect(),
            driver: std::env::current_exe().unwrap_or_default().to_string_lossy().into(),
            visits: HashMap::new(),
            unlinked: HashMap::new(),
        }
    }

    /// Reaps every child that has ended. Returns the program's status if it is among them.
    pub fn reap(&mut self, program: Pid) -> Option<ExitStatus> {
        let mut exit = None;
        while let Ok(Some((child, status))) = wait(WaitOptions::NOHANG) {
            self.strangers.remove(&child);
            exit = exit.or((child == program).then(|| ExitStatus::from_raw(status.as_raw())));
        }
        exit
    }

    /// Looks at each process, and returns those that are our own children. `spared` is one that is not the program's.
    pub fn inspect(&mut self, spared: Option<Pid>) -> Vec<Pid> {
        let mut own = children(getpid());
        own.retain(|child| Some(*child) != spared && !self.strangers.contains(child));
        let now = Instant::now();
        let earlier = std::mem::take(&mut self.visits);
        let mut waiting = own.clone();
        while let Some(process) = waiting.pop() {
            let (first, mut next) = earlier.get(&process).copied().unwrap_or((now, now));
            if next <= now {
                self.check_link(process);
                next = now + LONGEST_PAUSE.min((now - first) / 8);
            }
            self.visits.insert(process, (first, next));
            waiting.extend(children(process));
        }
        own
    }

    fn check_link(&mut self, process: Pid) {
        let maps = read(process, "maps").unwrap_or_default();
        let maps = String::from_utf8_lossy(&maps);
        if maps.contains(&self.driver) {
            self.unlinked.remove(&process);
        } else if OTHER_DRIVERS.iter().any(|driver| maps.contains(driver)) {
            self.unlinked.extend(name(process).map(|name| (process, name)));
        }
    }

    pub fn unlinked(&self) -> impl Iterator<Item = &str> {
        self.unlinked.values().map(String::as_str)
    }
}

fn read(process: Pid, file: &str) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{}/{file}", process.as_raw_pid())).ok()
}

pub fn name(process: Pid) -> Option<String> {
    Some(String::from_utf8_lossy(&read(process, "comm")?).trim_end().into())
}

/// Each thread lists those that it has started.
fn children(process: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{}/task", process.as_raw_pid())).into_iter().flatten().flatten();
    let lists = String::from_iter(threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()));
    lists.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}
