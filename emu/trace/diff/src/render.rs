//! A difference as text.

use crate::{Difference, Place, Sample, Verdict, Writer};
use wavegrind_findings::text::{self, demangle, printable};

impl Difference {
    /// Which command it is.
    pub fn title(&self) -> String {
        let kernel = self.kernel.as_ref().map_or(String::new(), |kernel| format!(" `{}`", demangle(kernel)));
        format!("command {} ({}{kernel})", self.command, self.call)
    }

    /// Without a final newline.
    pub fn render(&self, colour: bool) -> String {
        let mut lines = Vec::from_iter(self.places.iter().flat_map(Place::lines));
        lines.extend(self.notes.iter().map(|note| format!("= note: {note}")));
        if self.verdict == Verdict::DeviceFault {
            lines.push(
                "= note: this is a suspicion: nothing else explains it, but the emulator could be wrong too".into(),
            );
        }
        lines.extend(self.help.iter().map(|help| format!("= help: {help}")));
        let body: String = lines.iter().flat_map(|text| text.lines()).map(|line| format!("\n  {line}")).collect();
        let text = format!("{}: {} on {}: {}{body}", self.verdict.name(), self.title(), self.device, self.message);
        let finding = self.finding.iter().map(|finding| text::render(finding, &self.host, colour));
        Vec::from_iter([printable(&text)].into_iter().chain(finding)).join("\n")
    }
}

impl Place {
    fn lines(&self) -> Vec<String> {
        let differ = if self.count == 1 { "element differs" } else { "elements differ" };
        let mut lines = vec![format!("{}: {} {differ}", self.name, self.count)];
        let width = self.samples.iter().map(|sample| sample.label.len()).max().unwrap_or(0);
        for Sample { label, expected, actual, writer, .. } in &self.samples {
            let by = writer.as_ref().map_or(String::new(), |writer| format!("; {}", writer.describe()));
            lines.push(format!("  {label:width$}  expected {expected}, got {actual}{by}"));
        }
        let written_at = self.samples.iter().find_map(|sample| sample.writer.as_ref()?.location.as_ref());
        lines.extend(written_at.map(|at| format!("  {} | {}", at.line, at.text.trim())));
        lines.extend(self.drawing.iter().map(|row| format!("  {row}")));
        let labels = ["where:"].into_iter().chain(std::iter::repeat(""));
        lines.extend(labels.zip(&self.map).map(|(label, row)| format!("  {label:6} {row}")));
        lines
    }
}

impl Writer {
    fn describe(&self) -> String {
        let [x, y, z] = self.work_item;
        let at = self.location.as_ref().map_or(String::new(), |at| format!(" at {}:{}", at.file, at.line));
        format!("written by work-item ({x}, {y}, {z}){at}")
    }
}
