//! The run's folder: the tool's end, and the files that both ends agree on.

use crate::counters::Counters;
use crate::{Config, Counter, Message, Recorded, SourceText, VARIABLE};
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use tempfile::{NamedTempFile, TempDir};
use wavegrind_threads::without_write_signals;

const CONFIG: &str = "config.json";
const COUNTERS: &str = "counters";
const LOG: &str = "log.jsonl";
/// A line for each provisional finding: its process and its slot.
const SETBACKS: &str = "setbacks";
/// The folder within it that the ICD loader is pointed at.
pub const VENDORS: &str = "vendors";

/// A temporary folder that only this user can open. It is removed when it is dropped.
pub fn private_folder() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("wavegrind-").permissions(Permissions::from_mode(0o700)).tempdir()
}

/// A run's private folder, removed when this is dropped.
pub struct Folder {
    directory: TempDir,
    counters: Counters,
    /// How much of the log has been read.
    position: u64,
}

impl Folder {
    pub fn create(config: &Config) -> io::Result<Self> {
        let directory = private_folder()?;
        fs::write(directory.path().join(CONFIG), serde_json::to_vec(config)?)?;
        fs::write(directory.path().join(LOG), "")?;
        let counters = Counters::create(&directory.path().join(COUNTERS), config.kernels.len())?;
        Ok(Self { directory, counters, position: 0 })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn count(&self, counter: Counter) -> u64 {
        self.counters.counter(counter).load(Relaxed)
    }

    /// Whether a kernel was launched that this pattern of [`Config::kernels`] matches.
    pub fn has_matched(&self, pattern: usize) -> bool {
        self.counters.slot(pattern).is_none_or(|launches| launches.load(Relaxed) > 0)
    }

    /// How often the finding has occurred so far in the process that recorded it.
    pub fn occurrences(&self, recorded: &Recorded) -> u64 {
        let count = recorded.slot.and_then(|slot| self.counters.slot(slot));
        count.map_or(recorded.finding.count, |count| count.load(Relaxed))
    }

    pub fn source(&self, name: &str) -> io::Result<String> {
        fs::read_to_string(self.path().join(name))
    }

    /// What has been recorded since the last call.
    pub fn read_new(&mut self) -> io::Result<Vec<Message>> {
        let mut log = BufReader::new(File::open(self.path().join(LOG))?);
        log.seek(SeekFrom::Start(self.position))?;
        let mut records = Vec::new();
        let mut line = Vec::new();
        while log.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.position += line.len() as u64;
            // A line is broken only if its writer was killed half-way.
            records.extend(serde_json::from_slice::<Message>(&line).ok());
            line.clear();
        }
        Ok(records)
    }
}

/// A process's end of the folder. It keeps no file open, since programs close descriptors that they do not know.
pub(crate) struct Link {
    pub folder: PathBuf,
    pub counters: Counters,
}

impl Link {
    /// The run's folder. A test runner may drop [`VARIABLE`] and keep the loader's variable, which leads there too.
    pub fn find() -> Option<PathBuf> {
        let vendors = std::env::var_os("OCL_ICD_VENDORS").map(PathBuf::from).filter(|path| path.ends_with(VENDORS));
        let around = vendors.and_then(|path| Some(path.parent()?.to_owned()));
        around.filter(|folder| folder.join(COUNTERS).is_file()).or_else(|| Some(std::env::var_os(VARIABLE)?.into()))
    }

    pub fn open(folder: &Path) -> io::Result<(Self, Config)> {
        let config = serde_json::from_slice(&fs::read(folder.join(CONFIG))?)?;
        Ok((Self { folder: folder.into(), counters: Counters::open(&folder.join(COUNTERS))? }, config))
    }

    pub fn append(&self, message: &Message) -> io::Result<()> {
        // One write keeps processes' lines apart; the leading newline ends any line that a killed one left open.
        let line = format!("\n{}\n", serde_json::to_string(message)?);
        self.append_to(LOG, &line)
    }

    /// Puts a source in the folder unless it is there, and returns its name.
    pub fn store(&self, source: &SourceText) -> io::Result<String> {
        let path = self.folder.join(&source.name);
        if !path.exists() {
            // Another process may be storing the same, while the tool reads it.
            let mut file = NamedTempFile::new_in(&self.folder)?;
            without_write_signals(|| file.write_all(source.text.as_bytes()))?;
            file.persist(path)?;
        }
        Ok(source.name.clone())
    }

    fn append_to(&self, name: &str, line: &str) -> io::Result<()> {
        let open = || File::options().create(true).append(true).open(self.folder.join(name));
        without_write_signals(|| open()?.write_all(line.as_bytes()))
    }

    pub fn publish_setback(&self, slot: usize) {
        // If this fails, only this process can withdraw it.
        let _ = self.append_to(SETBACKS, &format!("{} {slot}\n", std::process::id()));
    }

    pub fn withdraw_ancestors_setbacks(&self) {
        let Ok(setbacks) = fs::read_to_string(self.folder.join(SETBACKS)) else { return };
        let ancestors = Vec::from_iter(std::iter::successors(parent_of("self"), |process| parent_of(process)));
        for (process, slot) in setbacks.lines().filter_map(|line| line.split_once(' ')) {
            let slot = slot.parse().ok().filter(|_| ancestors.iter().any(|ancestor| ancestor == process));
            slot.and_then(|slot| self.counters.slot(slot)).inspect(|count| count.store(0, Relaxed));
        }
    }
}

fn parent_of(process: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    Some(String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().into())
}
