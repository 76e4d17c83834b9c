//! The processes under the program: those that outlive it, and those that have lost their link to the run.

use rustix::process::{Pid, WaitOptions, getpid, set_child_subreaper, wait};
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

/// The ICD loader's file, whichever vendor's it is and wherever it is bundled.
const LOADER: &str = "/libOpenCL";

pub struct Descendants {
    /// Children that the tool had before the program, such as a shell's for `2> >(tee log)`.
    strangers: HashSet<Pid>,
    /// The variable that leads a process to the emulator, as an entry of an environment.
    link: Vec<u8>,
    /// The emulator's file.
    driver: String,
    /// The names of the processes that have the loader and not that variable.
    unlinked: HashMap<Pid, String>,
}

impl Descendants {
    /// To be called before the command is started. From now on, its orphans become our children.
    pub fn watch(command: &Command) -> Self {
        // Where that is refused, orphans are not seen.
        let _ = set_child_subreaper(Some(getpid()));
        let vendors = command.get_envs().find_map(|(name, value)| value.filter(|_| name == "OCL_ICD_VENDORS"));
        Self {
            strangers: children(getpid()).into_iter().collect(),
            link: [&b"OCL_ICD_VENDORS="[..], vendors.map_or(&[][..], OsStr::as_bytes)].concat(),
            driver: std::env::current_exe().unwrap_or_default().to_string_lossy().into(),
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
        let mut waiting = own.clone();
        while let Some(process) = waiting.pop() {
            self.check_link(process);
            waiting.extend(children(process));
        }
        own
    }

    fn check_link(&mut self, process: Pid) {
        if self.is_linked(process) {
            return;
        }
        let maps = String::from_utf8_lossy(&read(process, "maps").unwrap_or_default()).into_owned();
        // A process that sets its title overwrites the environment that others see, and keeps the one that it uses.
        if maps.contains(&self.driver) {
            self.unlinked.remove(&process);
        } else if maps.contains(LOADER) && !self.is_linked(process) && is_running(process) {
            // The tests are made again, since the environment reads as empty during an `exec` or an exit.
            self.unlinked.extend(name(process).map(|name| (process, name)));
        }
    }

    /// Whether it belongs to this run or to one inside it. What cannot be read is not accused.
    fn is_linked(&self, process: Pid) -> bool {
        let Some(environment) = read(process, "environ") else { return true };
        let value =
            |name: &str| environment.split(|&byte| byte == 0).find_map(|entry| entry.strip_prefix(name.as_bytes()));
        let inner_run = value(&format!("{}=", wavegrind_session::VARIABLE)).zip(value("OCL_ICD_VENDORS="));
        environment.split(|&byte| byte == 0).any(|entry| entry == self.link)
            || inner_run.is_some_and(|(folder, vendors)| vendors.starts_with(folder))
    }

    pub fn unlinked(&self) -> impl Iterator<Item = &str> {
        self.unlinked.values().map(String::as_str)
    }
}

fn read(process: Pid, file: &str) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{}/{file}", process.as_raw_pid())).ok()
}

fn is_running(process: Pid) -> bool {
    read(process, "cmdline").is_some_and(|line| !line.is_empty())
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
