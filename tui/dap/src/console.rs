//! Expressions for hovers and watches, and the console, which also takes the debugger's own commands.

use crate::adapter::Adapter;
use crate::stops::Motion;
use crate::variables::{Format, describe};
use anyhow::{Context, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use wavegrind_findings::text::printable;
use wavegrind_model::{COMMANDS, Reply, Request, Viewpoint, names_command};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluate {
    expression: String,
    frame_id: Option<usize>,
    context: Option<String>,
    #[serde(default)]
    format: Format,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Completions {
    text: String,
    frame_id: Option<usize>,
}

fn first_word(text: &str) -> &str {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default()
}

impl Adapter<'_> {
    /// In the console, what is both an expression and a command is taken for the expression: `n`, `i` or `x`.
    pub fn evaluate(&mut self, arguments: Evaluate) -> Result<Value> {
        let text = arguments.expression.trim();
        let viewpoint = self.viewpoint(arguments.frame_id)?;
        let debugger = self.debugger()?;
        let datum = viewpoint.context("no kernel is running").and_then(|viewpoint| {
            debugger.viewing(viewpoint, |debugger| debugger.datum(text)).map(|datum| (viewpoint, datum))
        });
        match datum {
            Ok((viewpoint, datum)) => {
                let child = debugger.viewing(viewpoint, |own| describe(own, viewpoint, datum, arguments.format.hex))?;
                let mut body = self.traits(&child);
                body["result"] = child.text.into();
                Ok(body)
            }
            Err(error) if arguments.context.as_deref() == Some("repl") => self.command(text, viewpoint, error),
            Err(error) => Err(error),
        }
    }

    fn variable_names(&mut self, viewpoint: Option<Viewpoint>) -> Result<Vec<String>> {
        let Some(viewpoint) = viewpoint else { return Ok(Vec::new()) };
        self.debugger()?.viewing(viewpoint, |debugger| {
            Ok(debugger.rerun().into_iter().flat_map(|rerun| rerun.variable_names()).map(String::from).collect())
        })
    }

    /// `as_expression` is what is wrong with the line as an expression.
    fn command(&mut self, line: &str, viewpoint: Option<Viewpoint>, as_expression: Error) -> Result<Value> {
        // `c + typo` is a mistake in an expression, if there is a variable `c`.
        let word = first_word(line);
        let is_variable = self.variable_names(viewpoint)?.iter().any(|name| name == word);
        let goes_on_as_command =
            line[word.len()..].trim_start().starts_with(|next: char| next.is_alphanumeric() || next == '/');
        if viewpoint.is_some() && (!names_command(line) || is_variable && !goes_on_as_command) {
            return Err(as_expression);
        }
        let debugger = self.debugger()?;
        let before = debugger.time();
        if let Some(Viewpoint { wave, frame, .. }) = viewpoint {
            debugger.request(Request::LatestStop(wave))?;
            debugger.request(Request::Frame(frame))?;
        }
        let outcome = debugger.execute(line);
        // A command that fails or only looks may have gone somewhere too.
        let has_moved = debugger.time() != before || outcome.as_ref().is_ok_and(|reply| reply.has_moved);
        let position = debugger.position();
        self.motion = has_moved.then(|| Motion::Made(Reply::default()));
        let reply = outcome?;
        if reply.wants_to_quit {
            self.client.event("terminated", json!({}));
        }
        let texts = [Some(reply.text.clone()).filter(|text| !text.is_empty()), reply.has_moved.then_some(position)];
        self.motion = has_moved.then(|| Motion::Made(Reply { text: String::new(), ..reply }));
        let result = printable(&Vec::from_iter(texts.into_iter().flatten()).join("\n"));
        Ok(json!({ "result": result, "variablesReference": 0 }))
    }

    /// The editor picks those that fit what has been typed.
    pub fn completions(&mut self, arguments: Completions) -> Result<Value> {
        let viewpoint = self.viewpoint(arguments.frame_id)?;
        let variables =
            self.variable_names(viewpoint)?.into_iter().map(|name| json!({ "label": name, "type": "variable" }));
        let is_first_word = arguments.text.trim_start().chars().all(|letter| letter.is_alphabetic() || letter == '-');
        let commands = COMMANDS.iter().filter(|_| is_first_word);
        let commands = commands.map(|own| json!({ "label": own.names[0], "type": "keyword", "detail": own.help }));
        Ok(json!({ "targets": Vec::from_iter(variables.chain(commands)) }))
    }
}
