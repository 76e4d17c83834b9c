//! Reads files, carrying out their directives.

use crate::macros::Meaning;
use crate::{Kind, Pragma, Preprocessor, Symbol, Token, literal};
use wavegrind_source::Span;

/// An `#if` whose `#endif` has not been reached.
pub(crate) struct Conditional {
    start: Span,
    was_taken: bool,
    has_else: bool,
}

impl Preprocessor<'_> {
    /// The next token that is not part of a directive. The end of each file is a token.
    pub(crate) fn next_from_file(&mut self) -> Token {
        loop {
            let token = self.lex();
            if !self.spend(1, token.span) || self.diagnostics.is_full() {
                self.has_stopped = true;
                return Token::end(token.span);
            } else if token.kind != Kind::Hash || !token.starts_line {
                return token;
            }
            self.file.lexer.in_directive = true;
            let name = self.lex();
            self.directive(name);
        }
    }

    fn lex(&mut self) -> Token {
        self.file.lexer.next(&mut self.symbols)
    }

    pub(crate) fn rest_of_directive(&mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.lex()).take_while(|token| token.kind != Kind::End).collect()
    }

    pub(crate) fn end_directive(&mut self) {
        while self.file.lexer.in_directive && self.file.lexer.scan().kind != Kind::End {}
        self.file.lexer.in_directive = false;
        self.pending.clear();
    }

    /// Reports what the current file leaves open.
    pub(crate) fn end_file(&mut self) {
        if let Some(comment) = self.file.lexer.open_comment {
            self.diagnostics.error(comment, "unterminated /* comment");
        }
        for conditional in self.file.conditionals.drain(..) {
            self.diagnostics.error(conditional.start, "unterminated conditional directive");
        }
    }

    fn directive(&mut self, name: Token) {
        match self.symbols.bytes(name.symbol) {
            b"" => {}
            b"define" => {
                if let Some(name) = self.macro_name() {
                    let tokens = self.rest_of_directive();
                    self.define(name, &tokens);
                }
            }
            b"undef" => {
                if let Some(name) = self.macro_name() {
                    self.entry(name.symbol).meaning = Meaning::Undefined;
                }
            }
            b"include" => return self.include(name),
            b"if" | b"ifdef" | b"ifndef" => {
                self.file.conditionals.push(Conditional { start: name.span, was_taken: false, has_else: false });
                self.branch(name);
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif" => self.branch(name),
            b"pragma" => {
                let tokens = self.rest_of_directive();
                self.pragma(tokens);
            }
            b"line" => self.line(name, None),
            _ if name.kind == Kind::Number => self.line(name, Some(name)),
            kind @ (b"error" | b"warning") => {
                let message = String::from_utf8_lossy(&self.file.lexer.rest_of_line()).into_owned();
                match kind {
                    b"error" => self.diagnostics.error(name.span, message),
                    _ => self.diagnostics.warning(name.span, message),
                }
            }
            _ => self.error_about(name, "invalid preprocessing directive '#{}'"),
        }
        self.end_directive();
    }

    fn macro_name(&mut self) -> Option<Token> {
        let name = self.lex();
        if name.kind == Kind::Identifier && name.symbol != Symbol::DEFINED {
            return Some(name);
        }
        self.diagnostics.error(name.span, "expected a macro name");
        None
    }

    /// Follows the branches of a conditional until one is taken or it ends.
    fn branch(&mut self, mut name: Token) {
        while !self.enters_branch(name) {
            self.end_directive();
            let Some(next) = self.skip_to_next_branch() else { return };
            name = next;
        }
    }

    /// Whether the text after this directive is compiled.
    fn enters_branch(&mut self, name: Token) -> bool {
        let Some(mut conditional) = self.file.conditionals.pop() else {
            self.error_about(name, "#{} without #if");
            return true;
        };
        let is_taken = match self.symbols.bytes(name.symbol) {
            b"endif" => return true,
            _ if conditional.has_else => {
                self.error_about(name, "#{} after #else");
                false
            }
            b"else" => {
                conditional.has_else = true;
                !conditional.was_taken
            }
            _ if conditional.was_taken => false,
            b"ifdef" | b"elifdef" => self.macro_name().is_some_and(|name| self.is_defined(name.symbol)),
            b"ifndef" | b"elifndef" => self.macro_name().is_some_and(|name| !self.is_defined(name.symbol)),
            _ => self.condition(),
        };
        conditional.was_taken |= is_taken;
        self.file.conditionals.push(conditional);
        is_taken
    }

    /// Returns the name of the conditional's next directive.
    fn skip_to_next_branch(&mut self) -> Option<Token> {
        let mut depth = 0u32;
        loop {
            let token = self.file.lexer.scan();
            if token.kind == Kind::End || !self.spend(1, token.span) {
                return None;
            } else if token.kind != Kind::Hash || !token.starts_line {
                continue;
            }
            self.file.lexer.in_directive = true;
            let name = self.lex();
            match self.symbols.bytes(name.symbol) {
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif" if depth == 0 => return Some(name),
                b"endif" => depth -= 1,
                _ => {}
            }
            self.end_directive();
        }
    }

    /// `#line 12 "file"`, or `# 12 "file"`, whose number has been read.
    fn line(&mut self, name: Token, number: Option<Token>) {
        let tokens: Vec<Token> = number.into_iter().chain(self.rest_of_directive()).collect();
        let tokens = self.expand_all(&tokens);
        let Some(line) = tokens.first().and_then(|token| self.symbols.text(token.symbol).parse().ok()) else {
            return self.diagnostics.error(name.span, "#line needs a line number");
        };
        let file = tokens.get(1).and_then(|&token| self.string_value(token));
        self.sources.mark_line(self.file.lexer.next_line(), line, file);
    }

    fn string_value(&self, token: Token) -> Option<String> {
        let bytes = (token.kind == Kind::String).then(|| literal::string(self.symbols.bytes(token.symbol)))?.ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(crate) fn pragma(&mut self, tokens: Vec<Token>) {
        let Some(first) = tokens.first() else { return };
        let operand = tokens.get(2).and_then(|&token| self.string_value(token));
        let operand = operand.map(|name| self.symbols.intern(name.as_bytes()));
        match (self.symbols.bytes(first.symbol), operand) {
            (b"once", _) => self.included_once.push(self.file.lexer.text().clone()),
            (b"push_macro", Some(name)) => {
                let meaning = self.entry(name).meaning.clone();
                self.saved_macros.push((name, meaning));
            }
            (b"pop_macro", Some(name)) => {
                if let Some(index) = self.saved_macros.iter().rposition(|saved| saved.0 == name) {
                    self.entry(name).meaning = self.saved_macros.remove(index).1;
                }
            }
            (b"pack", _) => {
                let tokens = [*first].into_iter().chain(self.expand_all(&tokens[1..])).collect();
                self.pragmas.push(Pragma { before: self.output.len(), tokens })
            }
            _ => self.pragmas.push(Pragma { before: self.output.len(), tokens }),
        }
    }
}
