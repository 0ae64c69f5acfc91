//! What a difference in a service's reply means, and which new routes answer a caller who has not logged in.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use regex::regex;

use super::variant::{Variant, VariantRun};
use crate::engine::difference::DifferenceKind;
use crate::engine::observation::{Content, Observation};
use crate::variations::edits::is_about_access;

pub(super) fn as_status(text: &str) -> Option<u16> {
    text.parse().ok().filter(|status| (100..600).contains(status))
}

pub(super) fn names_a_status(code: &str) -> bool {
    regex!(r"(?i)(status_?(code)?|\.code)(\(\))?$").is_match(code)
}

/// `None` unless it is a whole reply.
pub(super) fn status_of(seen: &Observation) -> Option<u16> {
    let Observation::Value { content: Content::Parts(_, parts), .. } = seen else { return None };
    parts.iter().find(|(view, _)| names_a_status(view)).and_then(|(_, status)| as_status(status.text()?))
}

/// `None` for a change that does no harm. `reply` is all that was seen on base.
pub(super) fn harm_of_status(before: u16, after: u16, reply: &Observation) -> Option<DifferenceKind> {
    let leads_to_a_log_in = || regex!(r"(?i)log_?in|sign_?in").is_match(&format!("{reply:?}"));
    Some(match (before, after) {
        (500.., _) => return None,
        (_, 500..) => DifferenceKind::Crashes,
        (401 | 403 | 404, 200..300) => DifferenceKind::GrantsAccess,
        (300..400, 200..300) if leads_to_a_log_in() => DifferenceKind::GrantsAccess,
        (400.., ..400) => DifferenceKind::AcceptsMore,
        (..400, 400..) => DifferenceKind::Rejects,
        _ => DifferenceKind::ReturnsOther,
    })
}

