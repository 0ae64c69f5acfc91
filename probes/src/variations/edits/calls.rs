//! Edits of one call: its options, the shapes of its arguments, its method, and the calls that are chained to it.

use itertools::Itertools;
use regex::regex;

use super::examples::{Place, kinds_of};
use super::steps::is_about_access;
use super::values::{with_item_added, without_item};
use super::{Editor, NEAR, USUAL};
use crate::engine::observation::through;
use crate::source::literals::split;
use crate::source::node::SyntaxNode;
use crate::variations::code::grammar::Call;
use crate::variations::code::splice::Splice;

/// A parameter as its function declares it.
struct Declared<'a> {
    name: &'a str,
    annotation: &'a str,
    default: &'a str,
}

impl Editor<'_> {
    pub(super) fn edit_call(&mut self, call: &Call) {
        if !call.list.is("arguments argument_list") {
            return;
        }
        let name = call.name.to_lowercase();
        if self.grammar.has_keyword_arguments {
            self.edit_pairs(call.list, Some(format!("{name}()")));
        }
        self.edit_arity(call, &name);
        self.edit_by_signature(call, &name);
        self.edit_chain(call);
        self.edit_request(call);
    }

    /// One argument more or less, as some other call has.
    fn edit_arity(&mut self, Call { list, arguments, .. }: &Call, name: &str) {
        let count = arguments.iter().take_while(|it| !it.is(self.grammar.pairs) && !is_spread(**it)).count();
        if count > 0 && self.examples.has_arity(name, count - 1) {
            self.add([(USUAL, without_item(*list, count - 1))]);
        }
        if count < arguments.len() {
            return;
        }
        let slot = format!("{name}({count})");
        let values = self.usable(self.examples.at(&Place::Value(slot.clone())));
        let values = values.into_iter().filter(|_| self.examples.has_arity(name, count + 1));
        self.add(values.map(|(rank, other)| (rank, with_item_added(*list, &other.code))).collect_vec());
        let options =
            self.usable(self.examples.at(&Place::Pair(slot))).into_iter().filter(|_| !self.grammar.is_compiled);
        let options = options.map(|(rank, pair)| (rank, with_item_added(*list, &format!("{{ {} }}", pair.code))));
        self.add(options.collect_vec());
    }

    /// Where no compiler does, the signature says what else an argument may be.
    fn edit_by_signature(&mut self, Call { list, arguments, .. }: &Call, name: &str) {
        let (grammar, Some(null), Some(written)) = (self.grammar, self.grammar.null, self.hints.signatures.get(name))
        else {
            return;
        };
        let parameters = written.iter().filter_map(|parameter| Declared::read(parameter)).collect_vec();
        let rest = written.iter().position(|parameter| parameter.starts_with(['*', '.']));
        let mut given = Vec::new();
        for (position, argument) in arguments.iter().enumerate().filter(|(_, it)| !is_spread(**it)) {
            let (parameter, value) = match grammar.pair(*argument) {
                Some((key, value)) => (parameters.iter().find(|parameter| parameter.name == key), value),
                None => (parameters.get(position.min(rest.unwrap_or(position))), *argument),
            };
            let Some(Declared { name, annotation, default }) = parameter else { continue };
            given.push(*name);
            let rank = self.hints.rank_of(name).min(NEAR + 1);
            let is_iterable = regex!(r"^(\w+\.)?Iterable\b").is_match(annotation);
            let iterator = grammar.iterator.filter(|_| is_iterable).map(|view| through(view, value.text()));
            let nothing = (*default == null || allows(annotation, null)).then(|| null.to_owned());
            for code in iterator.into_iter().chain(nothing) {
                self.add([(rank, Splice::replacing(value, code))]);
            }
        }
        let takes_any_number = rest.filter(|rest| !written[*rest].starts_with("**"));
        let extra = arguments.iter().positions(|it| !it.is(grammar.pairs)).filter(|at| Some(*at) >= takes_any_number);
        if let extra @ [first, .., last] = &extra.filter(|_| takes_any_number.is_some()).collect_vec()[..] {
            let end = arguments.get(last + 1).map_or(arguments[*last].range().end, |next| next.range().start);
            self.add([(NEAR + 1, Splice { range: arguments[*first].range().start..end, code: String::new() })]);
            self.add(extra.iter().map(|at| (USUAL, without_item(*list, *at))));
        }
        let keywords = parameters.iter().filter(|it| grammar.has_keyword_arguments && !given.contains(&it.name));
        for parameter in keywords.filter(|it| !it.name.starts_with('_') && !self.hints.new_words.contains(it.name)) {
            let rank = self.hints.rank_of(parameter.name);
            let keyword = |value| (rank, with_item_added(*list, &format!("{}={value}", parameter.name)));
            self.add(parameter.other_values(grammar.truths, null).into_iter().map(keyword));
        }
    }

    fn edit_chain(&mut self, call: &Call) {
        let links = self.usable(self.examples.at(&Place::Link(call.name.to_owned())));
        // A link that ends a chain changes what the test holds, unless another follows it.
        let goes_on = |link: &str| {
            !self.examples.at(&Place::Link(link[1..].split('(').next().unwrap_or_default().to_owned())).is_empty()
        };
        let links = links.into_iter().filter(|(_, link)| goes_on(&link.code));
        self.add(links.map(|(rank, link)| (rank, Splice::inserting(call.node.range().end, &link.code))).collect_vec());

        let (Some(receiver), Some(method)) = (call.receiver, call.callee.last()) else { return };
        let inner = self.grammar.call(receiver);
        if inner.is_some()
            && !regex!(r"^(unwrap|expect|to_\w+|into\w*|iter|collect|then|catch|end)$").is_match(call.name)
        {
            let (link, code) = (receiver.range().end..call.node.range().end, call.node.1);
            let rank = if is_about_access(&code[link.clone()]) { NEAR } else { USUAL };
            self.add([(rank, Splice { range: link.clone(), code: String::new() })]);
            self.add([(USUAL + 1, Splice::inserting(link.end, &code[link]))]);
        }
        let object = inner.map_or(receiver.text(), |inner| inner.name);
        let methods = self.usable(self.examples.at(&Place::Method(object.to_owned()))).into_iter();
        let methods = methods.filter(|(_, other)| other.kind == kinds_of(&call.arguments));
        self.add(
            methods
                .map(|(rank, other)| {
                    (if rank == NEAR { rank } else { rank + 1 }, Splice::replacing(method, &other.code))
                })
                .collect_vec(),
        );
    }
}

