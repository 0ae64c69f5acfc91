//! The calls that a type gets from the standard traits, which callers reach through operators and macros.

use breaker_change::syntax::Symbol;

use super::api::{Api, Guess, receiver_of, spelled};
use super::types::{Lowered, applied, lower};
use crate::program::Purpose;
use crate::value::{Integer, Type};

const OPERATORS: &[(&str, &str)] = &[
    ("Add", "+"),
    ("Sub", "-"),
    ("Mul", "*"),
    ("Div", "/"),
    ("Rem", "%"),
    ("BitAnd", "&"),
    ("BitOr", "|"),
    ("BitXor", "^"),
    ("Shl", "<<"),
    ("Shr", ">>"),
];

impl Api<'_> {
    /// `path` is `ty` as a test spells it.
    pub(super) fn of_standard_trait(&self, implemented: &str, ty: &str, path: &str) -> Vec<Guess> {
        let (name, arguments) = applied(implemented);
        let this = |receiver| ("self".to_owned(), receiver_of(receiver, ty, path));
        let other =
            |reference: &str| match arguments.first().filter(|other| !matches!(**other, "Self") && **other != ty) {
                Some(other) => ("other".to_owned(), self.typed(&format!("{reference}{other}"))),
                None => this(if reference.is_empty() { "self" } else { "&self" }),
            };
        let text = || ("text".to_owned(), lower("&str"));
        let digits = || {
            (
                "precision".to_owned(),
                Lowered { ty: Type::Int(Integer { name: "usize", min: 0, max: 6 }), ..lower("usize") },
            )
        };
        let operator = OPERATORS
            .iter()
            .find(|(known, _)| name.strip_suffix("Assign").unwrap_or(name) == *known)
            .map(|(_, sign)| sign);
        let snake_case = name.replace("Assign", "_assign").to_lowercase();
        let forms = match (name, operator) {
            ("Clone", _) => vec![("clone", "{0}.clone()".to_owned(), vec![this("&self")])],
            ("Default", _) => vec![("default", format!("{}::default()", spelled(path)), vec![])],
            ("PartialEq", _) => vec![("eq", "{0} == {1}".to_owned(), vec![this("&self"), other("&")])],
            ("PartialOrd", _) => {
                vec![("partial_cmp", "{0}.partial_cmp({1})".to_owned(), vec![this("&self"), other("&")])]
            }
            ("Display", _) => vec![
                ("fmt", "{0}.to_string()".to_owned(), vec![this("&self")]),
                ("fmt", "format!(\"{:.*}\", {1}, {0})".to_owned(), vec![this("&self"), digits()]),
            ],
            ("Debug", _) => vec![("fmt", "format!(\"{:?}\", {0})".to_owned(), vec![this("&self")])],
            ("FromStr", _) => vec![("from_str", format!("{{0}}.parse::<{path}>()"), vec![text()])],
            ("From", _) => vec![("from", format!("{}::from({{0}})", spelled(path)), vec![other("")])],
            ("FromIterator", _) => vec![(
                "from_iter",
                format!("{{0}}.into_iter().collect::<{path}>()"),
                vec![("items".to_owned(), lower(&format!("Vec<{}>", arguments.join(""))))],
            )],
            ("Neg", _) => vec![("neg", "-{0}".to_owned(), vec![this("self")])],
            ("Not", _) => vec![("not", "!{0}".to_owned(), vec![this("self")])],
            (_, Some(sign)) if name.ends_with("Assign") => {
                vec![(&*snake_case, format!("*{{0}} {sign}= {{1}}"), vec![this("&mut self"), other("")])]
            }
            (_, Some(sign)) => vec![(&*snake_case, format!("{{0}} {sign} {{1}}"), vec![this("self"), other("")])],
            _ => Vec::new(),
        };
        let guess = |(function, code, parameters): (&str, String, Vec<(String, Lowered)>)| {
            let converted = parameters.iter().enumerate().fold(code, |code, (index, (_, lowered))| {
                code.replace(&format!("{{{index}}}"), &lowered.conversion.replace("{}", &format!("{{{index}}}")))
            });
            let mut guess = self.guess(function, ty, &converted, parameters, ty);
            guess.operation.refusal = (name == "FromStr").then_some("is_err");
            let is_wording = name == "Debug" || name == "Display" && self.is_error(applied(ty).0);
            guess.operation.purpose = if is_wording { Purpose::Debug } else { Purpose::Call };
            guess
        };
        forms.into_iter().map(guess).collect()
    }

    fn is_error(&self, name: &str) -> bool {
        let implements_error = |block: &Symbol| block.implements.as_ref().is_some_and(|name| name.ends_with("Error"));
        name.ends_with("Error") || self.codebase.named(name).any(|(_, block)| implements_error(block))
    }

    /// Like `lower`, but names an object's type, for calls where the compiler could not infer it.
    fn typed(&self, ty: &str) -> Lowered {
        let lowered = lower(ty);
        let path = self.qualified(ty.trim_start_matches('&')).unwrap_or_default();
        Lowered { holder: lowered.holder.replace("<_>", &format!("<{path}>")), ..lowered }
    }
}