/// What a reply that succeeds shows on head and not on base. `code` is the test's.
pub(super) fn leak(code: &str, base: &Observation, head: &Observation) -> Option<DifferenceKind> {
    status_of(head).filter(|status| *status < 400)?;
    let [before, after] = [base, head].map(|reply| format!("{reply:?}").replace('\\', ""));
    let secret_key_pattern = regex!(
        r#"(?i)['"]((hashed_?)?password(_?hash)?|(client_?)?secret(_?key)?|api_?key|(access|auth|api|refresh)?_?token)['"]"#
    );
    let is_new = |text: &str| after.contains(text) && !before.contains(text);
    if secret_key_pattern.captures_iter(&after).any(|key| is_new(&key[0]) && !code.contains(&key[1])) {
        return Some(DifferenceKind::LeaksSecret);
    }
    // A text that the test stored, and no key, which a new field of the caller's own would bring too.
    let mut stored = regex!(r#"[=:] ?["'`](\w[\w @.-]{2,})["'`]"#).captures_iter(code);
    (has_several_users(code) && stored.any(|text| is_new(&text[1]))).then_some(DifferenceKind::ShowsOthersData)
}

/// No client misses a field that is new. `code` reads the value, which is JSON or a list of its keys.
pub(super) fn only_gains_fields(code: &str, texts: [&str; 2]) -> bool {
    let lists_keys = regex!(r"^(sorted|Object\.keys)\(").is_match(code) && !code.contains("headers");
    let key_pattern = if lists_keys { regex!(r"[\w-]+") } else { regex!(r#"[\w-]+['"]?:"#) };
    let [old, new] = texts.map(|text| key_pattern.find_iter(text).map(|key| key.as_str()).collect::<BTreeSet<_>>());
    let [before, mut after] = texts.map(|text| regex!(r"[\w.-]+|\S").find_iter(text).map(|token| token.as_str()));
    let is_as_many = texts[0].matches('{').count() == texts[1].matches('{').count();
    old.len() < new.len() && is_as_many && before.into_iter().all(|token| after.any(|other| other == token))
}

fn has_several_users(code: &str) -> bool {
    let user_pattern = regex!(
        r#"(?i)(?:log_?in\w*\(|\b(?:headers|auth|user|owner|author)(?:_?id)? ?[=:] ?|Authorization["'], ?)([^,)\n]+)"#
    );
    let users = user_pattern.captures_iter(code).map(|user| user[1].to_owned());
    users.unique().count() > 1 || regex!(r"(?i)(other|second)_?user|user_?2").is_match(code)
}

/// Learns from variants which new routes are open to anybody, in a service whose other routes are not.
#[derive(Default)]
pub(super) struct OpenRoutes {
    /// The code whose removal had a request refused.
    credentials: BTreeSet<String>,
    /// The position of a route's function, and the code whose removal it did not mind. `None` if it was sent none.
    served: BTreeSet<(usize, Option<String>)>,
}

impl OpenRoutes {
    /// `new_routes` has a part of each one's path, by the position of its function.
    pub(super) fn see(&mut self, variant: &Variant, head: &VariantRun, new_routes: &BTreeMap<usize, String>) {
        let mut seen = head.looks.iter().rev().flat_map(|(_, subjects)| subjects);
        let Some(status) = seen.find_map(|it| status_of(it).or_else(|| as_status(it.text()?))) else { return };
        let removals = variant.edits.iter().filter_map(|edit| edit.strip_prefix("without `")?.strip_suffix('`'));
        let removed = removals.into_iter().find(|code| is_about_access(code));
        if matches!(status, 401 | 403) {
            self.credentials.extend(removed.map(str::to_owned));
        }
        for (function, path) in new_routes.iter().filter(|(it, _)| status / 100 == 2 && head.entered.contains(it)) {
            let is_still_sent =
                |code: &&str| variant.code.lines().any(|line| line.contains(path) && line.contains(code));
            match removed.filter(|code| !is_still_sent(code)) {
                Some(code) => _ = self.served.insert((*function, Some(code.to_owned()))),
                None => self.served.extend(is_sent_no_credentials(&variant.code, path).then_some((*function, None))),
            }
        }
    }

    pub(super) fn functions(&self) -> BTreeSet<usize> {
        let was_needed_elsewhere = |code: &Option<String>| {
            code.as_ref().map_or(!self.credentials.is_empty(), |code| self.credentials.contains(code))
        };
        self.served.iter().filter(|(_, code)| was_needed_elsewhere(code)).map(|(function, _)| *function).collect()
    }
}

/// Credentials that stand in another request are for that one alone. A step that logs in is for all.
fn is_sent_no_credentials(code: &str, path: &str) -> bool {
    let is_of_another_request = |line: &str| {
        !line.contains(path) && regex!(r#"\(f?["'`]/"#).is_match(line) && !regex!("(?i)log_?in|sign_?in").is_match(line)
    };
    code.lines().filter(|line| is_about_access(line)).all(is_of_another_request)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(status: u16, body: &str) -> Observation {
        let parts = [("{0}.status_code", status.to_string()), ("{0}.json()", body.to_owned())];
        let parts = parts.map(|(view, text)| (view.to_owned(), Content::Plain(text))).to_vec();
        Observation::Value { ty: "Response".to_owned(), content: Content::Parts("Response".to_owned(), parts) }
    }

    #[test]
    fn only_a_secrets_own_key_in_a_reply_that_succeeds_is_a_leak() {
        let leak = |status, body| leak("get('/me')", &reply(status, "['name']"), &reply(status, body));
        assert_eq!(leak(200, "['name', 'password_hash']"), Some(DifferenceKind::LeaksSecret));
        assert_eq!([leak(200, "['next_page_token']"), leak(200, "'Missing token'"), leak(401, "['token']")], [None; 3]);
    }

    #[test]
    fn a_new_field_is_no_difference_but_a_lost_one_or_a_new_row_is() {
        assert!(only_gains_fields("sorted(r.json())", ["['b']", "['a', 'b']"]));
        assert!(only_gains_fields("r.json()", ["[{'b': 1}]", "[{'a': 2, 'b': 1}]"]));
        assert!(!only_gains_fields("sorted(r.json())", ["['b']", "['a', 'c']"]));
        for after in ["[{'a': 2, 'b': 3}]", "[{'b': 1}, {'a': 1}]"] {
            assert!(!only_gains_fields("r.json()", ["[{'b': 1}]", after]), "{after}");
        }
    }

    #[test]
    fn a_stored_text_that_newly_shows_is_anothers_only_if_the_test_has_two_users() {
        let leak = |reader| {
            let code = format!("post(json={{'item': 'tea'}}, headers=ANN)\nget(headers={reader})");
            leak(&code, &reply(200, "[]"), &reply(200, "['tea']"))
        };
        assert_eq!([leak("BOB"), leak("ANN")], [Some(DifferenceKind::ShowsOthersData), None]);
    }

    #[test]
    fn credentials_count_for_their_own_request_and_a_log_in_for_all() {
        let earlier = ["post('/old', headers=ANN)", "post('/login', data=ANN)", "client.force_login(ann)"];
        assert_eq!(
            earlier.map(|it| is_sent_no_credentials(&format!("{it}\nget('/new')"), "new")),
            [true, false, false]
        );
    }

    #[test]
    fn a_new_route_is_open_if_it_does_without_what_another_needs() {
        let open = |runs: &[(&str, u16, Option<usize>)]| {
            let mut routes = OpenRoutes::default();
            for (code, status, entered) in runs {
                let edits = vec!["without `headers=ANN`".to_owned()];
                let variant = Variant { edits, ..Variant::seed(0, 0, code.to_string()) };
                let (looks, entered) = (vec![(0, vec![reply(*status, "")])], entered.iter().copied().collect());
                routes.see(&variant, &VariantRun { looks, entered, ..Default::default() }, &[(7, "new".into())].into());
            }
            Vec::from_iter(routes.functions())
        };
        let (refused, served) = (("get('/old')", 401, None), ("get('/new')", 200, Some(7)));
        assert_eq!(open(&[served, refused]), [7]);
        assert_eq!(open(&[served]), [0; 0]);
        assert_eq!(open(&[("post('/old')\nget('/new', headers=ANN)", 200, Some(7)), refused]), [0; 0]);
    }
}
