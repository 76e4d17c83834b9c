//! Comments in kernel source that allow a kind of finding on their line: `// wavegrind: allow data-race`.

use crate::{Finding, Kind, Location};
use wavegrind_preprocess::scan;

const MARK: &str = "wavegrind:";

impl Finding {
    /// Whether a line that it shows has a comment that allows its kind.
    pub fn is_allowed_by_comment(&self) -> bool {
        self.named_in_comments().any(|kind| kind == Ok(self.kind))
    }

    /// What is wrong with such comments, which therefore allow nothing.
    pub fn mistakes_in_comments(&self) -> impl Iterator<Item = String> {
        self.named_in_comments().filter_map(Result::err).map(|error| format!("the comment names an {error}"))
    }

    fn named_in_comments(&self) -> impl Iterator<Item = Result<Kind, String>> {
        let places = self.locations.iter().flat_map(|at| std::iter::once(at).chain(&at.chain));
        places.filter(|at| at.text.contains(MARK)).flat_map(named_at)
    }
}

/// Of a long line, only the statement at the place counts.
fn named_at(at: &Location) -> Vec<Result<Kind, String>> {
    let text = at.statement();
    // Comments are what lies between tokens.
    let gaps = scan(text.as_bytes()).scan(0, |end, token| {
        let start = std::mem::replace(end, token.span.end as usize);
        Some(text.get(start..token.span.start as usize).unwrap_or_default())
    });
    let lists = gaps.flat_map(|gap| gap.split(MARK).skip(1)).filter_map(|rest| rest.trim_start().strip_prefix("allow"));
    lists.flat_map(names).map(str::parse).collect()
}

/// The names at the start of a text, with commas between them. Anything else begins the reason.
fn names(list: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for item in list.trim_start_matches([' ', '\t', '(']).split(',').map(str::trim) {
        let end = item.find(|c: char| !c.is_alphanumeric() && c != '-' && c != '_').unwrap_or(item.len());
        names.push(&item[..end]);
        if end < item.len() {
            break;
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity;

    fn race_on(text: &str) -> Finding {
        let at = Location { text: text.into(), column: 1, ..Location::default() };
        Finding { locations: vec![at], ..Finding::new(Kind::DataRace, Severity::Error, "") }
    }

    #[test]
    fn only_a_comment_that_names_the_kind_allows_it() {
        for (text, is_allowed) in [
            ("a[0] = 1; // wavegrind: allow data-race", true),
            ("a[0] = 1; //wavegrind:allow(overflow, data-race): only an estimate", true),
            ("a[0] = /* wavegrind: allow data-race */ 1;", true),
            ("a[0] = 1; // wavegrind: allow overflow: it wraps, data-race", false),
            ("a[0] = 1; // wavegrind: allow", false),
            (&format!("if (n) {{ a[0] = 1; }} // wavegrind: allow data-race: {}", "why ".repeat(40)), true),
            ("a[0] = printf(\"// wavegrind: allow data-race\");", false),
            (&format!("a[0] = 1; {} // wavegrind: allow data-race", "b[0] = 1; ".repeat(20)), false),
        ] {
            assert_eq!(race_on(text).is_allowed_by_comment(), is_allowed, "{text}");
        }
    }

    #[test]
    fn a_misspelt_kind_is_pointed_out() {
        let mistakes = Vec::from_iter(race_on("f(); // wavegrind: allow data_race").mistakes_in_comments());
        assert_eq!(mistakes, ["the comment names an unknown kind `data_race`; did you mean `data-race`?"]);
    }
}
