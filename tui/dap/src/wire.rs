//! Messages as the protocol frames them: a header with the length, and then JSON.

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::io::{BufRead, Read, Write};
use wavegrind_findings::text::printable;

const MAX_MESSAGE_BYTES: usize = 16 << 20;
const MAX_HEADER_BYTES: u64 = 1024;
/// The protocol's word for a request that was cancelled.
pub const CANCELLED: &str = "cancelled";

#[derive(Clone, Deserialize)]
pub struct Message {
    pub seq: i64,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    pub command: String,
    #[serde(default)]
    pub arguments: Value,
}

impl Message {
    pub fn is_request(&self) -> bool {
        self.kind == "request"
    }

    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        let given = if self.arguments.is_null() { &json!({}) } else { &self.arguments };
        T::deserialize(given).with_context(|| format!("the arguments of `{}` are wrong", self.command))
    }
}

/// The next message's bytes, or `None` at the end of the input. After an error, the next message cannot be found.
pub fn read(input: &mut impl BufRead) -> Result<Option<Vec<u8>>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line);
        if line.trim().is_empty() {
            break;
        }
        let (name, value) =
            line.split_once(':').filter(|(name, _)| name.starts_with(char::is_alphabetic)).with_context(|| {
                format!(
                    "expected a header of the Debug Adapter Protocol, not `{}`; an editor starts this command",
                    line.trim()
                )
            })?;
        if name.eq_ignore_ascii_case("Content-Length") {
            length = Some(value.trim().parse::<usize>().with_context(|| format!("`{}` is no length", value.trim()))?);
        }
    }
    let length = length.context("a message has no Content-Length")?;
    ensure!(length <= MAX_MESSAGE_BYTES, "a message has {length} bytes, and the limit is {MAX_MESSAGE_BYTES}");
    let mut bytes = vec![0; length];
    input.read_exact(&mut bytes).context("the input ends within a message")?;
    Ok(Some(bytes))
}

/// The protocol has absent fields, and only one that may be null.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, field| !field.is_null() || name == "dataId");
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

struct Output {
    stream: Box<dyn Write + Send>,
    last_seq: i64,
}

/// The editor, which any thread may write to.
pub struct Client(Mutex<Output>);

impl Client {
    pub fn new(stream: impl Write + Send + 'static) -> Self {
        Self(Mutex::new(Output { stream: Box::new(stream), last_seq: 0 }))
    }

    fn send(&self, mut message: Value) {
        let mut output = self.0.lock();
        output.last_seq += 1;
        message["seq"] = output.last_seq.into();
        drop_nulls(&mut message);
        let text = message.to_string();
        // An editor that has gone has closed our input too, and that ends the session.
        _ = output.stream.write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
        _ = output.stream.flush();
    }

    pub fn respond(&self, request: &Message, outcome: Result<Value>) {
        let mut response = json!({
            "type": "response",
            "request_seq": request.seq,
            "command": request.command,
            "success": outcome.is_ok(),
        });
        match outcome {
            Ok(body) => response["body"] = body,
            Err(error) => {
                response["message"] = format!("{error:#}").into();
                response["body"] = json!({});
            }
        }
        self.send(response);
    }

    pub fn event(&self, event: &str, body: Value) {
        self.send(json!({ "type": "event", "event": event, "body": body }));
    }

    pub fn output(&self, category: &str, text: &str) {
        self.event("output", json!({ "category": category, "output": text }));
    }

    /// Writes our own words to the editor's console.
    pub fn say(&self, text: &str) {
        if !text.is_empty() {
            self.output("console", &(printable(text) + "\n"));
        }
    }
}
