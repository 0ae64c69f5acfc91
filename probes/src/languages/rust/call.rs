//! One call that a user of the crate might write, and the public paths that it is written with.

use std::collections::BTreeMap;

use breaker_change::syntax::SymbolKind;
use itertools::Itertools;

use super::arguments::RustArgument;
use super::types::RustType;
use crate::engine::program::Operation;
use crate::source::facts::words;
use crate::source::project::ProjectSource;

/// The public path of each item, by its file and name.
pub(crate) type PublicPaths<'a> = BTreeMap<(&'a str, &'a str), String>;

#[derive(Clone)]
pub(crate) struct RustCall {
    pub operation: Operation,
    /// The type that the worker reads each argument as.
    pub read_as: Vec<String>,
    /// The names of the crate's types that its signature mentions.
    pub types: Vec<String>,
}

pub(crate) struct PublicItems<'a> {
    pub source: &'a ProjectSource<'a>,
    pub paths: PublicPaths<'a>,
}

impl PublicItems<'_> {
    pub(crate) fn path_of(&self, name: &str) -> Option<&String> {
        let items = self.source.named(name).map(|(file, symbol)| (file.path.as_str(), symbol.name.as_str()));
        items.filter_map(|item| self.paths.get_key_value(&item)).min().map(|(_, path)| path)
    }

    /// The type as a test must spell it. `None` if it is the crate's own and not public.
    pub(crate) fn qualified(&self, ty: &RustType) -> Option<String> {
        let name = &ty.referent().name;
        let is_own = self.source.named(name).any(|(_, symbol)| symbol.kind == SymbolKind::Type);
        let path = |name: &str| self.path_of(name).filter(|_| name.starts_with(char::is_uppercase)).cloned();
        (!is_own || self.path_of(name).is_some()).then(|| ty.renamed(&path).to_string())
    }

    /// `code` has `{0}`, `{1}` and so on for the arguments, before any conversion.
    pub(crate) fn call(
        &self,
        owner: &RustType,
        name: &str,
        signature: &str,
        code: &str,
        arguments: Vec<RustArgument>,
    ) -> RustCall {
        let template = arguments.iter().enumerate().fold(code.to_owned(), |code, (index, argument)| {
            let place = format!("{{{index}}}");
            code.replace(&place, &argument.conversion.replace("{}", &place))
        });
        let owner = owner.to_string();
        let title = owner.split('<').take(1).filter(|owner| !owner.is_empty()).chain([name]).join("::");
        let (parameters, read_as) = arguments.into_iter().map(|it| (it.parameter, it.read_as)).unzip();
        let types =
            words(signature).filter(|word| word.starts_with(char::is_uppercase) && self.path_of(word).is_some());
        let operation = Operation { title, names: vec![name.to_owned()], template, parameters, ..Default::default() };
        RustCall { operation, read_as, types: types.unique().collect() }
    }
}

/// The path of a function or a constant of the type that has this path.
pub(crate) fn member_path(ty: &str, member: &str) -> String {
    if ty.starts_with(['&', '[']) {
        format!("<{ty}>::{member}")
    } else {
        format!("{}::{member}", ty.replacen('<', "::<", 1))
    }
}
