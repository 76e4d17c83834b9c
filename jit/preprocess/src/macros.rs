//! Macro definitions, and the table that holds them.

use crate::lexer::tokenize;
use crate::{Kind, Preprocessor, Symbol, Token};
use std::rc::Rc;
use wavegrind_source::Span;

/// One element of a macro's body.
#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Token(Token),
    /// A parameter, by index.
    Parameter(Token, usize),
    /// `#parameter`
    Stringified(Token, usize),
    /// `##`
    Paste(Token),
    /// `__VA_OPT__(...)`
    IfVariadic(Token, Vec<Piece>),
}

impl Piece {
    pub fn token(&self) -> Token {
        match *self {
            Self::Token(token) | Self::Paste(token) | Self::IfVariadic(token, _) => token,
            Self::Parameter(token, _) | Self::Stringified(token, _) => token,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Macro {
    /// The default span for a predefined macro, which is in no file.
    pub name: Span,
    pub parameters: Option<Vec<Symbol>>,
    /// Whether the last parameter takes all further arguments.
    pub is_variadic: bool,
    pub body: Vec<Piece>,
}

impl Macro {
    fn is_same_as(&self, other: &Self) -> bool {
        let spelling =
            |(index, piece): (usize, &Piece)| (piece.token().symbol, index > 0 && piece.token().follows_space);
        self.parameters == other.parameters
            && self.body.iter().enumerate().map(spelling).eq(other.body.iter().enumerate().map(spelling))
    }
}

/// A macro whose expansion is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dynamic {
    File,
    Line,
    Counter,
    IncludeLevel,
    Pragma,
    HasInclude,
    /// `__has_builtin` and its kin, which the host answers.
    Has,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Meaning {
    /// Whether the name is predefined has not been asked yet.
    #[default]
    Unknown,
    Undefined,
    Macro(Rc<Macro>),
    Dynamic(Dynamic),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub meaning: Meaning,
    /// Set while the macro is being expanded.
    pub is_active: bool,
}

type Invalid = (Span, &'static str);

impl Preprocessor<'_> {
    #[inline]
    pub(crate) fn entry(&mut self, name: Symbol) -> &mut Entry {
        if self.macros.get(name.index()).is_none_or(|entry| matches!(entry.meaning, Meaning::Unknown)) {
            self.look_up_predefined(name);
        }
        &mut self.macros[name.index()]
    }

    pub(crate) fn is_defined(&mut self, name: Symbol) -> bool {
        !matches!(self.entry(name).meaning, Meaning::Undefined)
    }

    fn look_up_predefined(&mut self, name: Symbol) {
        let meaning = match &*self.symbols.text(name) {
            "__FILE__" => Meaning::Dynamic(Dynamic::File),
            "__LINE__" => Meaning::Dynamic(Dynamic::Line),
            "__COUNTER__" => Meaning::Dynamic(Dynamic::Counter),
            "__INCLUDE_LEVEL__" => Meaning::Dynamic(Dynamic::IncludeLevel),
            "_Pragma" => Meaning::Dynamic(Dynamic::Pragma),
            "__has_include" => Meaning::Dynamic(Dynamic::HasInclude),
            "__has_builtin" | "__has_attribute" | "__has_extension" | "__has_feature" | "__has_warning" => {
                Meaning::Dynamic(Dynamic::Has)
            }
            text => self.host.predefined(text).map_or(Meaning::Undefined, |definition| self.predefine(&definition)),
        };
        if self.macros.len() <= name.index() {
            self.macros.resize_with(name.index() + 1, Entry::default);
        }
        self.macros[name.index()].meaning = meaning;
    }

    fn predefine(&mut self, definition: &str) -> Meaning {
        let tokens = tokenize(definition.as_bytes(), Span::default(), &mut self.symbols);
        parse_macro(Span::default(), &tokens).map_or(Meaning::Undefined, |parsed| Meaning::Macro(Rc::new(parsed)))
    }

    /// Defines a macro from the tokens that follow its name.
    pub(crate) fn define(&mut self, name: Token, tokens: &[Token]) {
        let new = match parse_macro(name.span, tokens) {
            Ok(new) => Rc::new(new),
            Err((span, message)) => return self.diagnostics.error(span, message),
        };
        let old = std::mem::replace(&mut self.entry(name.symbol).meaning, Meaning::Macro(new.clone()));
        if let Meaning::Macro(old) = old
            && old.name != Span::default()
            && !old.is_same_as(&new)
        {
            self.diagnostics.warning(name.span, format!("'{}' macro redefined", self.symbols.text(name.symbol)));
            self.diagnostics.note(old.name, "previous definition is here");
        }
    }
}

fn parse_macro(name: Span, mut tokens: &[Token]) -> Result<Macro, Invalid> {
    let mut parsed = Macro { name, parameters: None, is_variadic: false, body: Vec::new() };
    if tokens.first().is_some_and(|token| token.kind == Kind::OpenParen && !token.follows_space) {
        let close = tokens.iter().position(|token| token.kind == Kind::CloseParen);
        let close = close.ok_or((tokens[0].span, "missing ')' in macro parameter list"))?;
        parse_parameters(&mut parsed, &tokens[..close])?;
        tokens = &tokens[close + 1..];
    }
    parsed.body = parse_body(&parsed, tokens, parsed.is_variadic)?;
    Ok(parsed)
}

/// `tokens` starts with the opening parenthesis.
fn parse_parameters(parsed: &mut Macro, tokens: &[Token]) -> Result<(), Invalid> {
    let mut names = Vec::new();
    for parameter in tokens[1..].split(|token| token.kind == Kind::Comma).filter(|_| tokens.len() > 1) {
        let span = parameter.first().unwrap_or(&tokens[0]).span;
        let (name, is_variadic) = match *parameter {
            _ if parsed.is_variadic => return Err((span, "'...' must be a macro's last parameter")),
            [Token { kind: Kind::Ellipsis, .. }] => (Symbol::VA_ARGS, true),
            [Token { kind: Kind::Identifier, symbol, .. }] => (symbol, false),
            [Token { kind: Kind::Identifier, symbol, .. }, Token { kind: Kind::Ellipsis, .. }] => (symbol, true),
            _ => return Err((span, "invalid macro parameter")),
        };
        if names.contains(&name) {
            return Err((span, "duplicate macro parameter name"));
        } else if names.len() == crate::MAX_MACRO_PARAMETERS {
            return Err((span, "the macro has too many parameters"));
        }
        names.push(name);
        parsed.is_variadic = is_variadic;
    }
    parsed.parameters = Some(names);
    Ok(())
}

fn parse_body(parsed: &Macro, mut tokens: &[Token], allow_va_opt: bool) -> Result<Vec<Piece>, Invalid> {
    if let Some(paste) = tokens.first().into_iter().chain(tokens.last()).find(|token| token.kind == Kind::HashHash) {
        return Err((paste.span, "'##' cannot appear at either end of a macro's body"));
    }
    let parameter = |token: &Token| parsed.parameters.as_ref()?.iter().position(|&name| name == token.symbol);
    let mut body = Vec::with_capacity(tokens.len());
    while let Some(&token) = tokens.split_off_first() {
        body.push(match token.kind {
            Kind::HashHash => Piece::Paste(token),
            Kind::Hash if parsed.parameters.is_some() => {
                let index = tokens.split_off_first().and_then(parameter);
                Piece::Stringified(token, index.ok_or((token.span, "'#' is not followed by a macro parameter"))?)
            }
            Kind::Identifier if token.symbol == Symbol::VA_OPT && allow_va_opt => {
                let inner = parenthesized(&mut tokens).ok_or((token.span, "'__VA_OPT__' needs parentheses"))?;
                Piece::IfVariadic(token, parse_body(parsed, inner, false)?)
            }
            _ => parameter(&token).map_or(Piece::Token(token), |index| Piece::Parameter(token, index)),
        });
    }
    Ok(body)
}

/// Takes a group in parentheses off the front, and returns what is inside.
fn parenthesized<'a>(tokens: &mut &'a [Token]) -> Option<&'a [Token]> {
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += i32::from(token.kind == Kind::OpenParen) - i32::from(token.kind == Kind::CloseParen);
        depth <= 0
    })?;
    tokens.split_off(..=close)?.get(1..close)
}
