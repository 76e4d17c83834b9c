//! A parsed TOML value that serde can read.
//!
//! The `toml` crate's own deserializer turns every error into prose. This one gives a [`ValueError`], which keeps the
//! unknown name and the known ones apart, so that a message can suggest the nearest.

use super::ValueError;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use std::ops::Range;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

/// A key or a value.
pub struct Node {
    /// Empty if it was not made from a file's text.
    span: Range<usize>,
    content: Content,
}

enum Content {
    Boolean(bool),
    Integer(i128),
    Float(f64),
    String(String),
    /// No format of ours has a use for one.
    Date,
    Array(Vec<Node>),
    Table(Vec<(Node, Node)>),
}

impl Node {
    pub fn parse(text: &str) -> Result<Self, ValueError> {
        let root = DeTable::parse(text)?;
        Self::of_parsed(Spanned::new(root.span(), DeValue::Table(root.into_inner())))
    }

    fn of_parsed(value: Spanned<DeValue>) -> Result<Self, ValueError> {
        let span = value.span();
        let number = |value| ValueDeserializer::from(Spanned::new(span.clone(), value));
        let content = match value.into_inner() {
            DeValue::Boolean(value) => Content::Boolean(value),
            value @ DeValue::Integer(_) => Content::Integer(i128::deserialize(number(value))?),
            value @ DeValue::Float(_) => Content::Float(f64::deserialize(number(value))?),
            DeValue::String(text) => Content::String(text.into()),
            DeValue::Datetime(_) => Content::Date,
            DeValue::Array(items) => Content::Array(items.into_iter().map(Self::of_parsed).collect::<Result<_, _>>()?),
            DeValue::Table(table) => {
                let mut entries = Vec::new();
                for (key, value) in table {
                    let key = Self { span: key.span(), content: Content::String(key.into_inner().into()) };
                    entries.push((key, Self::of_parsed(value)?));
                }
                Content::Table(entries)
            }
        };
        Ok(Self { span, content })
    }

    pub fn of_value(value: &toml::Value) -> Self {
        let unplaced = |content| Self { span: 0..0, content };
        let entry = |(key, value): (&String, _)| (unplaced(Content::String(key.clone())), Self::of_value(value));
        unplaced(match value {
            toml::Value::Boolean(value) => Content::Boolean(*value),
            toml::Value::Integer(value) => Content::Integer((*value).into()),
            toml::Value::Float(value) => Content::Float(*value),
            toml::Value::String(text) => Content::String(text.clone()),
            toml::Value::Datetime(_) => Content::Date,
            toml::Value::Array(items) => Content::Array(items.iter().map(Self::of_value).collect()),
            toml::Value::Table(table) => Content::Table(table.iter().map(entry).collect()),
        })
    }

    /// Every key and value is read through this, so that an error has the span of the innermost one.
    fn read<'de, S: DeserializeSeed<'de>>(&'de self, seed: S) -> Result<S::Value, ValueError> {
        seed.deserialize(self).map_err(|error| error.within(&self.span))
    }
}

/// The items of an array that are still to be read.
struct Items<'de>(&'de [Node]);

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = ValueError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, ValueError> {
        self.0.split_off_first().map(|item| item.read(seed)).transpose()
    }
}

/// The entries of a table whose values are still to be read.
struct Entries<'de>(&'de [(Node, Node)]);

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = ValueError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, ValueError> {
        self.0.first().map(|(key, _)| key.read(seed)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, ValueError> {
        let (_, value) = self.0.split_off_first().expect("serde reads a key before its value");
        value.read(seed)
    }
}

fn visit_array<'de, V: Visitor<'de>>(items: &'de [Node], visitor: V) -> Result<V::Value, ValueError> {
    let mut unread = Items(items);
    let value = visitor.visit_seq(&mut unread)?;
    match unread.0.len() {
        0 => Ok(value),
        extra => Err(ValueError::custom(format!("expected {} values, not {}", items.len() - extra, items.len()))),
    }
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = ValueError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ValueError> {
        match &self.content {
            Content::Boolean(value) => visitor.visit_bool(*value),
            Content::Integer(value) => match (i64::try_from(*value), u64::try_from(*value)) {
                (Ok(signed), _) => visitor.visit_i64(signed),
                (_, Ok(unsigned)) => visitor.visit_u64(unsigned),
                _ => visitor.visit_i128(*value),
            },
            Content::Float(value) => visitor.visit_f64(*value),
            Content::String(text) => visitor.visit_str(text),
            Content::Date => Err(ValueError::invalid_type(Unexpected::Other("a date or time"), &visitor)),
            Content::Array(items) => visit_array(items, visitor),
            Content::Table(entries) => visitor.visit_map(Entries(entries)),
        }
    }

    /// A variant is its name, or a table whose one key is its name.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, ValueError> {
        match &self.content {
            Content::String(name) => visitor.visit_enum(StrDeserializer::new(name)),
            Content::Table(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries(entries)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    /// TOML has no null: a key that is there has a value.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ValueError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _name: &str, visitor: V) -> Result<V::Value, ValueError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ValueError> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier
    }
}
