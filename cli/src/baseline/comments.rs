//! The comments between the rules of a suppressions file, and which rule each belongs to.

use std::ops::Range;

pub struct Comments {
    /// What comes before the first rule.
    pub head: Gap,
    /// What follows each rule.
    pub gaps: Vec<Gap>,
}

#[derive(Default)]
pub struct Gap {
    /// On the previous rule's last line, and on those right under it.
    pub after_previous: String,
    /// The lines that an empty one sets apart from both rules. They belong to the file.
    pub free: Vec<String>,
    /// The lines right above the next rule, each with its ending.
    pub above_next: String,
    /// Whether those are right under the previous rule too, so that they may be about either.
    pub is_tight: bool,
}

/// Stands for the line of `version` among the head's free lines.
const VERSION_KEY: &str = "version";

impl Comments {
    /// `rules` are their bytes in the text.
    pub fn around(text: &str, rules: impl Iterator<Item = Range<usize>>) -> Self {
        let mut gaps = Vec::new();
        let mut start = 0;
        for rule in rules {
            gaps.push(Gap::new(&text[start..rule.start], !gaps.is_empty(), true));
            start = rule.end;
        }
        gaps.push(Gap::new(&text[start..], !gaps.is_empty(), false));
        Self { head: gaps.remove(0), gaps }
    }
}

impl Gap {
    fn new(text: &str, has_previous: bool, has_next: bool) -> Self {
        // No string lies between the rules, so a `#` begins a comment.
        let keep = |line: &str| {
            let (code, comment) = line.trim_end().split_at(line.find('#').unwrap_or(line.trim_end().len()));
            match code.contains(VERSION_KEY) && !has_previous {
                true => format!("{VERSION_KEY} {comment}"),
                false => comment.to_owned(),
            }
        };
        let mut lines = Vec::from_iter(text.split('\n').map(keep));
        let mut gap = Self::default();
        if has_previous {
            let beside = lines.remove(0);
            gap.after_previous = if beside.is_empty() { beside } else { format!(" {beside}") };
        }
        if has_next {
            // The last is what the rule's own line starts with.
            lines.pop();
            let first = lines.iter().rposition(|line| !line.starts_with('#')).map_or(0, |other| other + 1);
            gap.above_next = lines.drain(first..).map(|line| line + "\n").collect();
            gap.is_tight = lines.is_empty();
        }
        let under = lines.iter().take_while(|line| has_previous && !line.is_empty()).count();
        gap.after_previous.extend(lines.drain(..under).map(|line| format!("\n{line}")));
        gap.free = lines.join("\n").trim().lines().map(String::from).collect();
        gap
    }

    /// Spells out the line of `version`, which comes first if the old file had it elsewhere.
    pub fn place_version(&mut self, version: &str) {
        match self.free.iter_mut().find(|line| line.starts_with(VERSION_KEY)) {
            Some(line) => *line = line.replacen(VERSION_KEY, version, 1).trim_end().into(),
            None => self.free.insert(0, version.into()),
        }
    }
}
