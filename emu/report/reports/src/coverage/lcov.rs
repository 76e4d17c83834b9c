//! LCOV's tracefile, for `genhtml` and coverage services. A count is 1 for what has run, however often.

use super::{Coverage, File};
use wavegrind_findings::text::printable;

const TEST_NAME: &str = "TN:wavegrind\n";

/// Whether a file that begins so is one of these reports.
pub fn is_report(head: &str) -> bool {
    head.starts_with(TEST_NAME)
}

/// `save` is given the name and the text of each generated source, and returns its path.
pub fn write<E>(coverage: &Coverage, mut save: impl FnMut(&str, &str) -> Result<String, E>) -> Result<String, E> {
    let mut text = TEST_NAME.to_owned();
    for (name, file) in &coverage.files {
        let path = file.text.as_ref().map_or(Ok(name.clone()), |text| save(name, text))?;
        text.extend(record(&path, file).into_iter().map(|line| printable(&line).replace('\n', "\\n") + "\n"));
    }
    Ok(text)
}

fn record(path: &str, File { lines, functions, .. }: &File) -> Vec<String> {
    let mut record = vec![format!("SF:{path}")];
    record.extend(functions.iter().map(|(name, (line, _))| format!("FN:{line},{name}")));
    record.extend(functions.iter().map(|(name, &(_, has_run))| format!("FNDA:{},{name}", u8::from(has_run))));
    record.push(format!("FNF:{}", functions.len()));
    record.push(format!("FNH:{}", functions.values().filter(|(_, has_run)| *has_run).count()));
    record.extend(lines.iter().map(|(line, &has_run)| format!("DA:{line},{}", u8::from(has_run))));
    record.push(format!("LF:{}", lines.len()));
    record.push(format!("LH:{}", lines.values().filter(|has_run| **has_run).count()));
    record.push("end_of_record".into());
    record
}
