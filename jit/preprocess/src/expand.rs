//! Macro expansion. A macro's replacement is pushed back on the input, above a mark that says where it ends.

use crate::lexer::{Lexer, tokenize};
use crate::macros::{Dynamic, Macro, Meaning, Piece};
use crate::{Kind, MAX_MACRO_NESTING, MAX_REPLACEMENT_TOKENS, MAX_TOKENS, Preprocessor, Symbol, Token};
use wavegrind_source::Span;

/// What is read before the file goes on.
#[derive(Clone, Copy)]
pub(crate) enum Pending {
    Token(Token),
    EndOfMacro(Symbol),
}

#[derive(Default)]
struct Argument {
    written: Vec<Token>,
    expanded: Option<Vec<Token>>,
}

/// One use of a macro, while its body is being filled in.
struct Use<'a> {
    definition: &'a Macro,
    arguments: Vec<Argument>,
    /// Whether no argument at all, not even an empty one, was given for the `...`.
    omits_variadic: bool,
    call: Span,
    expansion: u32,
}

impl Use<'_> {
    /// A token of the body, as it appears in this use.
    fn locate(&self, token: Token) -> Token {
        let span = if self.expansion == 0 { self.call } else { Span { expansion: self.expansion, ..token.span } };
        Token { span, ..token }
    }

    fn is_variadic_parameter(&self, piece: &Piece) -> bool {
        self.definition.is_variadic && matches!(piece, Piece::Parameter(_, index) if index + 1 == self.arguments.len())
    }
}