/// As a whole, and not just as an item or a result.
fn allows(annotation: &str, null: &str) -> bool {
    let union = annotation.split_once("Union[").filter(|(before, _)| !before.contains('['));
    let members = union.map_or_else(|| split(annotation, '|'), |(_, members)| split(members, ','));
    !annotation.contains("=>") && members.contains(&null) || regex!(r"^(\w+\.)?Optional\[").is_match(annotation)
}

fn is_spread(argument: SyntaxNode) -> bool {
    argument.is("list_splat dictionary_splat spread_element variadic_argument")
}

impl<'a> Declared<'a> {
    fn read(written: &'a str) -> Option<Self> {
        let parts = regex!(r"(?s)^[*.]*(\w+)\??\s*(?::\s*([^=]*?))?\s*(?:=\s*(.*))?$").captures(written)?;
        let part = |number| parts.get(number).map_or("", |part| part.as_str());
        Some(Self { name: part(1), annotation: part(2).trim_matches('"'), default: part(3) })
    }

    /// Of the kind that its default or its annotation has.
    fn other_values(&self, truths: [&'a str; 2], null: &str) -> Vec<&'a str> {
        let is_annotated =
            |ty: &str| self.default == null && breaker_change::identifiers(self.annotation).contains(&ty);
        let values: &[&str] = match self.default {
            flag if truths.contains(&flag) || is_annotated("bool") => &truths,
            number if number.parse::<u64>().is_ok() || is_annotated("int") => &["0", "1", "2"],
            text if text.starts_with(['"', '\'']) || is_annotated("str") => &["\"\""],
            _ => &[],
        };
        values.iter().copied().filter(|value| *value != self.default).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::allows;

    #[test]
    fn only_an_annotation_that_is_optional_as_a_whole_allows_null() {
        for annotation in ["int | None", "t.Optional[int]", "Union[list[int], None]"] {
            assert!(allows(annotation, "None"), "{annotation}");
        }
        for annotation in ["list[int | None]", "Callable[[int], None]", "list[Optional[int]]", "list[Union[int, None]]"]
        {
            assert!(!allows(annotation, "None"), "{annotation}");
        }
    }
}
