//! The parts of a C file, as they grow.

const BYTES_PER_LINE: usize = 24;

#[derive(Default)]
pub struct Text {
    pub data: String,
    pub body: String,
    pub cleanup: String,
}

impl Text {
    pub fn line(&mut self, statement: String) {
        self.body += &format!("    {statement}\n");
    }

    /// Runs at the end, before what was added earlier.
    pub fn finally(&mut self, statement: String) {
        self.cleanup.insert_str(0, &format!("    {statement}\n"));
    }

    /// A call that returns a value, and takes its error code last.
    pub fn create(&mut self, ty: &str, name: &str, function: &str, arguments: &str) {
        self.line(format!("{ty} {name} = {function}({arguments}, &code);"));
        self.line(format!("check(\"{function}\", code);"));
    }

    /// A `clEnqueue*` call with no events.
    pub fn enqueue(&mut self, what: &str, arguments: &str) {
        self.line(format!("CHECK(clEnqueue{what}(queue, {arguments}, 0, NULL, NULL));"));
    }

    /// An array that holds the bytes from `start` on. Lines of zeros are left out.
    pub fn array(&mut self, name: &str, start: usize, bytes: &[u8]) {
        let line = |(number, bytes): (usize, &[u8])| {
            let numbers = Vec::from_iter(bytes.iter().map(u8::to_string)).join(",");
            bytes
                .iter()
                .any(|&byte| byte != 0)
                .then(|| format!("    [{}] = {numbers},\n", start + number * BYTES_PER_LINE))
        };
        let lines: String = bytes.chunks(BYTES_PER_LINE).enumerate().filter_map(line).collect();
        let value = if lines.is_empty() { lines } else { format!(" = {{\n{lines}}}") };
        self.data += &format!("unsigned char {name}[{}]{value};\n\n", start + bytes.len());
    }

    pub fn string(&mut self, name: &str, text: &[u8]) {
        let lines = text.split_inclusive(|&byte| byte == b'\n').map(|line| format!("\n    {}", quoted(line)));
        self.data += &format!("const char *{name} = \"\"{};\n\n", lines.collect::<String>());
    }
}

/// A string literal. Whatever a trace holds, it cannot become code.
pub fn quoted(text: &[u8]) -> String {
    let escape = |(at, &byte): (usize, &u8)| match byte {
        b'\n' => "\\n".into(),
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        // Two of these would begin a trigraph.
        b'?' if text[..at].ends_with(b"?") => "\\?".into(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.iter().enumerate().map(escape).collect::<String>())
}

/// Text that cannot end the comment that it is put in.
pub fn comment(text: &str) -> String {
    text.replace(|character: char| character.is_control() || "*\\?".contains(character), " ")
}