impl Preprocessor<'_> {
    /// The next token, not expanded.
    pub(crate) fn next_raw(&mut self) -> Token {
        while let Some(pending) = self.pending.pop() {
            match pending {
                Pending::Token(token) => return token,
                Pending::EndOfMacro(name) => self.macros[name.index()].is_active = false,
            }
        }
        self.next_from_file()
    }

    fn next_is_open_paren(&mut self) -> bool {
        let next = self.pending.iter().rev().find_map(|pending| match pending {
            Pending::Token(token) => Some(token.kind),
            Pending::EndOfMacro(_) => None,
        });
        match next {
            Some(kind) => kind == Kind::OpenParen,
            None => self.file.lexer.next_is_open_paren(),
        }
    }

    /// The next token that is not a macro.
    pub(crate) fn next_expanded(&mut self) -> Token {
        let mut follows_space = false;
        loop {
            let mut token = self.next_raw();
            token.follows_space |= follows_space;
            if token.kind != Kind::Identifier || token.is_spent || self.has_stopped || !self.try_expand(&mut token) {
                return token;
            }
            follows_space = token.follows_space;
        }
    }

    fn try_expand(&mut self, name: &mut Token) -> bool {
        let entry = self.entry(name.symbol);
        match &entry.meaning {
            Meaning::Unknown | Meaning::Undefined => return false,
            _ if entry.is_active => {
                name.is_spent = true;
                return false;
            }
            &Meaning::Dynamic(dynamic) => return self.expand_dynamic(dynamic, *name),
            Meaning::Macro(definition) => {
                let definition = definition.clone();
                if definition.parameters.is_some() && !self.next_is_open_paren() {
                    return false;
                }
                self.expand(&definition, *name);
            }
        }
        true
    }

    fn expand(&mut self, definition: &Macro, name: Token) {
        let mut usage = Use { definition, arguments: Vec::new(), omits_variadic: false, call: name.span, expansion: 0 };
        if let Some(parameters) = &definition.parameters
            && !self.read_arguments(&mut usage, name, parameters.len())
        {
            return;
        }
        if definition.name != Span::default() && !definition.body.is_empty() {
            usage.expansion = self.sources.add_expansion(definition.name, usage.call);
        }
        let mut tokens = Vec::with_capacity(definition.body.len());
        self.substitute(&mut usage, &definition.body, &mut tokens);
        if let Some(first) = tokens.first_mut() {
            first.follows_space = false;
        }
        self.macros[name.symbol.index()].is_active = true;
        self.pending.push(Pending::EndOfMacro(name.symbol));
        self.push_back(&tokens);
    }

    fn push_back(&mut self, tokens: &[Token]) {
        self.pending.extend(tokens.iter().rev().map(|&token| Pending::Token(token)));
    }

    /// Counts tokens against the limit, and returns whether to go on.
    pub(crate) fn spend(&mut self, tokens: usize, span: Span) -> bool {
        self.tokens_spent += tokens;
        if self.tokens_spent > MAX_TOKENS {
            self.stop(span, format!("the program expands to more than {MAX_TOKENS} tokens"));
        }
        !self.has_stopped
    }

    /// Reads from an opening parenthesis to its match, splitting at the first `commas` commas.
    fn read_groups(&mut self, name: Token, commas: usize) -> Option<(Vec<Vec<Token>>, Span)> {
        let mut groups = Vec::new();
        let mut group = Vec::new();
        let mut depth = 0u32;
        self.next_raw();
        loop {
            let mut token = self.next_raw();
            match token.kind {
                Kind::End => {
                    self.push_back(&[token]);
                    self.error_about(name, "the arguments of macro '{}' are not closed");
                    return None;
                }
                Kind::CloseParen if depth == 0 => {
                    groups.push(group);
                    return Some((groups, self.sources.join(name.span, token.span)));
                }
                Kind::Comma if depth == 0 && groups.len() < commas => {
                    groups.push(std::mem::take(&mut group));
                    continue;
                }
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                Kind::Identifier => token.is_spent |= self.entry(token.symbol).is_active,
                _ => {}
            }
            group.push(token);
        }
    }

    fn read_arguments(&mut self, usage: &mut Use, name: Token, wanted: usize) -> bool {
        let is_variadic = usage.definition.is_variadic;
        self.open_calls += 1;
        let read = self.read_groups(name, if is_variadic { wanted - 1 } else { wanted });
        self.open_calls -= 1;
        let Some((mut groups, call)) = read else { return false };
        if wanted == 0 && groups[0].is_empty() {
            groups.clear();
        } else if is_variadic && groups.len() + 1 == wanted {
            usage.omits_variadic = true;
            groups.push(Vec::new());
        }
        if groups.len() != wanted {
            let amount = if groups.len() < wanted { "few" } else { "many" };
            self.error_about(name, &format!("too {amount} arguments for macro '{{}}', which takes {wanted}"));
            return false;
        }
        usage.call = call;
        usage.arguments = groups.into_iter().map(|written| Argument { written, expanded: None }).collect();
        true
    }

    /// Expands tokens on their own, as if nothing followed them.
    pub(crate) fn expand_all(&mut self, tokens: &[Token]) -> Vec<Token> {
        let Some(first) = tokens.first() else { return Vec::new() };
        if self.nesting == MAX_MACRO_NESTING {
            self.stop(first.span, format!("macro arguments are nested more than {MAX_MACRO_NESTING} deep"));
        }
        if !self.spend(tokens.len() / 4, first.span) {
            return Vec::new();
        }
        self.nesting += 1;
        self.push_back(&[Token::end(first.span)]);
        self.push_back(tokens);
        let expanded = std::iter::repeat_with(|| self.next_expanded()).take_while(|token| token.kind != Kind::End);
        let expanded = expanded.collect();
        self.nesting -= 1;
        expanded
    }

    fn expanded_argument<'u>(&mut self, usage: &'u mut Use, index: usize) -> &'u [Token] {
        let Argument { written, expanded } = &mut usage.arguments[index];
        if written.iter().any(|token| token.kind == Kind::Identifier && self.is_defined(token.symbol)) {
            expanded.get_or_insert_with(|| self.expand_all(written))
        } else {
            written
        }
    }

    fn substitute(&mut self, usage: &mut Use, body: &[Piece], out: &mut Vec<Token>) {
        let is_paste = |index: usize| matches!(body.get(index), Some(Piece::Paste(_)));
        // Where the current run of pasted pieces starts, and whether space is owed to the next token.
        let mut run_start = out.len();
        let mut owes_space = false;
        for (index, piece) in body.iter().enumerate().filter(|&(index, _)| !is_paste(index)) {
            let start = out.len();
            let is_pasted = is_paste(index.wrapping_sub(1));
            if !is_pasted {
                run_start = start;
                owes_space |= piece.token().follows_space;
            }
            self.substitute_piece(usage, piece, is_pasted || is_paste(index + 1), out);
            if out.len() > MAX_REPLACEMENT_TOKENS {
                self.stop(usage.call, format!("the macro expands to more than {MAX_REPLACEMENT_TOKENS} tokens"));
            }
            if !self.spend(out.len() - start, usage.call) {
                return out.clear();
            }
            let has_left = start > run_start;
            if has_left && out[start - 1].kind == Kind::Comma && usage.is_variadic_parameter(piece) {
                // GNU's `, ## __VA_ARGS__` drops the comma if there are no arguments.
                if usage.omits_variadic {
                    out.pop();
                }
            } else if start < out.len() && has_left {
                self.paste(out, start, usage.locate(body[index - 1].token()).span);
            } else if start < out.len() {
                out[start].follows_space = std::mem::take(&mut owes_space);
            }
        }
    }

    fn substitute_piece(&mut self, usage: &mut Use, piece: &Piece, as_written: bool, out: &mut Vec<Token>) {
        match *piece {
            Piece::Token(token) | Piece::Paste(token) => out.push(usage.locate(token)),
            Piece::Parameter(_, index) if as_written => out.extend(&usage.arguments[index].written),
            Piece::Parameter(_, index) => out.extend(self.expanded_argument(usage, index)),
            Piece::Stringified(token, index) => {
                let text = self.spell(&usage.arguments[index].written, true);
                out.push(self.string_token(&text, usage.locate(token).span));
            }
            Piece::IfVariadic(_, ref inner) => {
                if !self.expanded_argument(usage, usage.arguments.len() - 1).is_empty() {
                    self.substitute(usage, inner, out);
                }
            }
        }
    }

    /// The tokens as text, optionally escaped for use in a string.
    pub(crate) fn spell(&mut self, tokens: &[Token], escape: bool) -> Vec<u8> {
        let mut text = Vec::new();
        for token in tokens {
            if !self.spend(self.symbols.bytes(token.symbol).len() / 16, token.span) {
                break;
            }
            if token.follows_space && !text.is_empty() {
                text.push(b' ');
            }
            let spelling = self.symbols.bytes(token.symbol);
            match token.kind {
                Kind::String | Kind::Character if escape => text.extend(escaped(spelling)),
                _ => text.extend(spelling),
            }
        }
        text
    }

    fn string_token(&mut self, content: &[u8], span: Span) -> Token {
        Token::new(Kind::String, self.symbols.intern(&[b"\"", content, b"\""].concat()), span)
    }

    /// Joins the token at `right` to the one before it.
    fn paste(&mut self, tokens: &mut Vec<Token>, right: usize, span: Span) {
        let text = [self.symbols.bytes(tokens[right - 1].symbol), self.symbols.bytes(tokens[right].symbol)].concat();
        self.spend(text.len() / 16, span);
        let pasted = Lexer::new(text[..].into(), 0).next(&mut self.symbols);
        if self.symbols.bytes(pasted.symbol) == text {
            let follows_space = tokens[right - 1].follows_space;
            tokens[right - 1] = Token { follows_space, ..Token::new(pasted.kind, pasted.symbol, span) };
            tokens.remove(right);
        } else {
            let text = String::from_utf8_lossy(&text);
            self.diagnostics.error(span, format!("pasting formed '{text}', which is not a valid token"));
        }
    }

    /// The tokens between the parentheses of `_Pragma(...)` or `__has_...(...)`.
    fn operand(&mut self, name: Token) -> Option<Vec<Token>> {
        if !self.next_is_open_paren() {
            self.error_about(name, "missing '(' after '{}'");
            return None;
        }
        self.read_groups(name, 0)?.0.pop()
    }

    fn expand_dynamic(&mut self, dynamic: Dynamic, name: Token) -> bool {
        let number = match dynamic {
            // Within an argument it waits until it is rescanned, which keeps it in its place.
            Dynamic::Pragma if self.nesting > 0 => return false,
            Dynamic::Pragma => {
                self.pragma_operator(name);
                return true;
            }
            Dynamic::File => {
                let file = self.sources.line(self.sources.outermost(name.span).start).unwrap_or_default().0;
                let token = self.string_token(&escaped(file.as_bytes()).collect::<Vec<_>>(), name.span);
                self.push_back(&[token]);
                return true;
            }
            Dynamic::Line => self.sources.line(self.sources.outermost(name.span).end).unwrap_or_default().1,
            Dynamic::IncludeLevel => self.includers.len() as u32,
            Dynamic::Counter => {
                self.counter += 1;
                self.counter - 1
            }
            Dynamic::HasInclude => self.operand(name).is_some_and(|tokens| self.has_include(name, &tokens)).into(),
            Dynamic::Has => {
                let operand = self.operand(name).unwrap_or_default();
                let operand = self.spell(&operand, false);
                self.host.has(&self.symbols.text(name.symbol), &String::from_utf8_lossy(&operand)).into()
            }
        };
        let symbol = self.symbols.intern(number.to_string().as_bytes());
        self.push_back(&[Token::new(Kind::Number, symbol, name.span)]);
        true
    }

    fn pragma_operator(&mut self, name: Token) {
        let Some(operand) = self.operand(name) else { return };
        let [Token { kind: Kind::String, symbol, .. }] = self.expand_all(&operand)[..] else {
            return self.error_about(name, "'{}' takes one string literal");
        };
        let quoted = self.symbols.text(symbol);
        let text = quoted.trim_start_matches('L');
        let text = text[1..text.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
        let tokens = tokenize(text.as_bytes(), name.span, &mut self.symbols);
        self.pragma(tokens);
    }

    /// Reports an error at a token, whose spelling replaces `{}` in the message.
    pub(crate) fn error_about(&mut self, token: Token, message: &str) {
        if !self.has_stopped {
            self.diagnostics.error(token.span, message.replace("{}", &self.symbols.text(token.symbol)));
        }
    }
}

fn escaped(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().flat_map(|&byte| matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte]))
}
