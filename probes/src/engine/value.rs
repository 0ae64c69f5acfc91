//! The arguments of probes, and the types that they are drawn from. Neither belongs to one language.

/// Markup that must not come out as it went in, if base saw to that.
pub(crate) const MARKUP: &str = "<b>";
pub(crate) const SECRET: &str = "s3cret-marker";
/// The property that a hostile `__proto__` key tries to plant.
pub(crate) const PLANTED: &str = "planted";

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    /// Also a tuple or a range, where the parameter's type says so.
    List(Vec<Value>),
    Dict(Vec<(String, Value)>),
    /// What an earlier step returned.
    Result(usize),
    Callback(Callback),
    /// Text inside one of the containers that have no literal, or in an error.
    Wrapped(Wrapper, String),
    /// A text or a list, many times over.
    Repeated(Box<Value>, usize),
    /// `stride * i + offset`, in the `i`th call of a repeated step.
    Counter {
        stride: i128,
        offset: i128,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Callback {
    Returns(Box<Value>),
    /// Returns its argument at this position, or its last.
    Picks(usize),
    /// Adds its arguments to the list that this step made.
    Logs(usize),
    /// Calls its last argument, as a task does when it is done.
    Completes,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Wrapper {
    Error,
    Map,
    Set,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Type {
    Any,
    Null,
    Bool,
    Int(IntegerType),
    Float,
    Char,
    Text,
    Bytes,
    List(Box<Type>),
    Tuple(Vec<Type>),
    Range {
        of: Box<Type>,
        inclusive: bool,
    },
    /// Any keys if none are listed.
    Dict(Vec<(String, Type)>),
    Function,
    Exactly(Value),
    Union(Vec<Type>),
    /// May be null, and is wrapped when it is not.
    Optional(Box<Type>),
    /// Passed by reference.
    Borrowed(Box<Type>),
    /// Made by another call. Known by the name that the executor gives its type.
    Object(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct IntegerType {
    /// As its language spells it. Empty if that has only one.
    pub name: &'static str,
    pub min: i128,
    pub max: i128,
}

impl IntegerType {
    /// For a language with one type of integer: those that a float holds exactly.
    pub(crate) const DYNAMIC: Self = Self { name: "", min: -(1 << 53), max: 1 << 53 };
}

impl Value {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// Calls `visit` on this value and on every value inside it.
    pub(crate) fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Value)) {
        visit(self);
        match self {
            Self::List(items) => items.iter().for_each(|item| item.each(visit)),
            Self::Dict(fields) => fields.iter().for_each(|(_, value)| value.each(visit)),
            Self::Callback(Callback::Returns(inner)) | Self::Repeated(inner, _) => inner.each(visit),
            _ => {}
        }
    }

    pub(crate) fn each_mut(&mut self, visit: &mut impl FnMut(&mut Value)) {
        match self {
            Self::List(items) => items.iter_mut().for_each(|item| item.each_mut(visit)),
            Self::Dict(fields) => fields.iter_mut().for_each(|(_, value)| value.each_mut(visit)),
            Self::Callback(Callback::Returns(inner)) | Self::Repeated(inner, _) => inner.each_mut(visit),
            _ => {}
        }
        visit(self);
    }

    /// The earlier step that it refers to.
    pub(crate) fn reference(&self) -> Option<usize> {
        match self {
            Self::Result(step) | Self::Callback(Callback::Logs(step)) => Some(*step),
            _ => None,
        }
    }

    /// The type of values like this one.
    pub(crate) fn ty(&self) -> Type {
        match self {
            Self::Bool(_) => Type::Bool,
            Self::Int(_) => Type::Int(IntegerType::DYNAMIC),
            Self::Float(_) => Type::Float,
            Self::Text(_) => Type::Text,
            Self::List(items) => Type::List(items.first().map_or(Type::Any, Self::ty).into()),
            Self::Dict(fields) => Type::Dict(fields.iter().map(|(key, value)| (key.clone(), value.ty())).collect()),
            Self::Callback(_) => Type::Function,
            _ => Type::Any,
        }
    }
}

impl Type {
    /// Whether a caller who respects this type could pass the value.
    pub(crate) fn admits(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Any, _) | (_, Value::Result(_)) => true,
            (Self::Null | Self::Optional(_), Value::Null)
            | (Self::Bool, Value::Bool(_))
            | (Self::Function, Value::Callback(_)) => true,
            (Self::Float, Value::Float(_) | Value::Int(_)) | (Self::Text | Self::Bytes, Value::Text(_)) => true,
            (Self::Int(integer), Value::Int(number)) => (integer.min..=integer.max).contains(number),
            (Self::Char, Value::Text(text)) => text.chars().count() == 1,
            (Self::List(item), Value::List(items)) => items.iter().all(|value| item.admits(value)),
            (Self::Tuple(types), Value::List(items)) => {
                types.len() == items.len() && types.iter().zip(items).all(|(ty, item)| ty.admits(item))
            }
            (Self::Range { of, .. }, Value::List(ends)) => ends.len() == 2 && ends.iter().all(|end| of.admits(end)),
            (Self::Dict(known), Value::Dict(fields)) => fields
                .iter()
                .all(|(key, value)| known.iter().find(|(name, _)| name == key).is_none_or(|(_, ty)| ty.admits(value))),
            (Self::Exactly(only), _) => only == value,
            (Self::Union(types), _) => types.iter().any(|ty| ty.admits(value)),
            (Self::Optional(inner) | Self::Borrowed(inner), _) => inner.admits(value),
            _ => false,
        }
    }

    /// The type of the part at `index` of a list, a tuple or a range.
    pub(crate) fn part(&self, index: usize) -> &Self {
        match self {
            Self::List(of) | Self::Range { of, .. } => of,
            Self::Tuple(types) => types.get(index).unwrap_or(&Self::Any),
            _ => &Self::Any,
        }
    }

    /// The member of a union that the value belongs to.
    pub(crate) fn narrowed(&self, value: &Value) -> &Self {
        match self {
            Self::Union(types) => types.iter().find(|ty| ty.admits(value)).map_or(&Self::Any, |ty| ty.narrowed(value)),
            _ => self,
        }
    }
}

/// A long text that is one piece many times over, as that piece and the number of times.
pub(crate) fn as_repetition(text: &str) -> Option<(&str, usize)> {
    let period = (1..=text.len().min(700) / 2).find(|period| {
        text.len().is_multiple_of(*period)
            && text.is_char_boundary(*period)
            && text.as_bytes()[*period..] == text.as_bytes()[..text.len() - period]
    });
    period.filter(|_| text.len() > 100).map(|period| (&text[..period], text.len() / period))
}
