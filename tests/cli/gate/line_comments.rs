//! `--inline`: a comment on the line of each finding that blocks.

use serde_json::{Value, json};

use super::{blocked_pull_request, blocking};
use crate::support::{Forge, remark};

fn bodies(forge: &Forge) -> Vec<String> {
    forge.state().line_comments.iter().map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_comment_is_posted_once_and_says_when_its_test_passes_again() {
    let forge = blocked_pull_request().await;
    forge.breaker("resume ../run --post").exits(1);
    assert_eq!(bodies(&forge), [""; 0]);
    let id = forge.breaker("post ../run --inline --format json").exits(0).json()["findings"][0]["id"].take();
    insta::assert_snapshot!(bodies(&forge)[0]);
    let first = forge.state().line_comments[0].clone();
    assert_eq!([&first["path"], &first["line"]], [&json!("src/lib.rs"), &json!(3)]);
    let forged = format!("<!-- breaker-finding {} -->\nMine.\n\nMine.", id.as_str().unwrap());
    forge.state().line_comments.push(remark(1, "rita", &forged));
    forge.breaker("resume ../run --post --inline").exits(1);
    assert_eq!((bodies(&forge).len(), forge.times("PATCH")), (2, 0));

    // GitHub has folded it away, since its line was edited.
    forge.state().line_comments[0]["line"] = Value::Null;
    forge.breaker("resume ../run --post --inline").exits(1);
    assert_eq!(bodies(&forge).len(), 3);

    let mended = forge.remote.git("show main:src/lib.rs");
    let review_of = |code: &str| {
        forge.push("src/lib.rs", code);
        forge.breaker("42 --no-probes --post --inline");
        bodies(&forge)[2].lines().nth(1).unwrap().to_owned()
    };
    assert!(review_of("pub fn share(").starts_with("**Not checked again.**"));
    let fixed = review_of(&mended.replace("unwrap_or(0)", "unwrap_or_default()"));
    assert_eq!(fixed, format!("**Fixed.** Its test passes at {:.8}.", forge.head()));
    assert!(bodies(&forge)[2].contains("shop::share(10, 0)") && bodies(&forge)[1] == forged);
}

#[tokio::test]
async fn nothing_goes_on_a_line_while_it_is_unjudged_or_outside_the_diff() {
    let forge = Forge::with_pull_request_42().await;
    forge
        .repo
        .write("../candidates.json", forge.repo.read("../candidates.json").replace(r#""line":3"#, r#""line":90"#));
    forge.breaker(&format!("42 {} --out ../run --post --inline", super::VERIFY)).exits(3);
    assert_eq!(forge.times("POST"), 0);
    forge
        .breaker(&format!("resume ../run {} --post --inline", blocking(&forge.repo)))
        .exits(1)
        .says("is only in the summary");
    assert!(bodies(&forge).is_empty() && forge.reviews()[0].contains("nobody to pay"));
}
