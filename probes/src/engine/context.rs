//! What the engine is told beforehand: about the change, and about the results of its language.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::observation::Observation;
use super::program::Operation;
use super::value::{Type, Value};

pub(crate) struct SearchContext<'a> {
    /// It grows as the executor meets new types.
    pub operations: Vec<Operation>,
    pub change: &'a ChangeFacts,
    pub conventions: &'a Conventions,
}

/// What reading the source shows. Functions and types are known only by name.
#[derive(Default)]
pub(crate) struct ChangeFacts {
    pub seeds: Seeds,
    /// The fewest calls from each name to the changed code of this machine's shard.
    pub distances: BTreeMap<String, usize>,
    /// The names that lead to changed code in any machine's shard.
    pub leading_to_any_shard: BTreeSet<String>,
    pub added: BTreeSet<String>,
    /// The functions whose docs gain a word about panics or exceptions with this change.
    pub newly_warning: BTreeSet<String>,
    /// The keys that the changed code reads on head, and never names on base.
    pub new_keys: BTreeSet<String>,
    /// The versions that the project declares for itself on base and on head, where they differ.
    pub versions: Vec<(String, String)>,
    /// The markers below this number stand for functions, and the others for statements.
    pub function_markers: usize,
}

/// Inputs that the project's own source, docs and tests show to be meaningful.
#[derive(Default)]
pub(crate) struct Seeds {
    pub calls: BTreeMap<String, Vec<SeedCall>>,
    /// From the changed code, on both sides.
    pub in_change: SeedLiterals,
    /// From docs and tests.
    pub examples: SeedLiterals,
}

/// The arguments of one call that was written somewhere. One that is not a literal is `None`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct SeedCall {
    pub positional: Vec<Option<Value>>,
    pub keywords: Vec<(String, Value)>,
}

#[derive(Default)]
pub(crate) struct SeedLiterals {
    pub texts: Vec<String>,
    pub numbers: Vec<Value>,
}

/// How to read the types, literals and errors that one language's executor reports.
pub(crate) struct Conventions {
    /// A value as source code, which is also how plain results are reported.
    pub literal: fn(&Value, &Type) -> String,
    /// The literals for no value.
    pub nulls: &'static [&'static str],
    /// A word in a literal, and another that equality does not tell from it.
    pub synonyms: &'static [(&'static str, &'static str)],
    /// The type of the result of a call that returns nothing, where any call may.
    pub void_type: Option<&'static str>,
    /// The type that a missing field is read as, where that is no error.
    pub missing_field_type: Option<&'static str>,
    pub awaitable_type: Option<&'static str>,
    pub is_text_type: fn(&str) -> bool,
    /// Whether a type is a named one that a compiler checks.
    pub is_static: fn(&str) -> bool,
    /// What the runtime raises when code goes wrong, as opposed to what code raises to refuse an input.
    pub accidents: &'static [&'static str],
    /// The errors that are all that the runtime says of a function or a parameter that does not exist.
    pub absences: &'static [&'static str],
    /// The errors that no input can excuse.
    pub certain_bugs: &'static [&'static str],
    /// Whether an error, with its message, is one that an ordinary input should never cause.
    pub is_likely_bug: fn(&str, &str) -> bool,
    /// The part of an error and its message that stays the same for one cause.
    pub error_symptom: fn(&str, &str) -> String,
}

impl SearchContext<'_> {
    /// The fewest calls from an operation to changed code.
    pub(crate) fn distance(&self, operation: usize) -> Option<usize> {
        self.change.distance(&self.operations[operation].names)
    }

    pub(crate) fn is_added(&self, operation: usize) -> bool {
        self.operations[operation].names.iter().any(|name| self.change.added.contains(name))
    }

    /// Whether it leads to changed code, but to none that is in this machine's shard.
    pub(crate) fn is_left_to_others(&self, operation: usize) -> bool {
        self.distance(operation).is_none()
            && self.operations[operation].names.iter().any(|name| self.change.leading_to_any_shard.contains(name))
    }
}

impl ChangeFacts {
    pub(crate) fn distance(&self, names: &[String]) -> Option<usize> {
        names.iter().filter_map(|name| self.distances.get(name)).min().copied()
    }
}

impl Seeds {
    /// The single characters that the changed code cares about.
    pub(crate) fn alphabet(&self) -> Vec<char> {
        self.in_change.texts.iter().filter_map(|text| text.chars().exactly_one().ok()).collect()
    }

    pub(crate) fn calls_of(&self, operation: &Operation) -> &[SeedCall] {
        operation.names.iter().find_map(|name| self.calls.get(name)).map_or(&[], Vec::as_slice)
    }
}

impl Conventions {
    pub(crate) fn is_null(&self, seen: &Observation) -> bool {
        seen.literal().is_some_and(|literal| self.nulls.contains(&literal))
    }

    /// Whether it is null or an empty tuple.
    pub(crate) fn is_nothing(&self, seen: &Observation) -> bool {
        self.is_null(seen) || seen.literal() == Some("()")
    }

    pub(crate) fn is_awaitable(&self, seen: &Observation) -> bool {
        self.awaitable_type.is_some_and(|ty| seen.has_type(ty))
    }

    pub(crate) fn is_a_refusal(&self, seen: &Observation) -> bool {
        *seen == Observation::Refused
            || matches!(seen, Observation::Raised { error, .. } if !self.accidents.contains(&error.as_str()))
    }

    pub(crate) fn may_be_absence(&self, seen: &Observation) -> bool {
        matches!(seen, Observation::Raised { error, .. } if self.absences.contains(&error.as_str()))
    }
}
